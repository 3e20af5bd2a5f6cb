"""as_type (OpenCL C 6.4.4.2), for the pairs of types whose result is defined."""

from collections.abc import Iterator
from dataclasses import replace

from piglit_cl.builtins.builtin import Builtin, Check
from piglit_cl.builtins.references import Bits
from piglit_cl.builtins.shapes import (
    Operand,
    Overload,
    Signature,
    combine_shapes,
    create_elementwise_shape,
    create_vector_signature,
)
from piglit_cl.numeric.types import FLOATS, INTEGERS, Scalar


def _create_row(target: Scalar) -> Builtin:
    sources = [scalar for scalar in INTEGERS + FLOATS if scalar.size == target.size]

    def iter_narrowing_signatures() -> Iterator[Signature]:
        for source in sources:
            signature = create_vector_signature(source, [Operand("x", source, 4)], Operand("r", target, 3))
            yield replace(signature, overloads=(Overload(f"{source}4 to {target}3"),), width=3)

    shape = combine_shapes(create_elementwise_shape("x", sources, result=target), iter_narrowing_signatures)
    check = Check(Bits(lambda conditions, x: x[:, :3] if x.ndim == 2 else x))
    return Builtin("reinterpret", f"as_{target}", "6.4.4.2", shape, (check,), f"as_{target}{{n}}({{0}})")


ROWS = [_create_row(target) for target in INTEGERS + FLOATS]
