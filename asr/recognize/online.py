"""The passes over a live speaker, who is known only from the segments that have ended."""

from collections import deque
from dataclasses import replace
from typing import NamedTuple

from asr.acoustic.tdnn import STRIDE
from asr.base.types import Seconds
from asr.frontend.mfcc import Cepstra
from asr.frontend.online import slice_cepstra
from asr.lattice.cache import apply_cache
from asr.lm.cache import WeightedWords
from asr.recognize.adaptation import StatePosteriors
from asr.recognize.model import Model
from asr.recognize.passes import run_passes
from asr.recognize.settings import Settings
from asr.recognize.speaker import Hypothesis, Speaker
from asr.recognize.transcript import Segment
from asr.search.decoder import Search
from asr.speech.segments import SpeechSegment

_CHUNK, _HORIZON = 16, 16  # frames by which the search trails the audio
_SETTLED: Seconds = 15.0  # of speech, before which each segment gets all the passes of a file
_MEMORY: Seconds = 240.0
_NEWS = 0.25  # the share of the memory that must be new to be worth adapting again


class _Memory(NamedTuple):
    posteriors: StatePosteriors
    words: WeightedWords
    duration: Seconds


class OnlinePasses:
    """Call `advance` as a segment grows, and `finish` at its end."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self._speaker = Speaker(model, settings)
        self._pruning = replace(settings.pruning, chunk=_CHUNK, horizon=_HORIZON)
        self._context = (model.acoustics.tdnn or model.acoustics.front_end).context
        self._memories: deque[_Memory] = deque()
        self._new: Seconds = 0.0  # remembered since the last adaptation
        self._search: Search | None = None
        self._searched = 0  # frames

    def advance(self, cepstra: Cepstra) -> list[str]:
        """Search the new frames of the segment so far, and return its best words."""
        if self._search is None:
            # Adapting waits until here, so that it does not delay the last segment's words.
            if self._new and self._new >= _NEWS * self._remembered:
                self._adapt()
            self._search, self._searched = self._speaker.start_search(self._pruning), 0
        # Features wait until the search can use them, since each call also computes their context.
        until = len(cepstra.values) - self._context
        if until - self._searched + len(self._search.pending) > _CHUNK + _HORIZON:
            if not self._memories:
                self._speaker.normalise([cepstra])
            self._feed(self._search, cepstra, until)
        return self._search.best_so_far()

    def finish(self, speech: SpeechSegment) -> Segment:
        search, self._search, cepstra = self._search, None, speech.cepstra
        if search and self._remembered >= _SETTLED:
            speaker = self._speaker
            self._feed(search, cepstra, len(cepstra.values))
            found = speaker.finish_search(search, cepstra, speaker.search_features(cepstra))
            found = self._with_cache(speaker.rescore(cepstra, found))
        else:  # the search began before the speaker was known
            speaker = Speaker(self._speaker.model, self._speaker.settings)
            found = run_passes(speaker, [*self._remembered_speech, cepstra])[-1]
        segment = speaker.decide(speech, found)
        if (
            segment.words
            and found.graph
            and (posteriors := speaker.state_posteriors(cepstra, found))
        ):
            self._memories.append(
                _Memory(posteriors, speaker.best_words(found.graph), speech.duration)
            )
            self._speaker, self._new = speaker, self._new + speech.duration
            while self._remembered > _MEMORY:
                self._memories.popleft()
        return segment

    @property
    def _remembered(self) -> Seconds:
        return sum(memory.duration for memory in self._memories)

    @property
    def _remembered_speech(self) -> list[Cepstra]:
        return [memory.posteriors.cepstra for memory in self._memories]

    def _adapt(self) -> None:
        self._speaker.normalise(self._remembered_speech)
        self._speaker.adapt([memory.posteriors for memory in self._memories])
        self._new = 0.0

    def _feed(self, search: Search, cepstra: Cepstra, until: int) -> None:
        """A frame's features need some frames on either side."""
        first, until = max(self._searched - self._context, 0), max(until, self._searched)
        first -= first % STRIDE  # so that a neural network's steps fall as in the whole segment
        features = self._speaker.search_features(slice_cepstra(cepstra, first))
        search.feed(features[self._searched - first : until - first])
        self._searched = until

    def _with_cache(self, found: Hypothesis) -> Hypothesis:
        if not (found.graph and self._speaker.settings.cache):
            return found
        earlier = [word for memory in self._memories for word in memory.words]
        graphs = apply_cache([found.graph] * 2, [(), earlier], self._speaker.lm)
        return found._replace(graph=graphs[0])
