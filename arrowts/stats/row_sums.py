"""Weighted sums of short float64 rows as SIMD operations, for use in kernels.

Numba unrolls a short loop instead of vectorising it, so each row is compiled to one LLVM vector, which LLVM
splits to fit the processor. The Python function defines the semantics of the compiled form, which does not
check bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from arrowts._utils.arrays import Floats
from arrowts._utils.jit import FASTMATH

RowAdder = Callable[[Floats, int, Floats, int, Floats, int, int], None]


def make_row_adder(row_count: int, width: int) -> RowAdder:
    """Return a function that adds a weighted sum of `row_count` rows of `width` values to an array."""

    def add_rows(
        out: Floats, out_start: int, rows: Floats, row_start: int, weights: Floats, start: int, step: int
    ) -> None:
        """The arrays are C-contiguous, and the starts and the weights' `step` count flattened elements."""
        matrix = rows.flat[row_start : row_start + row_count * width].reshape(row_count, width)
        out.flat[out_start : out_start + width] += weights.flat[start::step][:row_count] @ matrix

    vector, flags = ir.VectorType(ir.DoubleType(), width), sorted(FASTMATH)

    def infer_type(
        out: Any, out_start: Any, rows: Any, row_start: Any, weights: Any, start: Any, step: Any
    ) -> Any:
        is_supported = all(a.dtype == types.float64 and a.layout == "C" for a in (out, rows, weights))
        return types.none if is_supported else None

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        out, rows, weights = (
            builder.gep(
                context.make_array(signature.args[k])(context, builder, values[k]).data, [values[k + 1]]
            )
            for k in (0, 2, 4)
        )
        out, step = builder.bitcast(out, vector.as_pointer()), values[6]
        total = builder.load(out, align=8)
        for k in range(row_count):
            row = builder.bitcast(builder.gep(rows, [step.type(k * width)]), vector.as_pointer())
            weight = builder.load(builder.gep(weights, [builder.mul(step, step.type(k))]))
            lane = builder.insert_element(vector(None), weight, cgutils.int32_t(0))
            factor = builder.shuffle_vector(lane, lane, ir.VectorType(cgutils.int32_t, width)(None))
            total = builder.fadd(
                total, builder.fmul(factor, builder.load(row, align=8), flags=flags), flags=flags
            )
        builder.store(total, out, align=8)
        return context.get_dummy_value()

    type_callable(add_rows)(lambda _: infer_type)
    lower_builtin(add_rows, *(types.Array, types.intp) * 3, types.intp)(generate_code)
    return add_rows
