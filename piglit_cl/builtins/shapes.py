"""The signatures of builtins. Each shape has a template of the same name in gen/shapes/."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from piglit_cl.core.device import Version
from piglit_cl.numeric.types import HALF, UINT, WIDTHS, Scalar

#: The number of edge cases that are also passed as literals.
LITERALS = 4
#: The number of vector offsets at which a vload or vstore is tested.
OFFSETS = 3
_WRITABLE_SPACES = ("global", "local", "private")


@dataclass(frozen=True)
class Operand:
    name: str
    scalar: Scalar
    #: The number of values per case if a case is a whole vector, otherwise 0.
    lanes: int = 0
    #: A scalar that all lanes of a vector overload share.
    uniform: bool = False
    #: If non-zero, the operand is an offset or a count in [0, limit).
    limit: int = 0
    #: A half that is only loaded or stored: it needs no cl_khr_fp16, and is never flushed.
    storage: bool = False

    @property
    def values_per_case(self) -> int:
        return self.lanes or 1

    @property
    def bytes_per_case(self) -> int:
        return self.values_per_case * self.scalar.size

    def get_shape(self, cases: int) -> tuple[int, ...]:
        return (cases, self.lanes) if self.lanes else (cases,)


@dataclass(frozen=True)
class Overload:
    """One subtest."""

    name: str
    #: The number of cases that one call processes.
    width: int = 1
    space: str = ""
    literal: bool = False


@dataclass(frozen=True)
class Signature:
    """Overloads that share their inputs and one reference."""

    shape: str
    #: The type that determines the accuracy rule.
    type: Scalar
    args: tuple[Operand, ...]
    results: tuple[Operand, ...]
    overloads: tuple[Overload, ...]
    #: The vector's width, where a case is a whole vector.
    width: int = 1
    #: Whether vector semantics hold: true is -1, and nothing is promoted to int.
    vector: bool = False
    since: Version = (1, 1)

    @property
    def name(self) -> str:
        return self.overloads[0].name

    @property
    def features(self) -> list[str]:
        scalars = [operand.scalar for operand in self.args + self.results if not operand.storage]
        return sorted({scalar.feature for scalar in scalars if scalar.feature})


#: Lists a builtin's signatures. It is a function so that loading the table stays cheap.
Shape = Callable[[], Iterator[Signature]]
#: A fixed type, or one that follows from the signature's type.
TypeRule = Scalar | Callable[[Scalar], Scalar]


def get_same_type(scalar: Scalar) -> Scalar:
    return scalar


def get_signed_type(scalar: Scalar) -> Scalar:
    return scalar.signed


def get_unsigned_type(scalar: Scalar) -> Scalar:
    return scalar.unsigned


def _resolve_type(rule: TypeRule, scalar: Scalar) -> Scalar:
    return rule if isinstance(rule, Scalar) else rule(scalar)


def _format_argument_types(args: Sequence[Operand], width: int) -> str:
    """Return the argument types separated by spaces, or one type if all are equal."""
    types = [arg.scalar.get_vector_name(arg.lanes or (1 if arg.uniform else width)) for arg in args if not arg.limit]
    return " ".join(types if len(set(types)) > 1 else types[:1])


def combine_shapes(*shapes: Shape) -> Shape:
    return lambda: (signature for shape in shapes for signature in shape())


def create_elementwise_shape(
    names: str,
    types: Sequence[Scalar],
    *,
    typed: Mapping[str, TypeRule] | None = None,
    result: TypeRule = get_same_type,
    scalar_result: TypeRule | None = None,
    mixed: Sequence[str] = (),
    bit_counts: str = "",
    since: Version = (1, 1),
) -> Shape:
    """For a function that is applied to each lane, at every vector width.

    `scalar_result` is the result type of the scalar overload, if its type or semantics differ from the vector ones.
    Each item of `mixed` names arguments that may be scalars in a vector overload. `bit_counts` are always scalars.
    """

    def create_signature(scalar: Scalar, widths: Sequence[int], rule: TypeRule, uniform: str = "") -> Signature:
        args = [
            Operand(
                name, _resolve_type((typed or {}).get(name, get_same_type), scalar), uniform=name in uniform.split()
            )
            for name in names.split()
        ]
        args += [Operand(name, UINT, uniform=True, limit=scalar.bits + 1) for name in bit_counts.split()]
        overloads = [Overload(_format_argument_types(args, width), width) for width in widths]
        if not uniform:
            name = _format_argument_types(args, 1 if widths[0] == 1 else LITERALS)
            overloads.append(Overload(f"{name} literals", LITERALS, literal=True))
        results = (Operand("r", _resolve_type(rule, scalar)),)
        return Signature("elementwise", scalar, tuple(args), results, tuple(overloads), 1, widths[0] > 1, since)

    def iter_signatures() -> Iterator[Signature]:
        for scalar in types:
            if scalar_result:
                yield create_signature(scalar, WIDTHS[:1], scalar_result)
            yield create_signature(scalar, WIDTHS[1:] if scalar_result else WIDTHS, result)
            yield from (create_signature(scalar, WIDTHS[1:], result, uniform) for uniform in mixed)

    return iter_signatures


def create_pointer_shape(names: str, types: Sequence[Scalar], pointee: TypeRule) -> Shape:
    """For an elementwise function that stores a second result through its last argument."""

    def iter_signatures() -> Iterator[Signature]:
        for base in create_elementwise_shape(names, types)():
            overloads = [
                replace(overload, name=f"{overload.name} {space}", space=space)
                for space in _WRITABLE_SPACES
                for overload in base.overloads
                if space == "private" or not overload.literal
            ]
            results = (*base.results, Operand("p", _resolve_type(pointee, base.type)))
            yield replace(base, shape="pointer", results=results, overloads=tuple(overloads))

    return iter_signatures


def create_vector_signature(scalar: Scalar, args: Sequence[Operand], result: Operand) -> Signature:
    """Return a signature with one overload, which takes whole vectors."""
    overload = Overload(_format_argument_types(args, 1))
    return Signature("vector", scalar, tuple(args), (result,), (overload,), args[0].values_per_case)


def create_vector_shape(
    names: str, types: Sequence[Scalar], widths: Sequence[int], reduces_to: TypeRule | None = None
) -> Shape:
    """For a function of whole vectors. It returns a vector of the same type, or a scalar of type `reduces_to`."""

    def iter_signatures() -> Iterator[Signature]:
        for scalar in types:
            for width in widths:
                result = Operand("r", _resolve_type(reduces_to, scalar)) if reduces_to else Operand("r", scalar, width)
                yield create_vector_signature(scalar, [Operand(name, scalar, width) for name in names.split()], result)

    return iter_signatures


def create_memory_shape(
    shape: str, types: Sequence[Scalar], widths: Sequence[int], half: bool = False, aligned: bool = False
) -> Shape:
    """For a "load" or "store" in a memory window, at `skew` elements plus `offset` vectors from its start."""

    def iter_signatures() -> Iterator[Signature]:
        for scalar in types:
            for width in widths:
                window_size = OFFSETS * (4 if aligned and width == 3 else width) + (not aligned)
                window = Operand("window", HALF if half else scalar, window_size, storage=half)
                data = Operand("data", scalar, width)
                address_operands = (
                    Operand("offset", UINT, limit=OFFSETS),
                    Operand("skew", UINT, limit=1 if aligned else 2),
                )
                input_operand, result = (window, data) if shape == "load" else (data, window)
                spaces = _WRITABLE_SPACES + ("constant",) * (shape == "load")
                overloads = tuple(Overload(f"{scalar.get_vector_name(width)} {space}", space=space) for space in spaces)
                yield Signature(shape, scalar, (input_operand, *address_operands), (result,), overloads, width)

    return iter_signatures
