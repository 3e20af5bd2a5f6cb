"""Reading, writing and copying rectangular regions of buffers."""

from functools import partial

import numpy as np

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.rectangles import RectangleLayout

from ._buffers import (
    BUFFER_KINDS,
    HOST_ACCESS,
    KERNEL_ACCESS,
    ModeledBuffer,
    add_host_access_rules,
    add_invalid_value_case,
    create_sub_buffer,
    get_base_alignment,
    get_flag_requirements,
    parse_mem_flags,
)

#: Large enough for every layout here, with several unused slices.
BUFFER_SIZE = 4000
REGION = WIDTH, HEIGHT, DEPTH = 7, 5, 3
SOURCE, TARGET = RectangleLayout((3, 2, 1), 13, 13 * 9), RectangleLayout((5, 1, 2), 19, 19 * 8)
SHAPES = {
    "one byte": ((1, 1, 1), SOURCE, TARGET),
    "one row": ((WIDTH, 1, 1), SOURCE, TARGET),
    "one column": ((1, HEIGHT, DEPTH), SOURCE, TARGET),
    "a 2D region": ((WIDTH, HEIGHT, 1), RectangleLayout((3, 2, 0), 13), RectangleLayout((5, 1, 0), 19)),
    "a region of whole words": (
        (32, 4, 2),
        RectangleLayout((16, 1, 1), 64, 384),
        RectangleLayout((32, 2, 3), 128, 768),
    ),
    "packed memory": (REGION, RectangleLayout(), RectangleLayout()),
    "a packed source": (REGION, RectangleLayout((0, 0, 2)), TARGET),
    "a packed target": (REGION, SOURCE, RectangleLayout((0, 0, 2))),
    "the smallest pitches": (
        REGION,
        RectangleLayout((0, 0, 1), WIDTH, WIDTH * HEIGHT),
        RectangleLayout((0, 0, 2), WIDTH, WIDTH * HEIGHT),
    ),
    "default row pitches": (REGION, RectangleLayout((0, 2, 1), 0, WIDTH * 9), RectangleLayout((0, 1, 2), 0, WIDTH * 8)),
    "default slice pitches": (REGION, RectangleLayout((3, 0, 1), 13), RectangleLayout((5, 0, 2), 19)),
}
#: For each entry point, the prefixes of the source's and the target's parameters.
PARAMETER_PREFIXES = {
    "clEnqueueReadBufferRect": ("buffer", "host"),
    "clEnqueueWriteBufferRect": ("host", "buffer"),
    "clEnqueueCopyBufferRect": ("src", "dst"),
}
MEMORY_PARAMETERS = {"host": "ptr", "buffer": "buffer", "src": "src_buffer", "dst": "dst_buffer"}


class HostMemory:
    """A host array with the interface of ModeledBuffer."""

    def __init__(self, cl):
        self._cl = cl
        self.handle = cl.data(BUFFER_SIZE)
        self.model = self.handle.copy()

    def check_content(self, description):
        self._cl.check_equal(self.handle, self.model, description)


def create_memory(cl, prefix, **options):
    return HostMemory(cl) if prefix == "host" else ModeledBuffer(cl, **{"size": BUFFER_SIZE} | options)


def make_rect_arguments(name, memories, region, layouts):
    """Return the region, memory and layout arguments of the entry point `name`."""
    args = {"region": region}
    for prefix, handle, layout in zip(PARAMETER_PREFIXES[name], memories, layouts):
        args |= {MEMORY_PARAMETERS[prefix]: handle} | layout.make_arguments(prefix)
    return args


def make_valid_call(name, **blocking):
    def make_arguments(cl):
        handles = [create_memory(cl, prefix).handle for prefix in PARAMETER_PREFIXES[name]]
        return {"command_queue": cl.queue} | blocking | make_rect_arguments(name, handles, REGION, (SOURCE, TARGET))

    return call(name)(make_arguments)


read = make_valid_call("clEnqueueReadBufferRect", blocking_read=True)
write = make_valid_call("clEnqueueWriteBufferRect", blocking_write=True)
copy = make_valid_call("clEnqueueCopyBufferRect")


def is_transferred(valid, cl, args):
    source, target = (
        args["ptr"] if prefix == "host" else cl.read(args[MEMORY_PARAMETERS[prefix]], queue=cl.create_queue())
        for prefix in PARAMETER_PREFIXES[valid.name]
    )
    return np.array_equal(source[SOURCE.compute_byte_offsets(REGION)], target[TARGET.compute_byte_offsets(REGION)])


def check_transfer(cl, valid, source, target, region=REGION, layouts=(SOURCE, TARGET)):
    changes = make_rect_arguments(valid.name, (source.handle, target.handle), region, layouts)
    cl.call_checked(valid.name, **valid.make_arguments(cl, changes))
    target.model[layouts[1].compute_byte_offsets(region)] = source.model[layouts[0].compute_byte_offsets(region)]
    target.check_content("the target")
    source.check_content("the source")


