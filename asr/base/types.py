"""Aliases that say what a number or an array holds."""

from os import PathLike
from typing import Any, TypeAlias

from numpy.typing import NDArray

Seconds: TypeAlias = float
Cost: TypeAlias = float  # a negated natural logarithm: lower is better
StrPath: TypeAlias = str | PathLike[str]

Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[Any]
