"""The macros for the limits of types, and the mathematical constants."""

from decimal import Decimal
from fractions import Fraction

import numpy as np

from piglit_cl import python_test

from ._probes import Probe, get_type_requirements, run_probes

PI = Decimal("3.14159265358979323846264338327950288")
#: Each type with the prefix of its limits, the suffix of its constants and its host type.
FLOAT_TYPES = (
    ("float", "FLT", "_F", np.float32),
    ("double", "DBL", "", np.float64),
    ("half", "HALF", "_H", np.float16),
)
INTEGER_TYPES = (
    ("char", "CHAR", np.int8),
    ("char", "SCHAR", np.int8),
    ("uchar", "UCHAR", np.uint8),
    ("short", "SHRT", np.int16),
    ("ushort", "USHRT", np.uint16),
    ("int", "INT", np.int32),
    ("uint", "UINT", np.uint32),
    ("long", "LONG", np.int64),
    ("ulong", "ULONG", np.uint64),
)


def make_integer_probe(name, value, size=4, signed=True, **probe_arguments):
    """Return a probe that macro `name` has `value`, in `#if` and in code, and has the given size and signedness."""
    literal = f"({value + 1} - 1)" if value < 0 else f"{value}{'' if signed else 'u'}"
    values = {f"#if ({name}) == {literal}": 1, name: value, f"sizeof({name})": size, f"({name}) * 0 - 1 < 0": signed}
    if size == 8:
        values[f"({name}) >> 32"] = value >> 32
    return Probe(name, values, **probe_arguments)


def make_float_probe(name, scalar, allowed, **probe_arguments):
    """Return a probe that macro `name` has the size of `scalar` and the bits of one of the `allowed` values."""
    size = allowed[0].itemsize
    bits = [int(value.view(f"u{size}")) for value in allowed]
    pattern = f"as_{ {2: 'ushort', 4: 'uint', 8: 'ulong'}[size] }(({scalar})({name}))"
    values = {f"sizeof({name})": size, f"(uint){pattern}": tuple(bits)}
    if size == 8:
        values[f"{pattern} >> 32"] = tuple({word >> 32 for word in bits})
    return Probe(name, values, **get_type_requirements(scalar), **probe_arguments)


def get_adjacent_values(exact, host_type):
    """Return the two values of `host_type` that enclose `exact`. "Accurate within the precision" allows either."""
    nearest = host_type(float(exact))
    return [nearest, np.nextafter(nearest, host_type(np.inf if Fraction(float(nearest)) < Fraction(exact) else 0))]


def compute_math_constants():
    two, ten = Decimal(2), Decimal(10)
    return {
        "E": Decimal(1).exp(),
        "LOG2E": 1 / two.ln(),
        "LOG10E": 1 / ten.ln(),
        "LN2": two.ln(),
        "LN10": ten.ln(),
        "PI": PI,
        "PI_2": PI / 2,
        "PI_4": PI / 4,
        "1_PI": 1 / PI,
        "2_PI": 2 / PI,
        "2_SQRTPI": 2 / PI.sqrt(),
        "SQRT2": two.sqrt(),
        "SQRT1_2": 1 / two.sqrt(),
    }


@python_test("Integer limits")
def check_integer_limits(cl):
    """OpenCL C 6.15.3, Integer Macros."""
    probes = [make_integer_probe("CHAR_BIT", 8)]
    for scalar, prefix, host_type in INTEGER_TYPES:
        limits = np.iinfo(host_type)
        # The limits of the small types are ints.
        arguments = {
            "size": max(limits.bits // 8, 4),
            "signed": limits.min < 0 or limits.bits < 32,
        } | get_type_requirements(scalar)
        probes.append(make_integer_probe(f"{prefix}_MAX", limits.max, **arguments))
        if limits.min:
            probes.append(make_integer_probe(f"{prefix}_MIN", limits.min, **arguments))
    run_probes(cl, probes)


def iter_float_probes(scalar, prefix, suffix, host_type):
    limits = np.finfo(host_type)
    integer_macros = {
        "DIG": limits.precision,
        "MANT_DIG": limits.nmant + 1,
        "MAX_10_EXP": int(np.log10(float(limits.max))),
        "MAX_EXP": limits.maxexp,
        "MIN_10_EXP": int(np.log10(float(limits.tiny))),
        "MIN_EXP": limits.minexp + 1,
    } | ({} if scalar == "double" else {"RADIX": 2})
    for name, value in integer_macros.items():
        yield make_integer_probe(f"{prefix}_{name}", value, **get_type_requirements(scalar))
    for name, value in (("MAX", limits.max), ("MIN", limits.tiny), ("EPSILON", limits.eps)):
        yield make_float_probe(f"{prefix}_{name}", scalar, [value])
    for name, exact in compute_math_constants().items():
        yield make_float_probe(
            f"M_{name}{suffix}",
            scalar,
            get_adjacent_values(exact, host_type),
            since=(1, 1) if suffix == "_F" else (1, 0),
        )


@python_test("Floating-point limits and constants")
def check_float_limits(cl):
    """OpenCL C 6.15.2, and its Floating-point Macros and Pragmas."""
    probes = [probe for row in FLOAT_TYPES for probe in iter_float_probes(*row)]
    probes += [
        make_float_probe("MAXFLOAT", "float", [np.finfo(np.float32).max]),
        make_float_probe("HUGE_VALF", "float", [np.float32(np.inf)]),
        make_float_probe("INFINITY", "float", [np.float32(np.inf)]),
        make_float_probe("HUGE_VAL", "double", [np.float64(np.inf)]),
        Probe("NAN", {"sizeof(NAN)": 4, "as_uint((float)NAN) & 0x7fc00000": 0x7FC00000}),
        Probe("FP_ILOGB0", {"FP_ILOGB0": (-(2**31), 1 - 2**31)}, declarations="enum { OF_ZERO = FP_ILOGB0 };"),
        Probe("FP_ILOGBNAN", {"FP_ILOGBNAN": (-(2**31), 2**31 - 1)}, declarations="enum { OF_NAN = FP_ILOGBNAN };"),
    ]
    run_probes(cl, probes)
    # These probes use a separate program, because compilers often reject one of them.
    initialisers = []
    for name, bits in (("INFINITY", 0x1FE), ("HUGE_VALF", 0x1FE), ("NAN", 0x1FF)):
        values, declarations = (
            {f"as_uint(with_{name}[in[1]]) >> 22 & 0x1ff": bits},
            f"constant float with_{name}[] = {{0, {name}}};",
        )
        initialisers.append(Probe(f"{name} is a constant expression", values, declarations))
    run_probes(cl, initialisers)
