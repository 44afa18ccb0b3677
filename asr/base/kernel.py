"""The decorator for every hot loop: numba without the GIL, behind a cache that is never stale."""

import hashlib
import logging
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (asr[\w.]*) import", re.MULTILINE)
_FAST_MATH = {"contract", "reassoc", "nsz", "arcp"}  # all but the ban on infinities and NaN


def kernel(function: Function) -> Function:
    """Compile on first use. Import what a kernel uses straight from the module that defines it."""
    return _compile(function)


def leaf_kernel(function: Function) -> Function:
    """A kernel that allocates nothing and returns no array, and so can skip reference counting.

    Counting costs tens of nanoseconds for each call that passes a tuple of arrays.
    """
    return _compile(function, _nrt=False)


def inline_kernel(function: Function) -> Function:
    """A leaf kernel that LLVM always inlines, for the steps of an inner loop.

    Use it too for a callee that sums or multiplies many floats. A callee that is not inlined is
    optimised once in the run that compiles it and twice in the cache, which can round differently.
    """
    return _compile(function, _nrt=False, forceinline=True)


def _compile(function: Any, **options: bool) -> Any:
    compiled = numba.njit(nogil=True, fastmath=_FAST_MATH, error_model="numpy", **options)(function)
    try:
        compiled._cache = _SourceKeyedCache(function)
    except RuntimeError:
        _explain_lack_of_cache()
    return compiled


class _SourceKeyedCache(FunctionCache):
    """Numba watches only the defining file; this watches the files of callees too."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._sources = _digest(Path(function.__code__.co_filename))

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return super()._index_key(sig, codegen), self._sources, numba.config.BOUNDSCHECK

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Skips importing numba's compiler library, 0.4 s that cached code has no use for."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            if compiled := self._load_overload(sig, target_context):
                return compiled
        _explain_delay()
        return None


@cache
def _explain_delay() -> None:
    logging.getLogger(__name__).info(
        "Compiling for this processor, which takes up to a minute. Later runs reuse the result."
    )


@cache
def _explain_lack_of_cache() -> None:
    logging.getLogger(__name__).warning(
        "No folder can keep compiled code, so each run compiles; set NUMBA_CACHE_DIR to one."
    )


@cache
def _digest(path: Path) -> str:
    source = path.read_bytes()
    digest = hashlib.sha256(source)
    if b"asr.base.kernel import" in source and path != Path(__file__):
        for module in _IMPORT.findall(source):
            imported = _ROOT.joinpath(*module.decode().split(".")).with_suffix(".py")
            if imported.is_file():
                digest.update(_digest(imported).encode())
    return digest.hexdigest()
