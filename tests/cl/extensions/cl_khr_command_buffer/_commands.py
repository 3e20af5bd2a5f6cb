"""One example of each recordable command, on memory of SIZE bytes, with its host model."""

from dataclasses import dataclass

import numpy as np
from piglit_cl.api.bundled_tests.api._image import create_test_image
from piglit_cl.api.bundled_tests.api._svm import allocate_svm, read_svm

from piglit_cl.testing.images.image_types import IMAGE_2D
from piglit_cl.testing.rectangles import RectangleLayout

from ._command_buffers import EXTENSION, LAUNCH, SOURCE, WORD_COUNT

SIZE = 4 * WORD_COUNT
IMAGE_SIZE, PIXEL_SIZE = (8, 8, 1), 4
PATTERN = (17, 250, 3, 129)


class BufferMemory:
    def __init__(self, cl):
        self.cl, self.handle = cl, cl.buffer(SIZE)

    def write(self, data):
        self.cl.clEnqueueWriteBuffer(self.cl.queue, self.handle, True, 0, SIZE, data)

    def read(self):
        return self.cl.read(self.handle)

    def record_copy_to(self, command_buffer, target, *wait_for):
        return command_buffer.record_copy(self.handle, target.handle, SIZE, *wait_for)


class ImageMemory:
    def __init__(self, cl):
        self.handle = create_test_image(cl, IMAGE_2D, size=IMAGE_SIZE)

    def write(self, data):
        self.handle.write_box((0, 0, 0), IMAGE_SIZE, data)

    def read(self):
        return self.handle.read().ravel()

    def record_copy_to(self, command_buffer, target, *wait_for):
        box = {"src_origin": [0, 0, 0], "dst_origin": [0, 0, 0], "region": IMAGE_SIZE}
        return command_buffer.record(
            "clCommandCopyImageKHR", *wait_for, src_image=self.handle, dst_image=target.handle, **box
        )


class SvmMemory:
    def __init__(self, cl):
        cl.require_revision(EXTENSION, "0.9.4")
        self.cl, self.handle = cl, allocate_svm(cl, SIZE)

    def write(self, data):
        self.cl.clEnqueueSVMMemcpy(self.cl.queue, True, self.handle, data, SIZE)

    def read(self):
        return read_svm(self.cl, self.handle, SIZE)

    def record_copy_to(self, command_buffer, target, *wait_for):
        return command_buffer.record(
            "clCommandSVMMemcpyKHR", *wait_for, dst_ptr=target.handle, src_ptr=self.handle, size=SIZE
        )


@dataclass
class Command:
    name: str
    source_class: type
    target_class: type
    #: Takes `cl` and the source and target handles.
    make_arguments: object
    #: The bytes that the command reads, or None for a fill, and those that it writes.
    source_offsets: object
    target_offsets: object

    def compute_result(self, source, target):
        result = target.copy()
        is_fill = self.source_offsets is None
        result[self.target_offsets] = (
            np.resize(PATTERN, len(self.target_offsets)) if is_fill else source[self.source_offsets]
        )
        return result


def _make_sizes(**arguments):
    """Return arrays, which a test can overwrite after the call."""
    return {name: np.array(values, np.uintp) for name, values in arguments.items()}


def _get_box_offsets(origin):
    layout = RectangleLayout((PIXEL_SIZE * origin[0], *origin[1:]), PIXEL_SIZE * IMAGE_SIZE[0], SIZE)
    return layout.compute_byte_offsets((PIXEL_SIZE * _BOX[0], *_BOX[1:]))


def _make_pattern(dtype=np.uint8):
    return np.array(PATTERN, dtype)


_BOX, _SOURCE_ORIGIN, _TARGET_ORIGIN = (4, 3, 1), (1, 2, 0), (3, 4, 0)
_SOURCE_BOX, _TARGET_BOX = _get_box_offsets(_SOURCE_ORIGIN), _get_box_offsets(_TARGET_ORIGIN)
_SOURCE_RANGE, _TARGET_RANGE = np.arange(20, 68), np.arange(100, 148)
_REGION, _SOURCE_LAYOUT, _TARGET_LAYOUT = (
    (5, 3, 2),
    RectangleLayout((1, 2, 1), 9, 54),
    RectangleLayout((3, 1, 2), 11, 55),
)


