"""The sizes and alignments of types, and the attributes that change them."""

from piglit_cl import python_test
from piglit_cl.numeric.types import FLOATS, INTEGERS

from ._probes import Probe, get_type_requirements, run_probes

SIZES = {scalar.name: scalar.size for scalar in (*INTEGERS[::2], *INTEGERS[1::2], *FLOATS)}
#: The volatile copy stops the compiler from folding the address with the alignment that it assumes.
ADDRESS = "volatile uintptr_t address_{0} = (uintptr_t)&{0};"


def make_type_probe(scalar, width):
    name = f"{scalar}{width if width > 1 else ''}"
    size = SIZES[scalar] * (4 if width == 3 else width)
    values = {
        f"sizeof({name})": size,
        f"sizeof({name}[3])": 3 * size,
        f"sizeof(struct {{ char before; {name} member; char after; }})": 3 * size,
    }
    if width > 1:
        values[f"sizeof(private_{name}.s0)"] = SIZES[scalar]
        values[f"sizeof(private_{name}.hi)"] = size // 2
    body = ""
    for space in ("private", "local"):
        # A char precedes each variable, so an allocator that ignores alignment misaligns the variable.
        body += f"{space} volatile char odd_{space}_{name}; odd_{space}_{name} = 1; {space} {name} {space}_{name};"
        body += ADDRESS.format(f"{space}_{name}")
        values[f"address_{space}_{name} % {size}"] = 0
    return Probe(name, values, body=body, since=(1, 1) if width == 3 else (1, 0), **get_type_requirements(scalar))


@python_test("Types")
def check_types(cl):
    """Sizes (OpenCL C 6.3.1, 6.3.2) and alignments (6.3.5), as members and as variables."""
    probes = [make_type_probe(scalar, width) for scalar in SIZES for width in (1, 2, 3, 4, 8, 16)]
    for name, signed in (("size_t", 0), ("ptrdiff_t", 1), ("intptr_t", 1), ("uintptr_t", 0)):
        probes.append(Probe(name, {f"sizeof({name})": cl.limits.address_bits // 8, f"({name})-in[1] < 0": signed}))
    for name in ("char", "short", "int", "long"):
        values = {f"sizeof(unsigned {name})": SIZES[name], f"({name})-in[1] < 0": 1}
        values |= {f"(unsigned {name})-in[1] < 0": 0, f"(u{name})-in[1] < 0": 0}
        probes.append(Probe(f"the signs of {name}", values, **get_type_requirements(name)))
    probes += [
        Probe("bool", {"true": 1, "false": 0, "(bool)(in[2] << 8)": 1, "(bool)(in[1] * 0.25f)": 1, "(bool)in[0]": 0}),
        Probe("half as storage", {"sizeof(*halves)": 2}, body="global const half *halves = (global const half *)in;"),
    ]
    run_probes(cl, probes)


def make_struct_probe(name, tag, definition, size, **offsets):
    values = {f"sizeof(struct {tag})": size}
    values |= {
        f"(private char *)&a_{tag}.{member} - (private char *)&a_{tag}": offset for member, offset in offsets.items()
    }
    return Probe(name, values, declarations=definition, body=f"struct {tag} a_{tag};")


def make_alignment_probe(space, alignment):
    name = f"{space}_{alignment}"
    initializer = " = {1, 2, 3}" if space == "constant" else ""
    declaration = f"{space} char {name}[3] __attribute__((aligned({alignment}))){initializer};"
    declarations, body = (declaration, "") if space == "constant" else ("", declaration)
    values = {f"address_{name} % {alignment}": 0}
    return Probe(f"a {space} variable aligned to {alignment}", values, declarations, body + ADDRESS.format(name))


PACKED = "__attribute__((packed))"
#: The tag, the definition, the size and the members' offsets. No alignment exceeds that of int16, which every
#: device can provide.
STRUCTS = {
    "no attribute": ("plain", "struct plain { char a; int b; short c; };", 12, {"b": 4, "c": 8}),
    "packed before the tag": ("front", f"struct {PACKED} front {{ char a; int b; short c; }};", 7, {"b": 1, "c": 5}),
    "packed after the brace": ("back", f"struct back {{ char a; float4 b; char c; }} {PACKED};", 18, {"c": 17}),
    "a packed member": ("one", f"struct one {{ char a; int b {PACKED}; short c; }};", 8, {"b": 1, "c": 6}),
    "packed leaves an inner struct alone": (
        "outer",
        f"struct inner {{ char a; int b; }}; struct {PACKED} outer {{ char a; struct inner b; }};",
        9,
        {"b": 1, "b.b": 5},
    ),
    "a packed union": (
        "holder",
        f"struct holder {{ char a; union {PACKED} {{ int i; char c[5]; }} b; }};",
        6,
        {"b": 1},
    ),
    "an aligned struct": ("wide", "struct wide { char a[5]; } __attribute__((aligned(32)));", 32, {}),
    "an aligned member": ("gap", "struct gap { char a; short b __attribute__((aligned(16))); };", 32, {"b": 16}),
    "aligned does not lower a member": (
        "low",
        "struct low { char a; int b __attribute__((aligned(2))); };",
        8,
        {"b": 4},
    ),
    "packed and aligned lower a member": (
        "both",
        "struct both { char a; int b __attribute__((packed, aligned(2))); };",
        6,
        {"b": 2},
    ),
    "an aligned typedef": (
        "named",
        "typedef short spaced __attribute__((aligned(2 * 4))); struct named { char a; spaced b; };",
        16,
        {"b": 8},
    ),
}


@python_test("Layout attributes")
def check_layout_attributes(cl):
    """`aligned` and `packed` (OpenCL C 6.13.1, 6.13.3)."""
    probes = [make_struct_probe(name, *row, **offsets) for name, (*row, offsets) in STRUCTS.items()]
    probes += [make_alignment_probe(space, n) for space in ("private", "local", "constant") for n in (8, 64)]
    probes += [
        Probe(
            "a packed enum",
            {"sizeof(enum tiny)": 1, "sizeof(enum small)": 2},
            declarations=f"enum {PACKED} tiny {{ TINY = 100 }}; enum {PACKED} small {{ SMALL = 1000 }};",
        ),
        # The specification states both the device's largest alignment and the size rounded up to a power of two.
        Probe(
            "aligned without a number",
            {"sizeof(struct maximum)": tuple(2**n for n in range(3, 13))},
            declarations="struct maximum { char a[7]; } __attribute__((aligned));",
        ),
        Probe(
            "packed members hold their values",
            {"tight[in[1]].b": 13 * 0x01020304, "tight[in[1]].c": -21, "tight[in[0]].c": 8},
            declarations=f"struct {PACKED} tight {{ char a; int b; short c; }};",
            body="struct tight tight[2]; tight[in[0]].c = in[5];"
            "tight[in[1]].c = -in[7]; tight[in[1]].b = in[6] * 0x01020304; tight[in[1]].a = -1;",
        ),
    ]
    run_probes(cl, probes)
