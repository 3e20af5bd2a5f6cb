"""Generic pointers in builtins, to objects of every type and storage, and across a link (OpenCL C 6.7.5 and 6.15)."""

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.numeric.types import FLOATS, INT, SCALARS, WIDTHS
from piglit_cl.spec import CL
from piglit_cl.spec.requirements import choose_language, with_language
from piglit_cl.testing.batching import run_batched, split_into_cases
from piglit_cl.testing.fixture import SvmPointer
from piglit_cl.testing.operands import generate_values

from ._kernel_cases import KernelCase, run_kernel_cases
from .svm_kernels import SvmArray

GENERIC = Requires(version="2.0", features="generic_address_space")
#: Work-item k points into the address space k, so the space is known only at run time.
SPACE_COUNT = 3
SELECT = "#define SELECT(g, l, p) (get_global_id(0) % 3 == 0 ? (g) : get_global_id(0) % 3 == 1 ? (l) : (p))\n"
#: Sixteen arguments. Each is exact in `half`, and none is an integer or halfway between multiples of 3.
ARGUMENTS = np.arange(-7, 9) * 1.25 + 0.125
#: By builtin: its call, whether it stores integers, the models of its result and of the stored value, and their
#: tolerance in ULP, which includes the rounding of the model. The result of lgamma_r has no defined accuracy.
BUILTINS = {
    "fract": ("fract(x, p)", False, lambda x: x - np.floor(x), np.floor, 0),
    "frexp": ("frexp(x, p)", True, lambda x: np.frexp(x)[0], lambda x: np.frexp(x)[1], 0),
    "modf": ("modf(x, p)", False, lambda x: np.modf(x)[0], np.trunc, 0),
    "remquo": ("remquo(x, x - x + 3, p)", True, lambda x: x - 3 * np.rint(x / 3), lambda x: np.rint(x / 3), 0),
    "sincos": ("sincos(x, p)", False, np.sin, np.cos, 5),
    "lgamma_r": ("lgamma_r(x, p)", True, None, lambda x: np.where((x < 0) & (np.floor(x) % 2 == 1), -1, 1), 0),
}


def render_builtin_kernel(kernel_name, function, scalar):
    """For each width and work-item, the outputs have a slot of 16 elements."""
    stored = INT if BUILTINS[function][1] else scalar
    declarations, blocks = [], []
    for index, width in enumerate(WIDTHS):
        vector, target, slot = scalar.get_vector_name(width), stored.get_vector_name(width), f"16 * ({3 * index} + i)"
        declarations.append(f"local {target} l{width}[3];")
        blocks.append(
            f"{{ {vector} x = *(global const {vector} *)in; global {target} *g = (global {target} *)(stored + {slot});"
            f" {target} own = 99, *p = SELECT(({target} *)g, ({target} *)(l{width} + i), &own); l{width}[i] = 99;"
            f" *(global {vector} *)(results + {slot}) = {BUILTINS[function][0]}; *g = SELECT(*g, l{width}[i], own); }}"
        )
    body = "\n    ".join([*declarations, "size_t i = get_global_id(0);", *blocks])
    parameters = f"global {scalar} *results, global {stored} *stored, global const {scalar} *in"
    return f"{scalar.pragma}\nkernel void {kernel_name}({parameters})\n{{\n    {body}\n}}\n"


@python_test("Generic pointer in math builtins", requires=GENERIC)
def check_math_builtins(cl):
    """6.15.2: the value is stored in the object that the pointer selects. The sweeps test the accuracy."""

    def build_program(cases):
        sources = (render_builtin_kernel(f"run{index}", *case) for index, case in enumerate(cases))
        return cl.build(SELECT + "".join(sources), language="2.0")

    def check_builtin(case, program, index):
        (_, stores_integers, *models, ulp), scalar = BUILTINS[case[0]], case[1]
        dtypes = scalar.dtype, np.int32 if stores_integers else scalar.dtype
        outputs = [cl.output(dtype, len(WIDTHS) * SPACE_COUNT * 16) for dtype in dtypes]
        inputs = cl.buffer(ARGUMENTS.astype(scalar.dtype))
        cl.launch(program, f"run{index}", *outputs, inputs, global_size=[SPACE_COUNT], local_size=[1])
        for label, output, model in zip(("result", "stored value"), outputs, models):
            for width, slots in zip(WIDTHS if model else (), output.read().reshape(-1, SPACE_COUNT, 16)):
                expected = np.tile(model(ARGUMENTS)[:width], (SPACE_COUNT, 1))
                cl.check_equal(slots[:, :width], expected, f"the {label} of width {width}", ulp=ulp)

    run_batched(
        cl,
        [(function, scalar) for function in BUILTINS for scalar in FLOATS],
        build_program,
        check_builtin,
        get_name=lambda case: "{} {}".format(*case),
        require=lambda case: cl.require(features=case[1].feature),
        split=split_into_cases,
    )


