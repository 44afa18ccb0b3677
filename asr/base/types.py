"""Aliases that say what a number or an array holds. An array's shape is given in a comment.

Most functions take `Floats` or `Ints` of any width. The exact aliases are for fields whose dtype
is a contract: a file stores it, or a kernel is compiled for it.
"""

from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Seconds: TypeAlias = float
Cost: TypeAlias = float  # a negated natural logarithm: lower is better
StrPath: TypeAlias = str | PathLike[str]

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Records: TypeAlias = NDArray[np.void]  # a structured array; a comment names its dtype

Float32s: TypeAlias = NDArray[np.float32]
Float64s: TypeAlias = NDArray[np.float64]
Int8s: TypeAlias = NDArray[np.int8]
Int32s: TypeAlias = NDArray[np.int32]
Int64s: TypeAlias = NDArray[np.int64]
UInt16s: TypeAlias = NDArray[np.uint16]
UInt32s: TypeAlias = NDArray[np.uint32]
