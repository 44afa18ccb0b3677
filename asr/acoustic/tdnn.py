"""A small time-delay neural network (TDNN), run with numpy. `asr.train.neural` trains it.

Its hidden layers run once for every three frames, and give a short embedding of each frame. A
tied state's score is linear in the embedding, so the Gaussian scorer serves as the output layer.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asr.acoustic.decodable import Decodable
from asr.acoustic.scoring import Densities, Scorer, new_scorer, score_all_states
from asr.acoustic.tying import Tying
from asr.base.checks import checked, require
from asr.base.types import Floats, Ints
from asr.frontend.mfcc import Cepstra
from asr.frontend.projection import FrontEnd

STRIDE = 3  # the frames in a step
WINDOW = 11  # the frames that the first layer sees, centred on its step
SKIP = 0.75  # the share of a block's input that is added to its output
MOST_BLOCKS = 64

_PAIRS = 8192  # scored at a time, so that their rows stay in the CPU cache


def margin(blocks: int) -> int:
    """The frames that a network reads on each side of the steps that it computes."""
    return STRIDE * blocks + (WINDOW - STRIDE) // 2


@dataclass(frozen=True, eq=False, repr=False)
class Tdnn:
    """The weights, all float32. Each block has a bottleneck, and sees one step each way."""

    input_weight: Floats  # [WINDOW * cepstra, units]
    down: Floats  # [blocks, units, 2 * bottleneck]: from the step before, and from this one
    up: Floats  # [blocks, 2 * bottleneck, units]: from this step, and from the next
    bias: Floats  # [1 + blocks, units], before each ReLU
    scale: Floats  # [1 + blocks, units]: batch normalisation, after each ReLU
    shift: Floats  # [1 + blocks, units]
    embedding_weight: Floats  # [units, STRIDE * embedding size]
    output_weight: Floats  # [tied states, embedding size]
    output_bias: Floats  # [tied states], less each state's log prior

    @classmethod
    def checked(cls, arrays: Mapping[str, Floats], cepstra: int, states: int) -> "Tdnn":
        """From stored arrays by name. Any that do not fit together raise ValueError."""
        (blocks, units, both), (_, size) = arrays["down"].shape, arrays["output_weight"].shape
        require(blocks <= MOST_BLOCKS and min(units, both, size) > 0 and both % 2 == 0)
        shapes = dict.fromkeys(["bias", "scale", "shift"], (1 + blocks, units))
        return cls(
            input_weight=checked(arrays["input_weight"], "f4", WINDOW * cepstra, units),
            down=checked(arrays["down"], "f4", blocks, units, both),
            up=checked(arrays["up"], "f4", blocks, both, units),
            embedding_weight=checked(arrays["embedding_weight"], "f4", units, STRIDE * size),
            output_weight=checked(arrays["output_weight"], "f4", states, size),
            output_bias=checked(arrays["output_bias"], "f4", states),
            **{name: checked(arrays[name], "f4", *shape) for name, shape in shapes.items()},
        )

    def __repr__(self) -> str:
        return f"<Tdnn: {len(self.down)} blocks, {self.size} weights>"

    @property
    def arrays(self) -> dict[str, Floats]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def size(self) -> int:
        return sum(array.size for array in self.arrays.values())

    @property
    def context(self) -> int:
        """The most frames on one side of a frame that its embedding depends on."""
        return margin(len(self.down)) + STRIDE - 1

    def embed(self, cepstra: Cepstra, front_end: FrontEnd) -> Floats:
        """[frames, embedding size], of normalised cepstra. Beyond their ends lies a pause."""
        frames, before = front_end.splice(cepstra, 0), margin(len(self.down))
        steps = len(frames) // STRIDE + 1
        padded = np.tile(front_end.silence_mean, (steps * STRIDE + 2 * before, 1))
        padded[before : before + len(frames)] = frames
        return self.forward(padded)[: len(frames)]

    def forward(self, frames: Floats) -> Floats:
        """The embeddings of whole steps of frames, but for the `margin` at each end."""
        windows = sliding_window_view(frames.ravel(), len(self.input_weight))
        hidden = self._activate(0, windows[:: STRIDE * frames.shape[1]].copy() @ self.input_weight)
        for layer, (down, up) in enumerate(zip(self.down, self.up, strict=True), 1):
            both, half = hidden @ down, len(up) // 2
            narrow = both[:-1, :half] + both[1:, half:]
            wide = self._activate(layer, np.hstack([narrow[:-1], narrow[1:]]) @ up)
            hidden = wide + SKIP * hidden[1:-1]
        return (hidden @ self.embedding_weight).reshape(-1, self.output_weight.shape[1])

    def output_layer(self, tying: Tying, loop: Floats, scale: float) -> "OutputLayer":
        """What scores embeddings. `scale` makes its scores suit the LM weight of mixtures."""
        squares = np.zeros_like(self.output_weight)
        rows = np.hstack([self.output_weight, squares, self.output_bias[:, None]])
        first = np.arange(len(rows) + 1, dtype=np.int32)
        return OutputLayer(tying, loop, Densities(first, rows * np.float32(scale)))

    def _activate(self, layer: int, values: Floats) -> Floats:
        values += self.bias[layer]
        np.maximum(values, 0, out=values)
        values *= self.scale[layer]
        values += self.shift[layer]
        return values


@dataclass(frozen=True, eq=False, repr=False)
class OutputLayer(Decodable):
    """HMMs whose `features` are embeddings.

    A score is a log posterior less a log prior, but for a term that all of a frame's states share.
    """

    densities: Densities  # a row for each state, with no weight on the squares

    def new_scorer(self) -> Scorer:
        return new_scorer(self.densities)

    def score_pairs(self, features: Floats, frame: Ints, state: Ints) -> Floats:
        rows, scores = self.densities.rows, np.empty(len(state), np.float32)
        for start in range(0, len(state), _PAIRS):
            part = slice(start, start + _PAIRS)
            weights = rows[state[part], : features.shape[1]]
            scores[part] = np.einsum("pd,pd->p", features[frame[part]], weights)
        return scores + rows[state, -1]

    def score_all(self, features: Floats) -> Floats:
        return score_all_states(self.densities, features)

    @property
    def coarse(self) -> "OutputLayer":
        return self