#: `p` and `q` select two buffers of 16 elements. `p` holds the work-item's inputs, and `body` copies them to `q`.
COPY_TEMPLATE = """
kernel void NAME(global T *out, global const T *in)
{{
    local T tiles[N][32];
    T own[32];
    size_t i = get_global_id(0), lid = get_local_id(0);
    global T *g = out + 32 * i;
    T *p = SELECT((T *)g, (T *)tiles[lid], (T *)own), *q = p + 16;
    for (int k = 0; k < 32; k++)
        g[k] = tiles[lid][k] = own[k] = k < 16 ? in[16 * i + k] : (T)0;
    {body}
    for (int k = 0; k < 32; k++)
        g[k] = SELECT(g[k], tiles[lid][k], own[k]);
}}
"""
#: Copies `p` to `q` in parts, each through another kind of access, and then reverses `p`.
VECTOR_COPY = """\
    for (int k = 0; k < 16; k++)
        q[k] = p[15 - k];
    q[0] = *(const T *)p;
    *(volatile T *)(q + 1) = *(const volatile T *)(p + 1);
    vstore2(vload2(1, p), 1, q);
    vstore3(vload3(0, p + 4), 0, q + 4);
    vstore4(vload4(0, p + 7), 0, q + 7);
    vstore8(vload8(1, p), 1, q);
    vstore16(vload16(0, q).sfedcba9876543210, 0, p);"""
HALF_COPY = """vstore_half16(convert_float16(vload16(0, p) & (ushort16)1023), 0, (half *)q);
    vstore_half_rtz(vload_half(15, (const half *)q), 0, (half *)q);
    vstore16(convert_ushort16(vload_half16(0, (const half *)q)), 0, p);"""


def create_copy_case(name, scalar, body, model):
    source = SELECT + COPY_TEMPLATE.format(body=body)

    def apply_model(v):
        return np.concatenate([np.concatenate(model(row)) for row in v.reshape(SPACE_COUNT, 16)])

    return KernelCase(name, source, apply_model, (SPACE_COUNT,), scalar, input_count=16 * SPACE_COUNT)


def simulate_half_copy(row):
    integers = np.append(row[15], row[1:]) & 1023
    return integers, integers.astype(np.float16).view(np.uint16)


@python_test("Generic pointer in loads and stores", requires=GENERIC)
def check_loads_and_stores(cl):
    """6.15.7, and plain, const and volatile accesses of each type."""
    cases = [create_copy_case(name, scalar, VECTOR_COPY, lambda v: (v[::-1], v)) for name, scalar in SCALARS.items()]
    cases.append(create_copy_case("vload_half and vstore_half", SCALARS["ushort"], HALF_COPY, simulate_half_copy))
    run_kernel_cases(cl, cases, "2.0")


FUNCTIONS = """
typedef union { uint *pointer; const uchar *bytes; } alias;
uint update(uint *p, uint x)
{
    alias a = { p };
    uint old = *a.pointer;
    *p = 3 * old + x;
    return old + (a.bytes == (const uchar *)p);
}
uint *choose(uint *a, uint *b, uint *c, uint k) { return k == 0 ? a : k == 1 ? b : c; }
global uint *get_global_pointer(uint *p) { return to_global(p); }
"""
CALLER = """
uint update(uint *p, uint x);
uint *choose(uint *a, uint *b, uint *c, uint k);
global uint *get_global_pointer(uint *p);
{declarations}
kernel void run(global uint *out, global uint *data)
{{
    local uint shared;
    size_t i = get_global_id(0);
    uint own = shared = data[i];
    global uint *object = {object};
    *object = own;
    uint old = update(choose(object, &shared, &own, i % 3), i);
    out[i] = old ^ *get_global_pointer(object) ^ 5 * shared ^ 7 * own;
}}
"""


