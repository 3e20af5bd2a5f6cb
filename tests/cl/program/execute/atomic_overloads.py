"""C11 atomics through generic pointers, and the failure of compare-exchange in each overload (OpenCL C 6.15.12.7)."""

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.testing.batching import run_batched, split_into_cases
from piglit_cl.testing.operands import generate_values

from ._atomic_cases import DTYPES, INT64_ATOMICS, AtomicCallForm, format_pragmas
from ._atomic_chain import run_atomic_cases
from .atomic_c11 import MINIMAL_FORM, SPACES, iter_cases
from .atomic_contention import make_loop_bodies, run_contention

GENERIC = Requires(version="2.0", features="generic_address_space")
#: One form for each parameter list.
FORMS = (MINIMAL_FORM, AtomicCallForm("relaxed"), AtomicCallForm())
ITEM_COUNT = 4
#: A work-item's global and local object in `render_kernel`.
POINTERS = ("(objects + i)", "(shared + get_local_id(0))")


def get_extensions(type_name):
    return INT64_ATOMICS * (DTYPES[type_name].itemsize == 8) + " cl_khr_fp64" * (type_name == "double")


def create_generic_test(type_name):
    @python_test(f"Atomic generic pointer to {type_name}", requires=GENERIC)
    def check_type(cl):
        extensions = get_extensions(type_name)
        cases = [c for form in FORMS for space in SPACES for c in iter_cases(type_name, form, space, True, extensions)]
        run_atomic_cases(cl, cases, type_name, "2.0")

    return check_type


globals().update({f"generic_{type_name}": create_generic_test(type_name) for type_name in DTYPES})


@python_test("Atomic contention through generic pointers", requires=GENERIC)
def check_generic_contention(cl):
    def run_form(type_name, form):
        def format_call(key, operand, pointer="p"):
            function = "atomic_exchange" if key == "exchange" else f"atomic_fetch_{key}"
            return form.format_call(function, cast + pointer, f"(T)({operand})")

        cast, extensions = f"(volatile atomic_{type_name} *)", get_extensions(type_name)
        exchange = form.format_call("atomic_compare_exchange_strong", cast + "p", "&old", "old + 1")
        cases = make_loop_bodies(format_call, exchange)
        options = {"extensions": extensions, "language": "2.0", "suffix": f" generic {form}"}
        run_contention(cl, type_name, f"atomic_{type_name}", format_call, cases, **options)

    cl.require(features="atomic_scope_device")
    run_form("long", AtomicCallForm("relaxed", "device"))
    run_form("int", AtomicCallForm() if "atomic_order_seq_cst" in cl.info.features else AtomicCallForm("relaxed"))


def list_overloads(cl, type_name):
    """Return the pointer expression and the form of each overload that the device has."""
    pointers = list(POINTERS)
    if "generic_address_space" in cl.info.features:
        pointers += [f"(volatile atomic_{type_name} *){pointer}" for pointer in POINTERS]
    forms = [form for form in FORMS if cl.info.features.issuperset(form.features.split())]
    return [(pointer, form) for pointer in pointers for form in forms]


def render_kernel(name, type_name, value_type, blocks):
    """Each work-item has its own objects. A block passes its results to STORE."""
    body = "\n    ".join(f"{{ {block} }}" for block in blocks)
    return f"""
#define STORE(value) *out++ = value;
kernel void {name}(global {value_type} *out, volatile global atomic_{type_name} *objects, global const {value_type} *in,
    uint pitch)
{{
    volatile local atomic_{type_name} shared[{ITEM_COUNT}];
    size_t i = get_global_id(0);
    {value_type} initial = in[3 * i], other = in[3 * i + 1], desired = in[3 * i + 2];
    out += i * pitch;
    {body}
}}
"""


def check_results(cl, program, kernel_name, values, expected):
    """`values` and `expected` have a row for each work-item."""
    buffers = cl.output(values.dtype, expected.size), cl.output(values.dtype, ITEM_COUNT), cl.buffer(values)
    sizes = {"global_size": [ITEM_COUNT], "local_size": [cl.group_size(program, kernel_name, 2)]}
    cl.launch(program, kernel_name, *buffers, np.uint32(expected.shape[1]), **sizes, expected={0: expected.ravel()})


@python_test("Atomic compare_exchange updates expected", requires=Requires(version="2.0"))
def check_failed_exchanges(cl):
    """6.15.12.7.4: with unequal values, the weak function too fails, keeps the object, and stores it in `expected`."""

    def render_type(type_name):
        blocks = [
            f"{type_name} expected = other; atomic_init({pointer}, initial);"
            f" STORE({form.format_call(f'atomic_compare_exchange_{strength}', pointer, '&expected', 'desired')})"
            f" STORE(expected) STORE({form.format_call('atomic_load', pointer)})"
            for pointer, form in list_overloads(cl, type_name)
            for strength in ("weak", "strong")
        ]
        return format_pragmas(get_extensions(type_name)) + render_kernel(
            f"on_{type_name}", type_name, type_name, blocks
        )

    def check_type(type_name, program, _index):
        values = generate_values(cl.rng, DTYPES[type_name], (ITEM_COUNT, 3))
        # The operands differ in one bit only: the lowest, or one of the highest.
        bits = values.view(f"u{values.itemsize}")
        bits[:, 1] = bits[:, 0] ^ np.resize(np.array([1, 1 << 8 * values.itemsize - 1], bits.dtype), ITEM_COUNT)
        results = np.stack([np.zeros_like(values[:, 0]), values[:, 0], values[:, 0]], axis=1)
        expected = np.tile(results, 2 * len(list_overloads(cl, type_name)))
        check_results(cl, program, f"on_{type_name}", values, expected)

    run_batched(
        cl,
        DTYPES,
        lambda names: cl.build("".join(map(render_type, names)), language="2.0"),
        check_type,
        get_name=lambda name: f"compare_exchange_weak and strong {name}",
        require=lambda name: cl.require(extensions=get_extensions(name)),
        split=split_into_cases,
    )


@python_test("Atomic flag through generic pointers", requires=GENERIC)
def check_generic_flags(cl):
    def check_form(form):
        cl.require(features=form.features)
        blocks = []
        for pointer in POINTERS:
            flag = f"(volatile atomic_flag *){pointer}"
            clear, test = (form.format_call(f"atomic_flag_{name}", flag) for name in ("clear", "test_and_set"))
            blocks.append(f"{clear}; STORE({test}) STORE({test}) {clear}; STORE({test})")
        program = cl.build(render_kernel("on_flag", "flag", "int", blocks), language="2.0")
        expected = np.tile(np.int32([0, 1, 0]), (ITEM_COUNT, len(blocks)))
        check_results(cl, program, "on_flag", np.zeros((ITEM_COUNT, 3), np.int32), expected)

    for form in FORMS:
        cl.subtest(f"flag_clear and flag_test_and_set generic {form}", check_form, form)
