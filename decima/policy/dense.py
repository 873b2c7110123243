"""The compiled actor's arithmetic: a dense layer, an output, and a softmax."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from decima.policy.settings import LANES
from decima.policy.weights import Floats
from spark_env.jit import inlined_kernel, kernel

_CEILING = 6.0


def _dense(_typing_context: Any, layer: Any, inputs: Any, out: Any) -> tuple[Any, Callable[..., None]]:
    """`out = relu6(concatenate(inputs) @ layer[:-1] + layer[-1])`, for contiguous float32 arrays.

    numba cannot keep a loop's sums in vector registers when the width is not a constant, so this emits
    the vector code itself. Products are not fused, which gives the same bits on every processor.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def opened(kind: Any, value: Any) -> Any:
            return context.make_array(kind)(context, builder, value)

        matrix, result = opened(layer, arguments[0]), opened(out, arguments[2])
        vectors = list(map(opened, inputs, cgutils.unpack_tuple(builder, arguments[1])))
        # Each sum waits for the one before it, so twice the lanes take hardly longer.
        in_pairs = builder.and_(result.nitems, cgutils.intp_t(-2 * LANES))
        _emit_columns(builder, matrix, vectors, result, (cgutils.intp_t(0), in_pairs), 2 * LANES)
        _emit_columns(builder, matrix, vectors, result, (in_pairs, result.nitems), LANES)

    return types.void(layer, inputs, out), generate


def _emit_columns(
    builder: Any, matrix: Any, vectors: list[Any], result: Any, first_and_end: tuple[Any, Any], lanes: int
) -> None:
    """Emit the loop that computes a range of the layer's outputs, `lanes` at a time."""
    vector_type, width = ir.VectorType(ir.FloatType(), lanes), result.nitems

    def lanes_at(array: Any, offset: Any) -> Any:
        return builder.bitcast(builder.gep(array.data, [offset]), vector_type.as_pointer())

    def repeated(scalar: Any) -> Any:
        first_lane = builder.insert_element(vector_type(ir.Undefined), scalar, cgutils.int32_t(0))
        return builder.shuffle_vector(first_lane, first_lane, ir.VectorType(cgutils.int32_t, lanes)(None))

    bias_offset = builder.sub(matrix.nitems, width)
    sums, offset = cgutils.alloca_once(builder, vector_type), cgutils.alloca_once(builder, cgutils.intp_t)
    with cgutils.for_range_slice(builder, *first_and_end, cgutils.intp_t(lanes)) as (column, _):
        builder.store(builder.load(lanes_at(matrix, builder.add(bias_offset, column)), align=4), sums)
        builder.store(column, offset)
        for vector in vectors:
            with cgutils.for_range(builder, vector.nitems) as loop:
                value = repeated(builder.load(builder.gep(vector.data, [loop.index])))
                weights = builder.load(lanes_at(matrix, builder.load(offset)), align=4)
                builder.store(builder.fadd(builder.load(sums), builder.fmul(value, weights)), sums)
                builder.store(builder.add(builder.load(offset), width), offset)
        clipped = builder.load(sums)
        # A NaN fails the first comparison and becomes 0.
        for comparison, bound in ((">", vector_type([0.0] * lanes)), ("<", vector_type([_CEILING] * lanes))):
            clipped = builder.select(builder.fcmp_ordered(comparison, clipped, bound), clipped, bound)
        builder.store(clipped, lanes_at(result, column), align=4)


dense: Callable[[Floats, tuple[Floats, ...], Floats], None] = intrinsic(_dense)


@kernel
def output(layer: Floats, vector: Floats) -> float:
    """A linear layer with one output. In double precision, no finite weights can overflow it."""
    total = np.float64(layer[len(vector), 0])
    for index in range(len(vector)):
        total += np.float64(layer[index, 0]) * vector[index]
    return total


@kernel
def clear(vector: Floats) -> None:
    for index in range(len(vector)):
        vector[index] = 0


@kernel
def add_scaled(total: Floats, vector: Floats, factor: float) -> None:
    for index in range(len(total)):
        total[index] += np.float32(factor) * vector[index]


@inlined_kernel
def store(vector: Floats, features: tuple[float, ...]) -> None:
    for index, value in enumerate(features):
        vector[index] = value


@kernel
def softmax_in_place(logits: NDArray[np.float64]) -> None:
    highest, total = -math.inf, 0.0
    for logit in logits:
        highest = max(highest, logit)
    for index in range(len(logits)):
        logits[index] = math.exp(logits[index] - highest)
        total += logits[index]
    for index in range(len(logits)):
        logits[index] /= total


@kernel
def quantile(probabilities: NDArray[np.float64], share: float) -> int:
    """The option at which the cumulative probability passes `share`. Never one of probability 0."""
    option = 0
    for index in range(len(probabilities)):
        if probabilities[index] > 0:
            option = index
            share -= probabilities[index]
            if share < 0:
                break
    return option


@kernel
def likeliest(probabilities: NDArray[np.float64]) -> int:
    option = 0
    for index in range(len(probabilities)):
        if probabilities[index] > probabilities[option]:
            option = index
    return option