def check_shape(valid, cl, shape=(REGION, SOURCE, TARGET), **options):
    source, target = (create_memory(cl, prefix, **options) for prefix in PARAMETER_PREFIXES[valid.name])
    check_transfer(cl, valid, source, target, shape[0], shape[1:])


def compute_extent(layout):
    return int(layout.compute_byte_offsets(REGION).max()) + 1


def check_last_byte(valid, cl):
    """No padding need follow the last row."""
    prefixes = zip(PARAMETER_PREFIXES[valid.name], (SOURCE, TARGET))
    check_transfer(cl, valid, *(create_memory(cl, prefix, size=compute_extent(layout)) for prefix, layout in prefixes))


def add_layout_rules(test, valid, prefix, layout):
    def add_pitch_case(name, row_pitch, slice_pitch, requirements=None):
        pitches = RectangleLayout((0, 0, 0), row_pitch, slice_pitch).make_arguments(prefix)
        add_invalid_value_case(test, valid, name, requirements, **pitches)

    # Copies before 1.2, and reads and writes before 3.1, must reject only a slice pitch with both errors.
    strict_requirements = {"version": "1.2" if valid is copy else "3.1"}
    add_pitch_case(f"a short {prefix}_row_pitch", WIDTH - 1, 0)
    add_pitch_case(f"a short {prefix}_slice_pitch of whole rows", 13, 13 * (HEIGHT - 1), strict_requirements)
    add_pitch_case(f"a long {prefix}_slice_pitch of broken rows", 13, 13 * HEIGHT + 1, strict_requirements)
    add_pitch_case(f"a short {prefix}_slice_pitch of broken rows", 13, 13 * HEIGHT - 1)
    add_invalid_value_case(test, valid, f"NULL {prefix}_origin", {"version": "3.0"}, **{f"{prefix}_origin": None})
    if prefix == "host":
        test.refuses(valid, CL.INVALID_VALUE, "NULL ptr", ptr=None)
        return
    name = MEMORY_PARAMETERS[prefix]

    def with_short_buffer(kind):
        return valid.with_arguments(
            **{name: lambda cl, args: ModeledBuffer(cl, kind, compute_extent(layout) - 1).handle}
        )

    test.refuses(with_short_buffer("a buffer"), CL.INVALID_VALUE, f"one byte past the end of {name}")
    add_invalid_value_case(test, with_short_buffer("a sub-buffer"), f"one byte past the end of a sub-buffer as {name}")


def create_rect_test(valid, command_type, permitted_flags):
    test, prefixes = ApiTest(valid.name), PARAMETER_PREFIXES[valid.name]
    buffers = [MEMORY_PARAMETERS[prefix] for prefix in prefixes if prefix != "host"]
    rules.command(test, valid, command_type, has_taken_effect=partial(is_transferred, valid), foreign=buffers)
    for kind in BUFFER_KINDS:
        test.add(f"moves a 3D region of {kind}", partial(check_shape, valid, kind=kind))
    for name, shape in SHAPES.items():
        test.add(f"handles {name}", partial(check_shape, valid, shape=shape))
    for name in (*KERNEL_ACCESS[1:], *permitted_flags):
        test.add(
            f"works with {name}",
            partial(check_shape, valid, flags=parse_mem_flags(name)),
            **get_flag_requirements(name),
        )
    test.add("reaches the last byte", partial(check_last_byte, valid))
    for prefix, layout in zip(prefixes, (SOURCE, TARGET)):
        add_layout_rules(test, valid, prefix, layout)
    add_invalid_value_case(test, valid, "NULL region", {"version": "3.0"}, region=None)
    for axis in range(3):
        empty = (*REGION[:axis], 0, *REGION[axis + 1 :])
        add_invalid_value_case(test, valid, f"0 in region[{axis}]", region=empty)
    return test


reading = create_rect_test(read, CL.COMMAND_READ_BUFFER_RECT, ["HOST_READ_ONLY"])
writing = create_rect_test(write, CL.COMMAND_WRITE_BUFFER_RECT, ["HOST_WRITE_ONLY"])
copying = create_rect_test(copy, CL.COMMAND_COPY_BUFFER_RECT, HOST_ACCESS)
add_host_access_rules(reading, read, "HOST_WRITE_ONLY")
add_host_access_rules(writing, write, "HOST_READ_ONLY")


@reading.case("updates host_ptr in place")
def check_read_into_host_ptr(cl):
    buffer, offsets = ModeledBuffer(cl, "a buffer on host_ptr", BUFFER_SIZE), SOURCE.compute_byte_offsets(REGION)
    buffer.overwrite_in_kernel()
    cl.clFinish(cl.queue)
    rect_args = make_rect_arguments(read.name, (buffer.handle, buffer.host), REGION, (SOURCE, SOURCE))
    cl.call_checked(read.name, **read.make_arguments(cl, rect_args))
    cl.check_equal(buffer.host[offsets], buffer.model[offsets], "the region of host_ptr")


