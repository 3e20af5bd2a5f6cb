"""Selects parts of the objects in scope."""

from collections.abc import Callable
from dataclasses import dataclass

from piglit_cl.fuzz.generator.conversions import apply_operator
from piglit_cl.fuzz.generator.scope import Binding
from piglit_cl.fuzz.generator.state import GeneratorState
from piglit_cl.fuzz.nodes import Expression, Index, Literal, Member
from piglit_cl.fuzz.types import UINT, ArrayType, Field, Numeric, Pointer, Record, Type, list_component_types


@dataclass(frozen=True)
class Selection:
    lvalue: Expression
    #: False inside a packed struct, where a pointer is misaligned, and a union, where it breaks the aliasing rules.
    is_addressable: bool


def get_object_type(binding: Binding) -> Type:
    type = binding.root.type
    return type.element if binding.length and isinstance(type, ArrayType | Pointer) else type


def _list_accessible_fields(record: Record, is_read: bool) -> list[Field]:
    """A floating-point member of a union is only written, since other bits could be a NaN or a subnormal."""

    def is_accessible(field: Field) -> bool:
        numeric = list_component_types(field.type)[0]
        return field.name != "unused" and not (is_read and isinstance(numeric, Numeric) and numeric.scalar.is_float)

    return list(filter(is_accessible, record.fields) if record.is_union else record.fields)


def select_part(
    state: GeneratorState,
    binding: Binding,
    create_index: Callable[[], Expression],
    is_read: bool = True,
    is_final: Callable[[Type], bool] = lambda type: False,
) -> Selection:
    """Descend into `binding` until a type is numeric or `is_final`. `create_index` returns any uint."""
    lvalue, is_addressable = binding.root, True

    def create_bounded_index(length: Expression) -> Expression:
        if isinstance(length, Literal) and (length.values[0] == 1 or state.source.choose_boolean(0.3)):
            return Literal(UINT, (state.source.choose_integer(0, int(length.values[0]) - 1),))
        return apply_operator(create_index(), "%", length)

    if binding.length:
        index = create_bounded_index(binding.length)
        index = apply_operator(binding.first, "+", index) if binding.first else index
        lvalue = Index(get_object_type(binding), lvalue, index)
    while not isinstance(type := lvalue.type, Numeric) and not is_final(type):
        if isinstance(type, ArrayType):
            lvalue = Index(type.element, lvalue, create_bounded_index(Literal(UINT, (type.length,))))
        else:
            assert isinstance(type, Record)
            field = state.source.choose_item(_list_accessible_fields(type, is_read))
            lvalue = Member(field.type, lvalue, field.name)
            is_addressable &= not (type.is_union or type.is_packed)
    return Selection(lvalue, is_addressable)
