"""Constructs that a compiler must accept. Other tests check what they compute."""

from piglit_cl import python_test

from ._probes import Probe, get_type_requirements, run_probes

INTEGERS = ("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong")
#: The result element type of a vector comparison, by operand element type.
COMPARISON_TYPES = {name: name.removeprefix("u") for name in INTEGERS} | {
    "half": "short",
    "float": "int",
    "double": "long",
}
IMAGES = {"image2d_t": (1, 0), "image3d_t": (1, 0)} | dict.fromkeys(
    ("image1d_t", "image1d_buffer_t", "image1d_array_t", "image2d_array_t"), (1, 2)
)
#: OpenCL C 1.1 does not define these operators for floating-point types.
LOGICAL_OPERATIONS = "*m = *v && v[1]; *m = s && *v; *m = *v || v[1]; *m = s || *v; *m = !*v;"
#: The minimum OpenCL C version and the source, by subtest name.
PROGRAMS = {
    "event_t": ((1, 0), "void wait_for(event_t event) { event_t copy[1] = {event}; wait_group_events(1, copy); }"),
    "cl_mem_fence_flags": (
        (1, 0),
        "cl_mem_fence_flags both(void) { return CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE; }",
    ),
    "qualifiers with underscores": (
        (1, 0),
        "__kernel void prefix(__global int *g, __local int *l, __constant int *c) { __private int p = *g = *l = *c; }",
    ),
    "type qualifiers": ((1, 0), "kernel void qualified(global volatile int *restrict a, const int b) { *a = b; }"),
    "a kernel without arguments": ((1, 0), "kernel void bare(void) {} kernel void empty() {}"),
    "a kernel's prototype": ((1, 0), "kernel void twice(global int *); kernel void twice(global int *p) { *p = 1; }"),
    "an array as a kernel's argument": ((1, 0), "kernel void array(global int p[]) { p[1] = 1; }"),
    "a pointer as a result": ((1, 0), "local int *next(local int *p) { return p + 1; }"),
    "a pointer in local memory": ((1, 0), "kernel void share(global int *p) { global int *local q; q = p; *q = 1; }"),
    "static and extern": (
        (1, 2),
        "extern constant int seed; constant int seed = 3; static int get(void) { return seed; }"
        "extern int use(void); int use(void) { return get(); }",
    ),
    "printf": ((1, 2), 'kernel void print(int4 v, float f) { printf("%v4hld %f %s\\n", v, f, "text"); }'),
}


def make_operator_probe(scalar):
    """Vectors do not convert implicitly, so each assignment also checks the type of the result."""
    arithmetic = ["+", "-", "*", "/"] + (["%", "&", "|", "^", "<<", ">>"] if scalar in INTEGERS else [])
    prefixes = ["+", "-"] + (["~", "++", "--"] if scalar in INTEGERS else [])
    statements = [f"*v = *v {op} v[1]; *v = *v {op} s; *v {op}= v[1]; *v {op}= s;" for op in arithmetic]
    statements += [f"*m = *v {op} v[1]; *m = s {op} *v;" for op in ("<", "<=", ">", ">=", "==", "!=")]
    statements += [f"v[1] = {op}*v;" for op in prefixes] + ["*v = *m ? v[1] : v[2]; *v = (s, v[1]);"]
    if scalar in INTEGERS:
        statements.append(LOGICAL_OPERATIONS)
    return make_probe_for_all_widths(f"the operators of {scalar}", f"operate_{scalar}", scalar, " ".join(statements))


def make_probe_for_all_widths(name, function, scalar, body, **probe_arguments):
    arguments = get_type_requirements(scalar)
    for width in ("", 2, 4, 8, 16):
        parameters = f"{scalar}{width} *v, {COMPARISON_TYPES[scalar]}{width} *m, {scalar} s"
        arguments["declarations"] += f"\nvoid {function}{width}({parameters}) {{ {body} }}"
    return Probe(name, **arguments, **probe_arguments)


@python_test("Accepted constructs")
def check_accepted_constructs(cl):
    """OpenCL C 6.3.3, 6.5, and 6.7 to 6.10."""
    images = {"features": "images"}
    probes = [make_operator_probe(scalar) for scalar in COMPARISON_TYPES]
    probes += [
        make_probe_for_all_widths(
            f"the logical operators of {scalar}", f"logic_{scalar}", scalar, LOGICAL_OPERATIONS, since=(1, 2)
        )
        for scalar in COMPARISON_TYPES
        if scalar not in INTEGERS
    ]
    probes += [Probe(name, declarations=source, since=since) for name, (since, source) in PROGRAMS.items()]
    for name, since in IMAGES.items():
        declarations = f"kernel void take_{name}({name} a, read_only {name} b, __read_only {name} c) {{}}"
        probes.append(Probe(name, declarations=declarations, requirements=images, since=since))
    sampler = "sampler_t {} = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;"
    declarations = (
        f"const {sampler.format('outer')} kernel void sample(sampler_t argument) {{ const {sampler.format('inner')} }}"
    )
    run_probes(cl, [*probes, Probe("sampler_t", declarations=declarations, requirements=images)])
