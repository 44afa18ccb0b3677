"""fMLLR from a second or two of speech, in a basis of likely transforms (Povey and Yao, 2012).

A speaker's transform is the identity plus a weighted sum of basis matrices, which are the main
directions in which short pieces of the training speech pull it. The paper limits their number by
the amount of speech. Here each is scaled by how much speakers vary along it, and the weights have a
standard normal prior.
"""

from typing import NamedTuple

import numpy as np

from asr.acoustic.mixtures import Mixtures
from asr.acoustic.statistics import Frames
from asr.acoustic.transforms import RowStatistics, best_gaussians, estimate_fmllr, with_one
from asr.base.types import Float32s, Floats

BASIS_FRAMES = 1500  # with more speech, a full matrix fits better
MOST_BASES = 200
MOST_DIMENSIONS = 64  # of the features; memory grows with their fourth power
FEWEST_PIECES = 150  # of training speech; fewer show little but chance

_CORRELATION = 15.0  # neighbouring frames are alike, so this many count as one
_ITERATIONS = 6


class FmllrBasis(NamedTuple):
    matrices: Float32s  # [bases, dimensions, dimensions + 1]
    curvature: Float32s  # [bases]: of one frame's log likelihood along each


def fmllr_gradient(mixtures: Mixtures, piece: Frames) -> Floats:
    """The flat gradient at the identity, over the square root of the piece's weight."""
    mean, precision = best_gaussians(mixtures, piece)
    count, size = piece.weight.sum(), piece.features.shape[1]
    gradient = (precision * (mean - piece.features)).T @ with_one(piece.features)
    return (gradient + count * np.eye(size, size + 1, dtype=np.float32)).ravel() / np.sqrt(count)


def estimate_basis(gradients: Floats, frames: float, prior: RowStatistics) -> FmllrBasis:
    """From the `fmllr_gradient` of each piece, the pieces' mean weight, and the `fmllr_prior`."""
    from scipy.linalg import block_diag, cholesky, eigh, solve_triangular

    size = len(prior.linear)
    hessian = block_diag(*prior.quadratic)
    row, column = np.indices((size, size)).reshape(2, -1)
    hessian[row * (size + 1) + column, column * (size + 1) + row] += 1  # of the log determinant
    hessian += np.diag(1e-4 * hessian.diagonal() + 1e-3)  # more than the prior's rounding
    root = cholesky(hessian, lower=True).astype(np.float32)
    white = solve_triangular(root, gradients.T, lower=True)
    count = min(MOST_BASES, len(gradients) // 4, len(white))
    largest = len(white) - count, len(white) - 1
    spread, directions = eigh(white @ white.T / len(gradients), subset_by_index=largest)
    curvature = np.maximum(spread, 1e-6) / frames
    matrices = solve_triangular(root, directions * np.sqrt(curvature), lower=True, trans="T").T
    shaped = np.ascontiguousarray(matrices.reshape(count, size, size + 1), np.float32)
    return FmllrBasis(shaped, curvature.astype(np.float32))


def estimate_transform(
    statistics: RowStatistics, prior: RowStatistics, basis: FmllrBasis | None
) -> Floats:
    """A speaker's transform [A b]: in the basis if there is one and speech is short, else free."""
    if basis and statistics.count < BASIS_FRAMES:
        return estimate_in_basis(statistics, basis)
    return estimate_fmllr(statistics, prior)


def estimate_in_basis(statistics: RowStatistics, basis: FmllrBasis) -> Floats:
    """The likeliest transform [A b], by preconditioned gradient ascent with Newton's step size."""
    count, quadratic, size = statistics.count, statistics.quadratic, len(statistics.linear)
    flat = basis.matrices.reshape(len(basis.matrices), -1)
    transform, weights = np.eye(size, size + 1), np.zeros(len(flat))
    for _ in range(_ITERATIONS):
        inverse = np.linalg.inv(transform[:, :-1])
        gradient = statistics.linear - (quadratic @ transform[:, :, None])[:, :, 0]
        gradient[:, :-1] += count * inverse.T
        slope = flat @ gradient.ravel().astype(np.float32) - _CORRELATION * weights
        direction = slope / (count * basis.curvature + _CORRELATION)
        change = (direction.astype(np.float32) @ flat).reshape(transform.shape)
        relative = change[:, :-1] @ inverse
        bend = (change[:, None] @ quadratic @ change[:, :, None]).sum()
        bend += max(count * (relative * relative.T).sum(), 0) + _CORRELATION * direction @ direction
        step = slope @ direction / (bend + 1e-12)
        step = min(step, 0.95 / (np.linalg.norm(relative) + 1e-12))  # so that A stays regular
        transform += step * change
        weights += step * direction
    return transform
