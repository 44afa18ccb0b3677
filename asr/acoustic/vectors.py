"""Arithmetic on short vectors, for use inside kernels. It allocates nothing."""

from asr.base.kernel import inline_kernel
from asr.base.scalars import f32
from asr.base.types import Floats


@inline_kernel
def dot(a: Floats, b: Floats) -> float:
    """The dot product, over the length of the shorter vector."""
    total = f32(0)  # it widens if the arrays are wider
    for i in range(min(len(a), len(b))):
        total += a[i] * b[i]
    return total


@inline_kernel
def add_scaled(total: Floats, factor: float, part: Floats) -> None:
    """Add `factor * part` to the start of `total`, in place."""
    for i in range(len(part)):
        total[i] += factor * part[i]
