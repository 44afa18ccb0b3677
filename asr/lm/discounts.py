"""What each smoothing method takes from a count, given the tally of counts.

Each function returns a table by count, whose last entry serves all larger counts, or None when the
tally is too sparse for the method.
"""

import numpy as np

from asr.base.types import Floats, Ints

FIXED_DISCOUNTS = np.array([0.0, 0.5, 1.0, 1.5])
_KATZ_LIMIT = 7  # larger counts are taken as reliable


def kneser_ney_discounts(tally: Ints) -> Floats | None:
    """Modified Kneser-Ney discounts by count: Chen and Goodman (1998), equation 26."""
    if not tally[1:4].all():
        return None
    count = np.arange(1, 4)
    discounts = count - (count + 1) * _leaving_one_out(tally) * tally[2:5] / tally[1:4]
    return np.r_[0.0, discounts] if (discounts > 0).all() else None


def absolute_discounts(tally: Ints) -> Floats | None:
    """The one discount of Ney, Essen and Kneser (1994), for every count."""
    return np.array([0.0, _leaving_one_out(tally)]) if tally[1:3].all() else None


def katz_discounts(tally: Ints) -> Floats | None:
    """Katz (1987): Good-Turing estimates up to the largest limit at which they are sound."""
    for limit in range(_KATZ_LIMIT, 1, -1):
        if tally[1 : limit + 1].all() and (share := (limit + 1) * tally[limit + 1] / tally[1]) < 1:
            count = np.arange(1, limit + 1)
            good_turing = (count + 1) * tally[count + 1] / tally[count]
            discounts = (count - good_turing) / (1 - share)
            if ((discounts > 0) & (discounts < count)).all():
                return np.r_[0.0, discounts, 0.0]
    return None


def _leaving_one_out(tally: Ints) -> float:
    return float(tally[1] / (tally[1] + 2 * tally[2]))
