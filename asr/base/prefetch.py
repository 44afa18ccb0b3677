"""Asking the CPU for memory that a kernel will soon read."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_WORD, _POINTER = ir.IntType(32), ir.IntType(8).as_pointer()


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Fetch array[index] into the cache. An index out of bounds does no harm."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        place = context.cast(builder, arguments[1], signature.args[1], types.intp)
        kind = ir.FunctionType(ir.VoidType(), [_POINTER, _WORD, _WORD, _WORD])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(builder.gep(data, [place]), _POINTER)
        builder.call(function, [address, _WORD(0), _WORD(3), _WORD(1)])

    return types.void(array, index), emit
