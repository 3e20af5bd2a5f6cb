"""Asynchronous copies and prefetch for each type, and each width of each size (OpenCL C 6.15.11)."""

import itertools

import numpy as np

from piglit_cl import Requires, python_test
from piglit_cl.numeric.types import INT, SCALARS, WIDTHS
from piglit_cl.testing.batching import run_batched, split_into_cases
from piglit_cl.testing.ndrange import require_local_memory
from piglit_cl.testing.operands import generate_values

#: Copies are slow to compile, so the vector widths are distributed among the types of each size.
COPY_WIDTHS = {
    **{"char": (1, 3, 8), "uchar": (2, 4, 16), "short": (2, 3, 16), "ushort": (1, 4, 8), "half": (1, 3)},
    **{"int": (1, 8), "uint": (2, 16), "float": (3, 4), "long": (3, 16), "ulong": (1, 4), "double": (2, 8)},
}
#: The stride that each function has in global memory.
STRIDES = {"async_work_group_copy": 1, "async_work_group_strided_copy": 3}
ELEMENT_COUNT, GROUP_SIZE, GROUP_COUNT = 11, 8, 2

# Plain accesses initialise and read the tile, so that each copy direction is checked independently.
COPY_KERNEL = """
kernel void copy(global const {T} *seed, global const {T} *src, global {T} *dst, global {T} *dump,
                 uint count, uint stride)
{{
    local {T}16 vectors[{tile_size} / 16];
    local {T} *tile = (local {T} *)vectors;
    size_t group = get_group_id(0);
    src += group * {global_size};
    dst += group * {global_size};
    for (size_t i = get_local_id(0); i < {tile_size}; i += get_local_size(0))
        tile[i] = seed[group * {tile_size} + i];
    barrier(CLK_LOCAL_MEM_FENCE);
    event_t stores[{copies}], loads[{copies}];
    {stores}
    wait_group_events({copies}, stores);
    barrier(CLK_LOCAL_MEM_FENCE);
    {loads}
    wait_group_events({copies}, loads);
    for (size_t i = get_local_id(0); i < {tile_size}; i += get_local_size(0))
        dump[group * {tile_size} + i] = tile[i];
}}
"""


def count_lanes(width):
    return 4 if width == 3 else width


