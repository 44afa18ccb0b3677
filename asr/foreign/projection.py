"""A foreign model's derivatives or LDA, as the one matrix of our front end."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asr.acoustic.mixtures import Mixtures
from asr.base.errors import InputError
from asr.base.types import Floats
from asr.foreign.description import Description, Features
from asr.foreign.source import ModelFiles
from asr.frontend.mfcc import MfccSettings
from asr.frontend.projection import FrontEnd, derivative_matrix

MAX_CONTEXT = 20  # frames on each side
_HIGHEST_DERIVATIVE = 3


class Projection(NamedTuple):
    mfcc: MfccSettings
    matrix: Floats
    offset: Floats  # that the other tool adds to the features, and that we take off the means

    def shifted(self, mixtures: Mixtures) -> Mixtures:
        return replace(mixtures, mean=(mixtures.mean - self.offset).astype(np.float32))

    def front_end(self, mixtures: Mixtures, pause_share: Floats) -> FrontEnd:
        """Digital silence stands for the steady cepstra that come nearest to the model's pauses.

        `pause_share` weighs each tied state of the shifted `mixtures`.
        """
        merged, steady = mixtures.merged, self.matrix.reshape(-1, self.mfcc.dimensions, self.size)
        mean, variance = (np.average(x, 0, pause_share) for x in (merged.mean, merged.variance))
        scale = variance**-0.5
        silence = np.linalg.lstsq((steady.sum(axis=0) * scale).T, mean * scale, rcond=1e-4)[0]
        return FrontEnd(self.mfcc, silence.astype(np.float32), self.matrix)

    @property
    def size(self) -> int:
        return self.matrix.shape[1]


def read_projection(files: ModelFiles, description: Description, size: int) -> Projection:
    """For a model whose Gaussians have `size` dimensions."""
    if description.matrix_file in files.names:
        lda = files.reader(description.matrix_file).matrix()
        if len(lda) != size or not (abs(lda) < 1e6).all():
            problem = f"is damaged, or does not give the model's {size} dimensions"
            raise InputError(problem, files.path / description.matrix_file)
        for width in lda.shape[1], lda.shape[1] - 1:  # one more column is an offset
            for features in description.features:
                if sides := _splice(description, len(features.columns), width):
                    return _projection(features, lda[:, :width].T, sides, lda[:, width:].sum(1))
        takes = f"{description.matrix_file} takes {lda.shape[1]} values"
    else:
        for features in description.features:
            blocks, rest = divmod(size, len(features.columns))
            reach = (blocks - 1) * description.derivative_reach
            if not rest and blocks <= _HIGHEST_DERIVATIVE + 1 and 0 <= reach <= MAX_CONTEXT:
                width, each = len(features.columns), max(description.derivative_reach, 1)
                matrix = derivative_matrix(width, blocks - 1, each)
                return _projection(features, matrix, (reach, reach), np.zeros(size))
        takes = f"it has {size} dimensions and no {description.matrix_file}"
    frames = f"frames of {len(description.features[0].columns)} values"
    hint = "a file is missing, or the feature options are not those of its training"
    raise InputError(f"{takes}, which does not fit {frames}: {hint}", files.path)


def _splice(description: Description, size: int, width: int) -> tuple[int, int] | None:
    before, after = description.splice or (width // size // 2,) * 2
    fits = (before + 1 + after) * size == width
    return (
        (before, after)
        if fits and 0 <= min(before, after) <= max(before, after) <= MAX_CONTEXT
        else None
    )


def _projection(
    features: Features, matrix: Floats, sides: tuple[int, int], offset: Floats
) -> Projection:
    """Rows of zeros stand for the frames and columns that the model did not have."""
    (before, after), context, size = sides, max(sides), matrix.shape[1]
    whole = np.zeros((2 * context + 1, features.mfcc.dimensions, size), np.float32)
    used = whole[context - before : context + 1 + after]
    used[:, list(features.columns)] = matrix.reshape(len(used), -1, size)
    return Projection(features.mfcc, whole.reshape(-1, size), offset)
