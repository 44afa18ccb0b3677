"""Casts for kernels, which a type checker reads as plain numbers.

An unsigned index skips the test for a negative one; float32 stays single only beside float32; and
widening an argument keeps a kernel to one signature.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

u32: Callable[[Any], int] = np.uint32  # type: ignore[assignment]
u64: Callable[[Any], int] = np.uint64  # type: ignore[assignment]
i64: Callable[[Any], int] = np.int64  # type: ignore[assignment]
f32: Callable[[Any], float] = np.float32  # type: ignore[assignment]