def compute_layout(copies, strided):
    """Return an aligned slice for each (function, width), with a guard vector at each end, and the total length."""
    regions, end = {}, 0
    for function, width in copies:
        length = (ELEMENT_COUNT * (STRIDES[function] if strided else 1) + 2) * count_lanes(width)
        regions[function, width] = slice(end, end + length)
        end += -(-length // 16) * 16
    return regions, end


def generate_copy_source(scalar, copies):
    in_tile, tile_size = compute_layout(copies, strided=False)
    in_global, global_size = compute_layout(copies, strided=True)
    stores, loads = [], []
    for index, key in enumerate(in_tile):
        function, name = key[0], scalar.get_vector_name(key[1])
        tile, start = f"(local {name} *)(tile + {in_tile[key].start}) + 1", in_global[key].start
        other_arguments = "count, stride, 0" if STRIDES[function] > 1 else "count, 0"
        stores.append(f"stores[{index}] = {function}((global {name} *)(dst + {start}) + 1, {tile}, {other_arguments});")
        loads.append(
            f"loads[{index}] = {function}({tile}, (global const {name} *)(src + {start}) + 1, {other_arguments});"
        )
    return scalar.pragma + COPY_KERNEL.format(
        T=scalar,
        tile_size=tile_size,
        global_size=global_size,
        copies=len(in_tile),
        stores="\n    ".join(stores),
        loads="\n    ".join(loads),
    )


@python_test("async_copy_types", requires=Requires(version="1.1"))
def check_copy_types(cl):
    """A 3-vector has the size of a 4-vector. The value of its fourth lane after a copy is not checked."""

    def require_support(scalar, copies):
        cl.require(features=scalar.feature)
        require_local_memory(cl, compute_layout(copies, strided=False)[1] * scalar.size)

    def run_copies(scalar, copies):
        (_, tile_size), (_, global_size) = compute_layout(copies, strided=False), compute_layout(copies, strided=True)
        program = cl.build(generate_copy_source(scalar, copies))
        seed, src, before = (
            generate_values(cl.rng, scalar.dtype, (GROUP_COUNT, n)) for n in (tile_size, global_size, global_size)
        )
        dst, dump, size = (
            cl.guarded(before),
            cl.output(seed.dtype, seed.size),
            cl.group_size(program, "copy", GROUP_SIZE),
        )
        args = cl.buffer(seed), cl.buffer(src), dst, dump, *np.uint32([ELEMENT_COUNT, max(STRIDES.values())])
        cl.launch(program, "copy", *args, global_size=[GROUP_COUNT * size], local_size=[size])
        return copies, {
            "local": (src, seed, dump.read().reshape(seed.shape)),
            "global": (seed, before, dst.read().reshape(before.shape)),
        }

    def check_direction(copies, function, width, target, arrays):
        sides = [
            (compute_layout(copies, strided=True)[0], STRIDES[function]),
            (compute_layout(copies, strided=False)[0], 1),
        ]
        (source_regions, read_step), (target_regions, write_step) = sides if target == "local" else sides[::-1]
        source, before, after = (
            array[:, regions[function, width]].reshape(GROUP_COUNT, -1, count_lanes(width))
            for array, regions in zip(arrays, (source_regions, target_regions, target_regions))
        )
        expected, written = before.copy(), slice(1, -1, write_step)
        expected[:, written, :width] = source[:, 1:-1:read_step, :width]
        expected[:, written, width:] = after[:, written, width:]
        cl.check_equal(after, expected, f"{target} memory, with a guard vector at each end: scalar")

    def check_case(case, result, _index):
        copies, arrays_by_target = result
        for target, arrays in arrays_by_target.items():
            check_direction(copies, *case, target, arrays)

    def run_type(scalar):
        copies = list(itertools.product(STRIDES, COPY_WIDTHS[scalar.name]))
        run_batched(
            cl,
            copies,
            lambda batch: run_copies(scalar, batch),
            check_case,
            get_name=lambda case: f"{case[0]} of {scalar.get_vector_name(case[1])}",
            require=lambda case: require_support(scalar, copies),
            split=split_into_cases,
        )

    for name in COPY_WIDTHS:
        run_type(SCALARS[name])


def generate_prefetch_source(scalars, count_type):
    """Each work-item has a 16-vector of each type. It changes a lane between two rounds of prefetches."""
    parameters = "".join(f"global {scalar} *{scalar}s, " for scalar in scalars)
    body = ""
    for scalar in scalars:
        pointer = f"{scalar}s + 16 * get_global_id(0)"
        fetch = "".join(
            f"prefetch((global const {scalar.get_vector_name(width)} *)({pointer}),"
            f" ({count_type})count * {16 // count_lanes(width)});\n"
            for width in WIDTHS
        )
        body += f"{fetch}({pointer})[3] = ({pointer})[15];\n{fetch}({pointer})[0] = ({pointer})[3];\n"
    pragmas = "\n".join(scalar.pragma for scalar in scalars)
    return f"{pragmas}\nkernel void fetch({parameters}uint count)\n{{\n{body}}}\n"


@python_test("async_prefetch", requires=Requires(version="1.1"))
def check_prefetch(cl):
    """A prefetch of any vector width has no effect on the values that a kernel reads."""

    def run_prefetches(scalars, count_type="size_t"):
        before = {scalar: generate_values(cl.rng, scalar.dtype, (GROUP_SIZE, 16)) for scalar in scalars}
        buffers = {scalar: cl.guarded(values) for scalar, values in before.items()}
        program = cl.build(generate_prefetch_source(scalars, count_type))
        cl.launch(program, "fetch", *buffers.values(), np.uint32(1), global_size=[GROUP_SIZE])
        return before, buffers

    def check_case(scalar, result, _index):
        before, buffers = result
        expected = before[scalar].copy()
        expected[:, 0] = expected[:, 3] = expected[:, 15]
        cl.check_equal(buffers[scalar].read(), expected.ravel(), "data")

    run_batched(
        cl,
        SCALARS.values(),
        run_prefetches,
        check_case,
        require=lambda scalar: cl.require(features=scalar.feature),
        split=split_into_cases,
    )
    cl.subtest("a count that is a uint", lambda: check_case(INT, run_prefetches([INT], "uint"), 0))
