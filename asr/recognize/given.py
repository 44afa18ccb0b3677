"""What can stand in for a part of the recogniser: earlier word graphs, or outside frame scores."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from asr.acoustic.decodable import Decodable, GivenScores
from asr.base.errors import InputError
from asr.base.kaldi_archives import read_index
from asr.base.types import Floats, StrPath
from asr.corpus.utterance import Utterance
from asr.frontend.mfcc import Cepstra
from asr.lattice.folder import lattice_path
from asr.lattice.slf import read_slf
from asr.recognize.model import Model
from asr.recognize.settings import Adaptation, Settings
from asr.recognize.speaker import Hypothesis, Speaker
from asr.search.decoder import Pruning
from asr.search.edges import pronunciations_of
from asr.speech.segments import SpeechSegment

FrameScores = Callable[[Utterance], ArrayLike]  # gives log likelihoods, [frames, tied states]

_EDGE_FRAMES = 4  # by which front ends differ in how they treat the ends of a signal
_SCORE_RANGE = 1000.0  # under a frame's best; lower ones, such as the log of 0, count as this


def read_scores(path: StrPath) -> FrameScores:
    """Each utterance's matrix in a Kaldi script file or archive."""
    entries = read_index(path)

    def scores(utterance: Utterance) -> Floats:
        if utterance.id not in entries:
            raise InputError("has no scores for it", path)
        return entries[utterance.id].matrix()

    return scores


class Given(NamedTuple):
    graphs: Path | None = None  # a decode folder, whose graphs are rescored in place of a search
    scores: FrameScores | None = None  # in place of the model's mixtures
    pruning: Pruning | None = None  # that made the graphs

    def attach(self, segment: SpeechSegment, model: Model) -> SpeechSegment:
        """Add the graph or the scores to the segment of a whole utterance."""
        if self.scores:
            scores = _checked(self.scores(segment.utterance), len(segment.cepstra.values), model)
            segment = segment._replace(cepstra=segment.cepstra._replace(values=scores))
        if self.graphs:
            graph = read_slf(lattice_path(self.graphs, segment.utterance.id)).graph
            if graph.frames > len(segment.cepstra.values):
                raise InputError("its word graph lasts longer than its audio")
            pronunciations_of(graph, model.vocabulary)
            segment = segment._replace(graph=graph, pruning=self.pruning)
        return segment


class GivenScoresSpeaker(Speaker):
    """Takes log likelihoods in place of cepstra. There is nothing to normalise or adapt."""

    def __init__(self, model: Model, settings: Settings) -> None:
        super().__init__(model, replace(settings, adaptation=Adaptation(method="none")))
        self._tdnn = None
        self._hmms = GivenScores(model.acoustics.model.tying, model.acoustics.model.loop)

    @property
    def acoustic_model(self) -> Decodable:
        return self._hmms

    def features(self, cepstra: Cepstra) -> Floats:
        return cepstra.values

    def normalise(self, speech: Sequence[Cepstra]) -> None:
        pass

    def choose_group(self, speech: Sequence[Cepstra]) -> None:
        pass

    def rescore(self, cepstra: Cepstra, found: Hypothesis) -> Hypothesis:
        return found


def _checked(given: ArrayLike, frames: int, model: Model) -> Floats:
    """Finite float32[frames, states]. Missing frames at the ends repeat their neighbours."""
    scores, states = np.asarray(given), model.acoustics.model.mixtures.states
    if scores.dtype.kind not in "fiu" or scores.ndim != 2 or scores.shape[1] != states:
        raise InputError(f"its scores have the shape {scores.shape}; the model has {states} states")
    if abs(len(scores) - frames) > _EDGE_FRAMES or not len(scores):
        raise InputError(f"its scores have {len(scores)} frames, and its audio has {frames}")
    best = scores.max(axis=1, keepdims=True)
    if not (np.abs(best) < 1e30).all():
        raise InputError("a frame's scores are not numbers, or rule out every state")
    rows = (np.arange(frames) + (len(scores) - frames) // 2).clip(0, len(scores) - 1)
    return np.maximum(scores, best - _SCORE_RANGE, dtype=np.float32)[rows]