def _make_rect_arguments(cl, source, target):
    layouts = _SOURCE_LAYOUT.make_arguments("src") | _TARGET_LAYOUT.make_arguments("dst")
    arrays = _make_sizes(src_origin=_SOURCE_LAYOUT.origin, dst_origin=_TARGET_LAYOUT.origin, region=_REGION)
    return {"src_buffer": source, "dst_buffer": target} | layouts | arrays


def _make_launch_arguments(cl, source, target):
    sizes = _make_sizes(global_work_offset=[25], global_work_size=[12], local_work_size=[1])
    return {"kernel": cl.kernel(SOURCE, "copy_words", source, target), "work_dim": 1} | sizes


COMMANDS = [
    Command(
        "clCommandCopyBufferKHR",
        BufferMemory,
        BufferMemory,
        lambda cl, source, target: {
            "src_buffer": source,
            "dst_buffer": target,
            "src_offset": 20,
            "dst_offset": 100,
            "size": 48,
        },
        _SOURCE_RANGE,
        _TARGET_RANGE,
    ),
    Command(
        "clCommandCopyBufferRectKHR",
        BufferMemory,
        BufferMemory,
        _make_rect_arguments,
        _SOURCE_LAYOUT.compute_byte_offsets(_REGION),
        _TARGET_LAYOUT.compute_byte_offsets(_REGION),
    ),
    Command(
        "clCommandFillBufferKHR",
        BufferMemory,
        BufferMemory,
        lambda cl, source, target: {
            "buffer": target,
            "pattern": _make_pattern(),
            "pattern_size": 4,
            "offset": 100,
            "size": 48,
        },
        None,
        _TARGET_RANGE,
    ),
    Command(
        "clCommandCopyBufferToImageKHR",
        BufferMemory,
        ImageMemory,
        lambda cl, source, target: (
            {"src_buffer": source, "dst_image": target, "src_offset": 20}
            | _make_sizes(dst_origin=_TARGET_ORIGIN, region=_BOX)
        ),
        _SOURCE_RANGE,
        _TARGET_BOX,
    ),
    Command(
        "clCommandCopyImageToBufferKHR",
        ImageMemory,
        BufferMemory,
        lambda cl, source, target: (
            {"src_image": source, "dst_buffer": target, "dst_offset": 100}
            | _make_sizes(src_origin=_SOURCE_ORIGIN, region=_BOX)
        ),
        _SOURCE_BOX,
        _TARGET_RANGE,
    ),
    Command(
        "clCommandCopyImageKHR",
        ImageMemory,
        ImageMemory,
        lambda cl, source, target: (
            {"src_image": source, "dst_image": target}
            | _make_sizes(src_origin=_SOURCE_ORIGIN, dst_origin=_TARGET_ORIGIN, region=_BOX)
        ),
        _SOURCE_BOX,
        _TARGET_BOX,
    ),
    Command(
        "clCommandFillImageKHR",
        ImageMemory,
        ImageMemory,
        lambda cl, source, target: (
            {"image": target, "fill_color": _make_pattern(np.uint32)} | _make_sizes(origin=_TARGET_ORIGIN, region=_BOX)
        ),
        None,
        _TARGET_BOX,
    ),
    Command(
        "clCommandSVMMemcpyKHR",
        SvmMemory,
        SvmMemory,
        lambda cl, source, target: {"src_ptr": source + 20, "dst_ptr": target + 100, "size": 48},
        _SOURCE_RANGE,
        _TARGET_RANGE,
    ),
    Command(
        "clCommandSVMMemFillKHR",
        SvmMemory,
        SvmMemory,
        lambda cl, source, target: {"svm_ptr": target + 100, "pattern": _make_pattern(), "pattern_size": 4, "size": 48},
        None,
        _TARGET_RANGE,
    ),
    Command(LAUNCH, BufferMemory, BufferMemory, _make_launch_arguments, _TARGET_RANGE, _TARGET_RANGE),
]