@python_test("Generic pointer in functions", requires=GENERIC)
def check_functions(cl):
    values = generate_values(cl.rng, np.uint32, 2 * SPACE_COUNT)
    indices = np.arange(values.size, dtype=np.uint32)
    objects = [np.where(indices % 3 == space, 3 * values + indices, values) for space in range(SPACE_COUNT)]
    expected = values + 1 ^ objects[0] ^ 5 * objects[1] ^ 7 * objects[2]
    caller = CALLER.format(declarations="", object="data + i")

    def check_program(program, data):
        out = cl.output(np.uint32, values.size)
        cl.launch(program, "run", out, data, global_size=[values.size], local_size=[1], expected={0: expected})

    def check_link(options):
        cl.require(features="compiler")
        standard = with_language("", choose_language(cl.info, (2, 0), or_3_0=True))
        main_unit, unit = cl.program(caller, None), cl.program(FUNCTIONS, None)
        for program in (main_unit, unit):
            cl.clCompileProgram(program, 1, [cl.device], standard)
        if options:
            unit = cl.clLinkProgram(cl.context, 1, [cl.device], options, 1, [unit])
        check_program(cl.clLinkProgram(cl.context, 1, [cl.device], "", 2, [main_unit, unit]), cl.buffer(values))

    def check_program_scope():
        cl.require(features="program_scope_global_variables")
        source = CALLER.format(declarations=f"global uint variables[{values.size}];", object="variables + i")
        check_program(cl.build(FUNCTIONS + source, language="2.0"), cl.buffer(values))

    def check_host_memory():
        cl.resources.hold_object(host := values.copy())
        data = cl.clCreateBuffer(cl.context, CL.MEM_USE_HOST_PTR, host.nbytes, host)
        check_program(cl.build_once(FUNCTIONS + caller, language="2.0"), data)
        cl.check_equal(cl.read(data, np.uint32), objects[0], "the buffer")

    def check_svm(kind):
        data = SvmArray(cl, kind, np.uint32, values.size)
        with data.map_to_host() as array:
            array[:] = values
        check_program(cl.build_once(FUNCTIONS + caller, language="2.0"), SvmPointer(data.address))
        cl.check_equal(data.read(), objects[0], "the SVM allocation")

    def check_parameter_count():
        """C99 5.2.4.1 allows 127 parameters."""
        parameters, updates = (
            ", ".join(text.format(k) for k in range(127)) for text in ("uint *p{}", "x = update(p{}, x)")
        )
        pointers = ", ".join(("data + i", "&shared", "&own")[k % 3] for k in range(127))
        source = f"""{FUNCTIONS}
uint update_all({parameters}) {{ uint x = 0; return {updates}; }}
kernel void run(global uint *out, global uint *data)
{{
    local uint shared;
    size_t i = get_global_id(0);
    uint own = shared = data[i];
    out[i] = update_all({pointers});
}}"""
        cells, x = [values] * SPACE_COUNT, 0
        for k in range(127):
            cells[k % 3], x = 3 * cells[k % 3] + x, cells[k % 3] + 1
        arguments, sizes = (
            (cl.output(np.uint32, x.size), cl.buffer(values)),
            {"global_size": [x.size], "local_size": [1]},
        )
        cl.launch(cl.build(source, language="2.0"), "run", *arguments, **sizes, expected={0: x})

    cl.subtest("in another unit", check_link, "")
    cl.subtest("in a library", check_link, "-create-library")
    cl.subtest("to a program-scope variable", check_program_scope)
    cl.subtest("to host memory", check_host_memory)
    for kind in ("coarse-grained", "fine-grained", "system"):
        cl.subtest(f"to {kind} SVM", check_svm, kind)
    cl.subtest("127 parameters", check_parameter_count)
