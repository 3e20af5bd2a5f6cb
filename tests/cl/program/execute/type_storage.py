"""Each type in program-scope variables, and the alignment of pointer arguments (OpenCL C 6.3.5 and 6.7.6)."""

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.numeric.types import SCALARS, WIDTHS
from piglit_cl.testing.batching import run_batched, split_into_cases
from piglit_cl.testing.fixture import LocalMemory
from piglit_cl.testing.operands import generate_values

from ._atomic_cases import INT64_ATOMICS, POINTER_SIZED, AtomicCallForm, format_pragmas

#: By storage: the declaration of a variable `$`, its accessed element, and the initial value of that.
STORAGES = {
    "zeroed": ("global V $;", "$", 0),
    "initialized": ("global V $ = (V)(7);", "$", 7),
    "array": ("global V $[3] = {(V)(1), (V)(9)};", "$[1]", 9),
    "member": ("global struct { char tag; V value; } $ = {1, (V)(11)};", "$.value", 11),
    "pointee": ("global V $_target = (V)(13); global V *global $ = &$_target;", "*$", 13),
    "static": ("global V *$(void) { static global V value = (V)(15); return &value; }", "*$()", 15),
}


def render_variables(scalar):
    """The kernel returns each variable's value in a slot of 16 elements, and then replaces it."""
    declarations, statements = [], []
    for width in WIDTHS:
        vector = scalar.get_vector_name(width)
        for storage, (declaration, element, _) in STORAGES.items():
            name, slot = f"{storage}_{vector}", 16 * len(statements)
            declarations.append(declaration.replace("V", vector).replace("$", name))
            value = element.replace("$", name)
            statements.append(
                f"*(global {vector} *)(out + {slot}) = {value}; {value} = *(global {vector} *)(in + {slot});"
            )
    kernel = f"kernel void exchange_{scalar}(global {scalar} *out, global {scalar} *in)"
    return "\n".join([scalar.pragma, *declarations, kernel, "{", *statements, "}\n"])


@python_test("Type in program-scope variables", requires=Requires(features="program_scope_global_variables"))
def check_variables(cl):
    def check_type(scalar, program, _index):
        shape = len(WIDTHS), len(STORAGES), 16
        expected = np.broadcast_to(np.array([[initial] for *_, initial in STORAGES.values()]), shape)
        for phase in ("initial", "stored"):
            values, out = generate_values(cl.rng, scalar.dtype, shape), cl.output(scalar.dtype, expected.size)
            cl.launch(program, f"exchange_{scalar}", out, cl.buffer(values), global_size=[1])
            for width, actual, rows in zip(WIDTHS, out.read().reshape(shape), expected):
                cl.check_equal(actual[:, :width], rows[:, :width], f"the {phase} values of width {width}")
            expected = values

    run_batched(
        cl,
        SCALARS.values(),
        lambda scalars: cl.build("".join(map(render_variables, scalars)), language="2.0"),
        check_type,
        require=lambda scalar: cl.require(features=scalar.feature),
        split=split_into_cases,
    )


@python_test("Type alignment of pointer arguments")
def check_pointer_alignment(cl):
    """Each pointer follows one to a single byte. One type of each size covers all alignments."""

    def check_space(space):
        sizes = {"short": 2, "char3": 4, "short4": 8, "float3": 16, "int8": 32, "float16": 64, "long16": 128}
        if "int64" not in cl.info.features:
            del sizes["long16"]
        if cl.info.version < (1, 1):
            del sizes["char3"], sizes["float3"]
        # An embedded device may allow only 4 constant arguments.
        names = list(sizes)[-2:] if space == "constant" else list(sizes)
        parameters = "".join(f", {space} char *pad{k}, {space} {name} *p{k}" for k, name in enumerate(names))
        # The compiler may assume the alignment, so the address passes through a volatile variable.
        body = "".join(f"address = (size_t)p{k}; out[{k}] = address % sizeof(*p{k});\n" for k in range(len(names)))
        program = cl.build(f"kernel void run(global uint *out{parameters})\n{{\nvolatile size_t address;\n{body}}}")
        create_argument = LocalMemory if space == "local" else lambda size: cl.buffer(cl.data(size))
        arguments = [create_argument(size) for name in names for size in (1, sizes[name])]
        out = cl.output(np.uint32, len(names))
        cl.launch(program, "run", out, *arguments, global_size=[1])
        # The offsets of misaligned objects can vary between runs, so the message omits them.
        cl.check(not out.read().any(), "expected each address to be a multiple of the size of its type, got others")

    for space in ("global", "constant", "local"):
        cl.subtest(space, check_space, space)


@python_test("Type of other program-scope variables", requires=Requires(features="program_scope_global_variables"))
def check_other_variables(cl):
    """Atomic, pointer-sized and bool variables start with 0 or their initializer, and keep a stored value."""

    def format_kernel(name):
        initializer, exchange = "1", "out[{k}] = {variable}; {variable} = in[{k}];"
        if name.startswith("atomic_"):
            call = AtomicCallForm("relaxed", "work_group").format_call("atomic_exchange", "&{variable}", "in[{k}]")
            initializer, exchange = "ATOMIC_VAR_INIT(1)", f"out[{{k}}] = {call};"
        variables = f"zeroed_{name}", f"initialized_{name}"
        body = " ".join(exchange.format(k=k, variable=variable) for k, variable in enumerate(variables))
        return (
            f"{format_pragmas(get_extensions(name))}global {name} {variables[0]}, {variables[1]} = {initializer};\n"
            f"kernel void exchange_{name}(global uint *out, global const uint *in) {{ {body} }}\n"
        )

    def get_extensions(name):
        return {"atomic_long": INT64_ATOMICS, "atomic_ulong": INT64_ATOMICS}.get(name, "")

    def check_type(name, program, _index):
        expected = [0, 1]
        for _ in range(2):
            values = np.uint32([1, 0]) if name == "bool" else cl.rng.integers(2, 2**24, 2, np.uint32)
            arguments = cl.output(np.uint32, 2), cl.buffer(values)
            cl.launch(program, f"exchange_{name}", *arguments, global_size=[1], expected={0: expected})
            expected = values

    run_batched(
        cl,
        ["bool", *POINTER_SIZED, *(f"atomic_{name}" for name in ("int", "uint", "long", "ulong", "float"))],
        lambda names: cl.build("".join(map(format_kernel, names)), language="2.0"),
        check_type,
        require=lambda name: cl.require(extensions=get_extensions(name)),
    )
