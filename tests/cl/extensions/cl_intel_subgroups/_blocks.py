"""Intel's sub-group block reads and writes. Only full sub-groups call them, since a partial one is undefined."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from piglit_cl.api import CL
from piglit_cl.numeric.types import UCHAR, UINT, ULONG, USHORT, Scalar
from piglit_cl.testing.batching import run_batched, split_into_cases
from piglit_cl.testing.images import create_image_or_skip
from piglit_cl.testing.images.formats import DEFAULT_FORMAT
from piglit_cl.testing.ndrange import NDRange, fit_local_size, require_local_memory
from piglit_cl.testing.work_item_groups import split_into_sub_groups

GROUP_COUNT, GROUP_SIZE = 2, 64
#: Each work-item has this many bytes in a buffer, and in a row of the image.
ITEM_SIZE, ITEM_ROW_SIZE = 64, 8
#: The bytes that follow the blocks of a buffer or a row, for the offset.
MARGIN = 16
ROW_COUNT, FIRST_ROW = 18, 1
SCALARS = {"": UINT, "_ui": UINT, "_uc": UCHAR, "_us": USHORT, "_ul": ULONG}


@dataclass(frozen=True)
class BlockCase:
    #: "read" or "write".
    access: str
    #: A key of SCALARS.
    suffix: str
    width: int
    #: "global", "local" or "image".
    space: str
    #: In an image: whether half of the blocks lie beyond the right edge.
    is_outside: bool = False
    #: Whether only the sub-groups with an odd ID make the call.
    is_odd_only: bool = False

    @property
    def scalar(self) -> Scalar:
        return SCALARS[self.suffix]

    @property
    def function(self):
        return f"intel_sub_group_block_{self.access}{self.suffix}{self.width if self.width > 1 else ''}"

    def get_offset(self, item_count):
        """Return the first block's offset in bytes. It has the least alignment that the function allows."""
        if self.space == "image":
            return item_count // 2 * ITEM_ROW_SIZE + MARGIN if self.is_outside else 4
        return 4 if (self.access, self.space) == ("read", "global") and self.scalar is not ULONG else 16

    def format_code(self):
        vector = self.scalar.get_vector_name(self.width)
        value = f"*(global {vector} *)(values + item * {ITEM_SIZE})"
        target = {
            "global": f"(global {self.scalar} *)(memory + start * {ITEM_SIZE} + offset)",
            "local": f"(local {self.scalar} *)((local uchar *)shared + local_start * {ITEM_SIZE} + offset)",
            "image": f"image, (int2)(start * {ITEM_ROW_SIZE} + offset, {FIRST_ROW})",
        }[self.space]
        call = (
            f"{value} = {self.function}({target})" if self.access == "read" else f"{self.function}({target}, {value})"
        )
        return f"if (is_full{' && get_sub_group_id() % 2' * self.is_odd_only}) {call}"


def _generate_source(cases):
    """All `cases` have the same space and access. A local block has the content of the global one."""
    space, access = cases[0].space, cases[0].access
    parameter = f"{access}_only image2d_t image" if space == "image" else "global uchar *memory"
    statements = "".join(f"    case {index}: {case.format_code()}; break;\n" for index, case in enumerate(cases))
    prologue = epilogue = ""
    if space == "local":
        vector_count = ITEM_SIZE // 16
        loop = f"for (uint i = get_local_id(0); i < get_local_size(0) * {vector_count}; i += get_local_size(0))"
        element = f"((global uint4 *)memory)[get_group_id(0) * get_local_size(0) * {vector_count} + i]"
        barrier = "barrier(CLK_LOCAL_MEM_FENCE);"
        prologue = f"local uint4 shared[{GROUP_SIZE * vector_count + 1}];\n    {loop} shared[i + 1] = (&{element})[1];"
        prologue += f"\n    {barrier}"
        epilogue = f"{barrier}\n    {loop} (&{element})[1] = shared[i + 1];"
    return f"""
kernel void transfer(int index, int offset, {parameter}, global uchar *values, global uint *mapping)
{{
    uint item = get_global_id(0), size = get_max_sub_group_size(), local_start = get_sub_group_id() * size;
    uint start = get_group_id(0) * get_local_size(0) + local_start;
    vstore3((uint3)(get_sub_group_id(), get_sub_group_local_id(), size), item, mapping);
    {prologue}
    bool is_full = get_sub_group_size() == size && local_start + size <= get_local_size(0);
    switch (index) {{
{statements}    }}
    {epilogue}
}}
"""