@writing.case("publishes host_ptr in place")
def check_write_from_host_ptr(cl):
    buffer, offsets = ModeledBuffer(cl, "a buffer on host_ptr", BUFFER_SIZE), TARGET.compute_byte_offsets(REGION)
    buffer.check_in_kernel()
    buffer.host[offsets] = buffer.model[offsets] = cl.data(offsets.size)
    rect_args = make_rect_arguments(write.name, (buffer.host, buffer.handle), REGION, (TARGET, TARGET))
    cl.call_checked(write.name, **write.make_arguments(cl, rect_args))
    buffer.check_in_kernel()


# Copies within one buffer, whose rows and slices are large enough for two adjacent regions.
def make_shifted_layout(x, y, z):
    return RectangleLayout((1 + x, 1 + y, 1 + z), 16, 16 * 12)


def check_copy_within_buffer(kind, shift, cl):
    for layouts in (
        (make_shifted_layout(0, 0, 0), make_shifted_layout(*shift)),
        (make_shifted_layout(*shift), make_shifted_layout(0, 0, 0)),
    ):
        buffer = ModeledBuffer(cl, kind, BUFFER_SIZE)
        check_transfer(cl, copy, buffer, buffer, REGION, layouts)


def make_same_buffer_call(kind, *layouts):
    def make_arguments(cl):
        return {"command_queue": cl.queue} | make_rect_arguments(
            copy.name, [ModeledBuffer(cl, kind, BUFFER_SIZE).handle] * 2, REGION, layouts
        )

    return call(copy.name)(make_arguments)


for name, shift in (("columns", (WIDTH, 0, 0)), ("rows", (0, HEIGHT, 0)), ("slices", (0, 0, DEPTH))):
    copying.add(f"copies between adjacent {name}", partial(check_copy_within_buffer, "a buffer", shift))
copying.add("copies within a sub-buffer", partial(check_copy_within_buffer, "a sub-buffer", (0, 0, DEPTH)))
for kind in ("a buffer", "a sub-buffer"):
    first_layout, last_layout = make_shifted_layout(0, 0, 0), make_shifted_layout(WIDTH - 1, HEIGHT - 1, DEPTH - 1)
    for name, layouts in (
        ("the same region", (first_layout, first_layout)),
        ("the source's last byte", (first_layout, last_layout)),
        ("the source's first byte", (last_layout, first_layout)),
    ):
        copying.refuses(make_same_buffer_call(kind, *layouts), CL.MEM_COPY_OVERLAP, f"{name} of {kind}")

# Before 3.1, a driver must reject only a difference in both pitches. The regions do not overlap.
for name, row_pitch, slice_pitch, version in (
    ("row pitches", 12, 16 * 12, "3.1"),
    ("slice pitches", 16, 16 * 13, "3.1"),
    ("row and slice pitches", 12, 12 * 13, "1.1"),
):
    unequal = make_same_buffer_call(
        "a buffer", make_shifted_layout(0, 0, 0), RectangleLayout((0, 0, 10), row_pitch, slice_pitch)
    )
    add_invalid_value_case(copying, unequal, f"unequal {name} in one buffer", {"version": version})


def make_sub_buffer_arguments(cl, parent, origins, size, layouts):
    handles = [create_sub_buffer(cl, parent, origin, size) for origin in origins]
    return {"command_queue": cl.queue} | make_rect_arguments(copy.name, handles, REGION, layouts)


def get_aligned_size(cl):
    return BUFFER_SIZE + -BUFFER_SIZE % get_base_alignment(cl)


@copying.case("copies between sub-buffers of one parent")
def check_copy_between_sub_buffers(cl):
    size = get_aligned_size(cl)
    parent = ModeledBuffer(cl, size=3 * size)
    cl.call_checked(copy.name, **make_sub_buffer_arguments(cl, parent.handle, (size, 2 * size), size, (SOURCE, SOURCE)))
    parent.model[2 * size + SOURCE.compute_byte_offsets(REGION)] = parent.model[
        size + SOURCE.compute_byte_offsets(REGION)
    ]
    parent.check_content()


@copying.case("CL_MEM_COPY_OVERLAP for overlapping sub-buffers")
def check_overlapping_sub_buffers(cl):
    """The origins are four slices apart, but address the same bytes of the parent."""
    pitch = get_aligned_size(cl)
    layouts = RectangleLayout((1, 1, 4), 8, pitch), RectangleLayout((1, 1, 0), 8, pitch)
    args = make_sub_buffer_arguments(cl, cl.buffer(12 * pitch), (0, 4 * pitch), 8 * pitch, layouts)
    cl.expect(CL.MEM_COPY_OVERLAP, copy.name, **args)
