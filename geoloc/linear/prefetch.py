"""Asking the processor for memory ahead of its use.

The model's tables are far larger than the caches and are read at random, so kernels would
otherwise spend most of their time waiting.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

AHEAD = 16  # turns of a loop


def _prefetch(_typing: Any, array: Any, offset: Any) -> Any:
    """In a kernel, start loading the byte at `offset` of an array. Any offset is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.gep(builder.bitcast(data, ir.IntType(8).as_pointer()), [arguments[1]])
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(function, [address, word(0), word(3), word(1)])  # read, keep close, data

    return types.void(array, types.intp), generate


prefetch: Any = intrinsic(_prefetch)
