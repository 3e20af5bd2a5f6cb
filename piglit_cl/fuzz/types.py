"""The types of random kernels. The interpreter stores an object as consecutive cells, one for each scalar."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from piglit_cl.numeric import types as scalars
from piglit_cl.numeric.types import Scalar


@dataclass(frozen=True)
class Numeric:
    """A scalar if `width` is 1, otherwise a vector."""

    scalar: Scalar
    width: int = 1

    def __str__(self) -> str:
        return self.scalar.get_vector_name(self.width)

    @property
    def cell_count(self) -> int:
        return self.width

    @property
    def is_promoted(self) -> bool:
        """Whether operators convert an operand of this type to int."""
        return self.width == 1 and self.scalar.size < 4 and not self.scalar.is_float


@dataclass(frozen=True)
class ArrayType:
    element: "Type"
    length: int

    @cached_property
    def cell_count(self) -> int:
        return self.length * self.element.cell_count


@dataclass(frozen=True)
class Field:
    name: str
    type: "Type"
    #: The argument of its `aligned` attribute, or 0.
    alignment: int = 0


@dataclass(frozen=True)
class Record:
    """A struct or union.

    The accessed members of a union have equal scalar sizes and cell counts, so byte order does not affect type punning.
    """

    name: str
    fields: tuple[Field, ...]
    is_union: bool = False
    is_packed: bool = False
    alignment: int = 0

    def __str__(self) -> str:
        return self.name

    @cached_property
    def cell_count(self) -> int:
        return sum(field.type.cell_count for field in (self.fields[:1] if self.is_union else self.fields))

    @cached_property
    def cell_offsets(self) -> dict[str, int]:
        offsets, offset = {}, 0
        for field in self.fields:
            offsets[field.name] = offset
            offset += 0 if self.is_union else field.type.cell_count
        return offsets


@dataclass(frozen=True)
class Pointer:
    element: "Type"
    #: An address space qualifier, or "generic".
    space: str
    is_const: bool = False
    is_volatile: bool = False
    is_restrict: bool = False

    @property
    def cell_count(self) -> int:
        """The address, and the end of the object or array that it points into."""
        return 2


Type = Numeric | ArrayType | Record | Pointer

BOOL = Numeric(Scalar("bool", np.dtype(np.bool_)))
INT, UINT, ULONG = Numeric(scalars.INT), Numeric(scalars.UINT), Numeric(scalars.ULONG)


def list_component_types(type: Type) -> list[Type]:
    """Return `type` and all types that it contains or points to, each after its own components."""
    if isinstance(type, Numeric):
        return [type]
    parts = [field.type for field in type.fields] if isinstance(type, Record) else [type.element]
    return [component for part in parts for component in list_component_types(part)] + [type]


def compute_layout(type: Type) -> tuple[int, int]:
    """Return the size and the alignment in bytes. `packed` is ignored, so they are upper bounds."""
    if isinstance(type, Numeric):
        size = type.scalar.size * (4 if type.width == 3 else type.width)
        return size, size
    if isinstance(type, Pointer):
        return 8, 8
    if isinstance(type, ArrayType):
        size, alignment = compute_layout(type.element)
        return size * type.length, alignment
    end, alignment = 0, max(type.alignment, 1)
    for field in type.fields:
        field_size, field_alignment = compute_layout(field.type)
        field_alignment = max(field_alignment, field.alignment)
        alignment = max(alignment, field_alignment)
        end = max(end, field_size) if type.is_union else end + -end % field_alignment + field_size
    return end + -end % alignment, alignment
