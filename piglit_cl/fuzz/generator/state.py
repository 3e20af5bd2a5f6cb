"""The generator's state for a whole program, and its choices of types and values."""

from collections import Counter

from piglit_cl.fuzz.features import FeatureSet
from piglit_cl.fuzz.nodes import Function, Literal
from piglit_cl.fuzz.random_source import RandomSource
from piglit_cl.fuzz.types import ArrayType, Field, Numeric, Record, Type, compute_layout
from piglit_cl.numeric import types as scalars
from piglit_cl.numeric.types import WIDTHS, Scalar
from piglit_cl.testing.c_integers import to_signed
from piglit_cl.testing.ndrange import NDRange

_OPTIONAL_SCALARS = {
    "narrow_integers": (scalars.CHAR, scalars.UCHAR, scalars.SHORT, scalars.USHORT),
    "int64": (scalars.LONG, scalars.ULONG),
    "fp16": (scalars.HALF,) * 2,
    "float": (scalars.FLOAT,) * 2,
    "fp64": (scalars.DOUBLE,) * 2,
}
#: From this work-group size on, types stay small, which limits private memory and the interpreter's time.
LARGE_GROUP_SIZE = 256


class GeneratorState:
    def __init__(self, source: RandomSource, features: FeatureSet, ndrange: NDRange, group_size: int) -> None:
        self.source, self.features, self.ndrange, self.group_size = source, features, ndrange, group_size
        self.functions: list[Function] = []
        #: The number of statements that may still be generated.
        self.statement_budget = 0
        self._name_counts: Counter[str] = Counter()
        optional_scalars = [each for name, group in _OPTIONAL_SCALARS.items() if name in features for each in group]
        self.scalars = [scalars.UINT, scalars.UINT, scalars.INT, *optional_scalars]
        self.integer_scalars = [scalar for scalar in self.scalars if not scalar.is_float]
        vector_widths = WIDTHS[1:4] if group_size >= LARGE_GROUP_SIZE else WIDTHS[1:]
        self.vector_widths = [source.choose_item(vector_widths) for _ in range(2)] if "vectors" in features else []
        self.records: list[Record] = []
        for name, create_record in (("unions", self._create_union), *[("structs", self._create_struct)] * 2):
            if name in features:
                self.records.append(create_record())

    def create_name(self, prefix: str) -> str:
        self._name_counts[prefix] += 1
        return f"{prefix}{self._name_counts[prefix] - 1}"

    def choose_feature_use(self, name: str, probability: float = 0.5) -> bool:
        """Whether to use the feature `name` here."""
        return name in self.features and self.source.choose_boolean(probability)

    def choose_alignment(self, type: Type) -> int:
        """Return 0, or an alignment that is not below that of `type`."""
        if not self.choose_feature_use("aligned", 0.25):
            return 0
        return max(self.source.choose_item((8, 16, 32, 64)), compute_layout(type)[1])

    def choose_numeric_type(self) -> Numeric:
        width = self.source.choose_item(self.vector_widths) if self.choose_feature_use("vectors") else 1
        return Numeric(self.source.choose_item(self.scalars), width)

    def choose_element_type(self) -> Type:
        use_record = self.records and self.source.choose_boolean(0.35)
        return self.source.choose_item(self.records) if use_record else self.choose_numeric_type()

    def choose_object_type(self, max_cell_count: int = 48) -> Type:
        type = self.choose_element_type()
        while self.choose_feature_use("arrays", 0.3):
            if type.cell_count * (length := self.source.choose_integer(1, 5)) > max_cell_count:
                break
            type = ArrayType(type, length)
        return type

    def _create_struct(self) -> Record:
        fields = []
        for name in "abcd"[: self.source.choose_integer(1, 2 if self.group_size >= LARGE_GROUP_SIZE else 4)]:
            type = self.choose_object_type(max_cell_count=16)
            fields.append(Field(name, type, self.choose_alignment(type)))
        name, is_packed = self.create_name("S"), self.choose_feature_use("packed")
        return Record(name, tuple(fields), False, is_packed, self.choose_alignment(Record(name, tuple(fields))))

    def _create_union(self) -> Record:
        """The member "unused" only affects the union's size and the compiler's representation of it."""
        source, scalar = self.source, self.source.choose_item(self.integer_scalars)
        cell_count = source.choose_item((1, 2, 4))

        def create_member(name: str, scalar: Scalar) -> Field:
            is_array = cell_count > 1 and not self.choose_feature_use("vectors")
            return Field(name, ArrayType(Numeric(scalar), cell_count) if is_array else Numeric(scalar, cell_count))

        other_scalar = source.choose_item([each for each in self.scalars if each.size == scalar.size])
        fields = [create_member("a", scalar), create_member("b", other_scalar)]
        if source.choose_boolean():
            fields.append(Field("unused", self.choose_numeric_type()))
        return Record(self.create_name("U"), tuple(fields), is_union=True)

    def generate_value(self, scalar: Scalar, is_literal: bool = True) -> float:
        """A floating-point value is below 2^7. A literal one is a multiple of 1/8, so its decimal form is exact."""
        source = self.source
        if scalar.is_float:
            bit_count = 9 if is_literal else scalar.precision - 1
            return (source.generate_bits(bit_count + 1) - 2**bit_count) / 2 ** (bit_count - 6)
        kind = source.choose_weighted({"small": 3 if is_literal else 1, "limit": 1, "random": 1 if is_literal else 3})
        if kind == "small":
            return source.choose_integer(-4 if scalar.is_signed else 0, 17)
        if kind == "limit":
            return source.choose_item((scalar.min, scalar.max, scalar.max - 1, scalar.max // 2 + 1, scalar.min + 1))
        bits = source.generate_bits(scalar.bits)
        return to_signed(bits, scalar.bits) if scalar.is_signed else bits

    def create_literal(self, type: Numeric) -> Literal:
        value_count = type.width if type.width <= 4 and self.source.choose_boolean() else 1
        return Literal(type, tuple(self.generate_value(type.scalar) for _ in range(value_count)))
