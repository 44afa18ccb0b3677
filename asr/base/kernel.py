"""The decorator for every hot loop: numba without the GIL, behind a cache that is never stale."""

import hashlib
import logging
import pickle
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from asr.base.interrupts import draft

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (asr[\w.]*) import", re.MULTILINE)
_NO_KERNEL_CODE = (b"asr.base.errors", b"asr.base.files", b"asr.base.types")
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
        self._cache_file = _CompiledFiles(Path(self._cache_path), self._impl.filename_base)

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        compiler = numba.__version__, codegen.magic_tuple(), numba.config.BOUNDSCHECK
        return [*map(_describe, sig)], compiler, self._sources

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Skips importing numba's compiler library, 0.4 s that cached code has no use for."""
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            if compiled := self._load_overload(sig, target_context):
                return compiled
        _explain_delay()
        return None


class _CompiledFiles:
    """One file for each key, named by the key's digest and opening with its content's.

    Numba's own index numbers its files without a lock, and stops the run if it is damaged.
    """

    def __init__(self, folder: Path, stem: str) -> None:
        self._folder, self._stem = folder, stem

    def load(self, key: object) -> Any:
        with suppress(OSError):
            content = self._path(key).read_bytes()
            if hashlib.sha256(content[32:]).digest() == content[:32]:
                return pickle.loads(content[32:])
        return None

    def save(self, key: object, compiled: object) -> None:
        content = dumps(compiled)
        with suppress(OSError), draft(self._folder) as partial:  # a full disk only costs time
            partial.write_bytes(hashlib.sha256(content).digest() + content)
            partial.replace(self._path(key))

    def _path(self, key: object) -> Path:
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:24]
        return self._folder / f"{self._stem}.{digest}.nbc"


def _describe(kind: Any) -> object:
    """A numba type in full. A named tuple's own name leaves out its module and its fields."""
    if isinstance(kind, numba.types.BaseNamedTuple):
        return kind.instance_class.__module__, kind.name, kind.fields, [*map(_describe, kind)]
    return kind.name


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
            if imported.is_file() and module not in _NO_KERNEL_CODE:
                digest.update(_digest(imported).encode())
    return digest.hexdigest()