def _iter_calling_groups(case, ndrange, mapping):
    """Yield each sub-group that makes the call, with the kernel's `start`."""
    (local_size,) = ndrange.local_size
    for group in split_into_sub_groups(ndrange, *mapping.T):
        sub_group_id = int(mapping[group.global_ids[0], 0])
        local_start, is_selected = sub_group_id * group.max_size, sub_group_id % 2 or not case.is_odd_only
        if is_selected and group.size == group.max_size and local_start + group.size <= local_size:
            yield group, group.global_ids[0] // local_size * local_size + local_start


def _compute_addresses(case, group, start, offset, row_size):
    """Return the address of each byte by lane, and whether it is inside the image."""
    size = case.scalar.size
    lane, component, byte = np.indices((group.size, case.width, size)).reshape(3, group.size, -1)
    if case.space != "image":
        return start * ITEM_SIZE + offset + (component * group.size + lane) * size + byte, np.ones(lane.shape, bool)
    x = start * ITEM_ROW_SIZE + offset + lane * size + byte
    return (FIRST_ROW + component) * row_size + np.where(x < row_size, x, row_size - 4 + byte), x < row_size


def _check_case(cl, case, program, index):
    ndrange_size = fit_local_size(cl, program, "transfer", [GROUP_SIZE], "power_of_two")
    item_count = GROUP_COUNT * ndrange_size[0]
    ndrange, offset = NDRange([item_count], ndrange_size), case.get_offset(item_count)
    row_size = item_count * ITEM_ROW_SIZE + MARGIN
    if case.space == "image":
        content, flags = cl.data(ROW_COUNT * row_size), getattr(CL, f"MEM_{case.access.upper()}_ONLY")
        memory = create_image_or_skip(cl, content, (row_size // 4, ROW_COUNT), DEFAULT_FORMAT, flags)
    else:
        memory = cl.guarded(content := cl.data(item_count * ITEM_SIZE + MARGIN))
    values = cl.data(item_count * ITEM_SIZE).reshape(item_count, -1)
    value_buffer, mapping = cl.guarded(values.ravel()), cl.output(np.uint32, 3 * item_count)
    arguments = np.int32(index), np.int32(offset), memory, value_buffer, mapping
    cl.launch(program, "transfer", *arguments, global_size=ndrange.global_size, local_size=ndrange.local_size)

    groups = list(_iter_calling_groups(case, ndrange, mapping.read().reshape(-1, 3)))
    if not groups:
        cl.skip(f"needs {'two full sub-groups' if case.is_odd_only else 'a full sub-group'} in a work-group")
    content, value_size = content.copy(), case.width * case.scalar.size
    for group, start in groups:
        addresses, is_inside = _compute_addresses(case, group, start, offset, row_size)
        if case.access == "read":
            values[group.global_ids, :value_size] = content[addresses]
        else:
            content[addresses[is_inside]] = values[group.global_ids, :value_size][is_inside]
    cl.check_equal(value_buffer.read(), values.ravel(), f"the bytes of the values after {case.function}")
    cl.check_equal(memory.read().ravel(), content, f"the bytes of the memory after {case.function}")


def run_block_cases(cl, suffixes, spaces=("global", "image")):
    """`suffixes` has, for each suffix, the widths that the device has. The widths of a function share a subtest."""
    for space, access in product(spaces, ("read", "write")):
        subtests = {
            f"intel_sub_group_block_{access}{suffix} {space}": [BlockCase(access, suffix, n, space) for n in widths]
            for suffix, widths in suffixes.items()
        }
        if "" in suffixes:
            name = f"intel_sub_group_block_{access} {space}"
            subtests[f"{name} in odd sub-groups"] = [BlockCase(access, "", 2, space, is_odd_only=True)]
            if space == "image":  # Bounds are checked in units of uint.
                subtests[f"{name} beyond the edge"] = [BlockCase(access, "", 2, space, is_outside=True)]
        _run_subtests(cl, subtests)


def _run_subtests(cl, subtests):
    def check_requirements(name):
        case = subtests[name][0]
        cl.require(features="images" * (case.space == "image") + " int64" * (case.scalar is ULONG))
        require_local_memory(cl, (GROUP_SIZE * ITEM_SIZE + MARGIN) * (case.space == "local"))

    def build_program(names):
        cases = [case for name in names for case in subtests[name]]
        return cl.build(_generate_source(cases)), cases

    def check_subtest(name, build_result, _index):
        program, cases = build_result
        for case in subtests[name]:
            _check_case(cl, case, program, cases.index(case))

    run_batched(cl, subtests, build_program, check_subtest, require=check_requirements, split=split_into_cases)


def get_widths(cl, suffix):
    """Revision 1.1 of cl_intel_subgroups_short adds the width 16."""
    has_16 = suffix == "_uc"
    if suffix == "_us" and cl.info.version >= (3, 0):
        has_16 = cl.get_revision("cl_intel_subgroups_short") >= (1, 1, 0)
    return (1, 2, 4, 8, 16)[: 4 + has_16]
