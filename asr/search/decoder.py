"""Running the beam search over an utterance's features, all at once or as they arrive."""

from dataclasses import dataclass

import numpy as np

from asr.acoustic.decodable import Decodable
from asr.base.errors import InputError
from asr.base.scalars import f32
from asr.base.types import Floats, Records, Seconds
from asr.lattice.graph import Weights, WordGraph
from asr.lm.automaton import Automaton
from asr.search.acoustic_lookahead import lookahead_table
from asr.search.beam import search_frames
from asr.search.lm_lookahead import LmLookahead, build_lm_lookahead
from asr.search.network import Network
from asr.search.tokens import SearchParameters, Space, first_hypotheses, new_cache
from asr.search.vocabulary import Vocabulary
from asr.search.word_ends import word_graph

_NEXT_WORD_COST = 2.5  # the LM look-ahead between a word's label and the next word
_MAX_ACTIVE_CEILING = 5000  # on the default, however wide the beam
_UNFINISHED_COST = 5.0  # the acoustic look-ahead's, for being within a word when the audio ends


@dataclass(frozen=True)
class Pruning:
    """How much of the search space is kept. Wider beams are slower and make fewer search errors.

    Beams are in LM units: natural logarithms, with acoustic scores divided by the LM weight.

    >>> Pruning(beam=15, max_active=2000).token_limit
    2000
    """

    beam: float = 12.5
    max_active: int | None = None  # in a frame, beyond which the beam narrows; see `token_limit`
    graph_beam: float = 10.0  # how much worse than the best a path in the word graph may be
    word_end_margin: float = 1.0  # taken off the beam at word ends
    chunk: int = 272  # frames searched at a time
    horizon: int = 16  # frames beyond a chunk that the acoustic look-ahead sees

    def __post_init__(self) -> None:
        if not (self.beam > 0 and self.graph_beam > 0 and 0 <= self.word_end_margin < self.beam):
            raise InputError("beams must be above 0, and the word end margin less than the beam")
        sizes = self.chunk, self.horizon, 1 if self.max_active is None else self.max_active
        if not all(isinstance(size, int) and 0 < size <= 1_000_000 for size in sizes):
            raise InputError("max_active, chunk and horizon are whole numbers from 1 to a million")

    @property
    def token_limit(self) -> int:
        """`max_active`, or a default that grows with the beam, so that a wider one finds more."""
        return self.max_active or int(
            min(600 * 1.3 ** min(self.beam - 13, 20), _MAX_ACTIVE_CEILING)
        )


class Decoder:
    """A network with an LM. It is read-only, so threads share it."""

    def __init__(
        self,
        network: Network,
        vocabulary: Vocabulary,
        lm: Automaton,
        model: Decodable,
        frame_step: Seconds,
        lookahead: LmLookahead | None = None,
    ) -> None:
        self.network, self.vocabulary, self.frame_step = network, vocabulary, frame_step
        self.idle_caches: list[Records] = []
        self.space = Space(
            network.first_arc,
            network.arcs,
            network.ranges,
            network.sides,
            network.first_state,
            int(np.diff(network.first_arc).max()),
            lm,
            lookahead or build_lm_lookahead(lm, vocabulary, network),
            vocabulary.word,
            vocabulary.cost,
            model.stay_cost,
        )

    def borrow_cache(self) -> Records:
        """A cache of LM look-aheads for one search, which hands it back when it finishes.

        What earlier utterances left in it changes only the time taken, never a result.
        """
        try:
            return self.idle_caches.pop()
        except IndexError:
            return new_cache()


class Search:
    """The beam search over one utterance.

        search = Search(decoder, model, weights, Pruning())
        search.feed(features)  # all at once, or again and again as they arrive
        graph = search.finish()

    `model` may be an adapted form of the one that the decoder was built for.
    """

    def __init__(
        self, decoder: Decoder, model: Decodable, weights: Weights, pruning: Pruning
    ) -> None:
        self.decoder, self.model, self.pruning = decoder, model, pruning
        self.scorer = model.new_scorer()
        self.pending = np.empty((0, 0), np.float32)
        self.parameters = SearchParameters(
            f32(1 / weights.lm_weight),
            f32(weights.word_penalty),
            f32(pruning.beam),
            f32(pruning.word_end_margin),
            f32(_NEXT_WORD_COST),
            pruning.token_limit,
        )
        self.state = first_hypotheses(
            decoder.space, decoder.borrow_cache(), pruning.beam, pruning.token_limit
        )
        self._loop_costs: list[Floats] = []
        self._open_end = np.zeros(decoder.network.loop.columns, np.float32)

    @property
    def loop_cost(self) -> Floats:
        """Each frame's cost on the best path through a free loop of phones."""
        return np.concatenate(self._loop_costs)

    def feed(self, features: Floats) -> None:
        """Take the next features, [frames, dimensions], and search all but the last of them.

        Those wait until the look-ahead can see beyond them. The result does not depend on how the
        features are divided among calls.
        """
        waiting = self.pending.reshape(len(self.pending), features.shape[1])
        self.pending = np.concatenate([waiting, features], dtype=np.float32)
        chunk, reach = self.pruning.chunk, self.pruning.chunk + self.pruning.horizon
        while len(self.pending) > reach:
            acoustic_ahead = self._look_ahead(self.pending[:reach], chunk, self._open_end)
            self._advance(self.pending[:chunk], acoustic_ahead)
            self.pending = self.pending[chunk:]

    def best_so_far(self) -> list[str]:
        """The words on the best path of an unfinished search."""
        if not self.state.progress[0]["tokens"]:
            return []
        token, vocabulary, words = self.state.tokens[0], self.decoder.vocabulary, []
        while token["origin"] >= 0:
            if token["pronunciation"] >= 0:
                words.append(vocabulary.words[vocabulary.word[token["pronunciation"]]])
            token = self.state.word_ends[token["origin"]]
        return words[::-1]

    def finish(self) -> WordGraph | None:
        """The word graph, without LM costs; None if no sentence of the LM fits the audio."""
        before_pause = slice(len(self.model.loop), None, self.decoder.network.sides)
        ending = self._open_end + np.inf
        ending[before_pause] = 0
        acoustic_ahead = self._look_ahead(
            self.pending, len(self.pending), np.minimum(ending, _UNFINISHED_COST)
        )
        self._advance(self.pending, acoustic_ahead)
        self._advance(self.pending[:0], ending[None])
        decoder, now = self.decoder, self.state.progress[0]
        decoder.idle_caches.append(self.state.moves)
        return word_graph(
            self.state.word_ends[: now["word_ends"]],
            now["frame"],
            decoder.space.lm,
            decoder.vocabulary,
            decoder.network.sides,
            self.pruning.graph_beam,
            decoder.frame_step,
        )

    def _look_ahead(self, features: Floats, frames: int, ending: Floats) -> Floats:
        loop, scale = self.decoder.network.loop, self.parameters.acoustic_scale
        table, loop_cost = lookahead_table(loop, self.model, features, scale, ending)
        self._loop_costs.append(loop_cost[:frames])
        return table[:frames]

    def _advance(self, features: Floats, acoustic_ahead: Floats) -> None:
        space = self.decoder.space
        while len(acoustic_ahead):
            done = search_frames(
                space, self.parameters, self.state, self.scorer, features, acoustic_ahead
            )
            features, acoustic_ahead = features[done:], acoustic_ahead[done:]
            if len(acoustic_ahead):
                ends = self.state.word_ends
                self.state = self.state._replace(word_ends=np.resize(ends, 2 * len(ends)))
