"""Creates the kernel arguments of a [test] section."""

import numpy as np

from piglit_cl.core.errors import DriverError, Skip, TestError
from piglit_cl.formats.program.model import DataArgument, LaunchSection, ProgramFile, SamplerArgument
from piglit_cl.numeric.compare import POISON_BYTE, Expected
from piglit_cl.numeric.types import Array
from piglit_cl.opencl.arguments import LocalMemory
from piglit_cl.opencl.objects import Kernel
from piglit_cl.spec import CL
from piglit_cl.testing.api_fixture import ApiFixture
from piglit_cl.testing.comparison import Comparison
from piglit_cl.testing.images import Image, ImageFormat, SamplerState, create_image_or_skip, create_sampler

_POINTER_SIZE = np.dtype(np.uintp).itemsize


def expand_values(data: DataArgument, values: Array) -> Array:
    """Return the argument's memory: `values` repeated, with 3-component vectors padded."""
    count = data.length * data.width
    flat = np.tile(values, -(-count // len(values)))[:count]
    if data.width != 3:
        return flat
    padded = np.full(data.size, POISON_BYTE, np.uint8).view(values.dtype).reshape(-1, 4)
    padded[:, :3] = flat.reshape(-1, 3)
    return padded.ravel()


def _create_content(data: DataArgument, rng: np.random.Generator) -> Array:
    if data.values is None:
        return np.frombuffer(rng.bytes(data.size), data.scalar.dtype)
    return expand_values(data, data.values)


def _create_image(cl: ApiFixture, data: DataArgument, content: Array, flags: int) -> Image:
    assert data.image is not None
    image_format = ImageFormat(data.image.order, data.image.channel_type)
    return create_image_or_skip(cl, content.view(np.uint8), data.image.shape, image_format, flags)


def create_input(
    cl: ApiFixture, kernel: Kernel, index: int, argument: DataArgument | SamplerArgument, rng: np.random.Generator
) -> object:
    if isinstance(argument, SamplerArgument):
        return create_sampler(cl, SamplerState(argument.normalized, argument.addressing, argument.filtering))
    if argument.is_null:
        return _resolve_null(kernel, index, argument)
    if argument.kind == "value":
        return _create_content(argument, rng)
    if argument.image:
        return _create_image(cl, argument, _create_content(argument, rng), CL.MEM_READ_ONLY)
    if argument.size > cl.limits.max_mem_alloc_size:
        raise Skip(f"needs a buffer of {argument.size} bytes, more than the device allows")
    return cl.create_buffer(_create_content(argument, rng))


def _resolve_null(kernel: Kernel, index: int, argument: DataArgument) -> LocalMemory:
    """NULL is local memory of the stated size, or a null pointer if the parameter is a global one.

    Both have a NULL `arg_value`, and differ only in `arg_size`.
    """
    if argument.kind == "value":
        return LocalMemory(argument.size)
    local_memory = LocalMemory(max(argument.size, _POINTER_SIZE))
    try:
        kernel.set_argument(index, local_memory)
    except DriverError as error:
        if error.code != CL.INVALID_ARG_SIZE:
            raise
        return LocalMemory(_POINTER_SIZE)
    return local_memory


class ExpectedOutput:
    """An arg_out. Its initial content is its arg_in, or else values that fail the check."""

    def __init__(
        self, cl: ApiFixture, file: ProgramFile, section: LaunchSection, index: int, rng: np.random.Generator
    ) -> None:
        self._index = index
        self._data = data = section.outputs[index]
        assert data.values is not None
        self._expected = Expected(data.values, data.tolerance, data.either_sign, data.is_ignored)
        self._poison = self._expected.create_poison()
        if self._poison is None:
            raise TestError(f"{file.path}:{data.line}: any value is within the tolerance, so this checks nothing")
        if isinstance(initial := section.inputs.get(index), DataArgument):
            content, self._poison = _create_content(initial, rng), None
        else:
            content = expand_values(data, self._poison)
        self.memory = _create_image(cl, data, content, CL.MEM_WRITE_ONLY) if data.image else cl.guarded(content)

    def compare_values(self) -> Comparison:
        data = self._data
        actual = self.memory.read().ravel().view(data.scalar.dtype).reshape(-1, data.stride)[:, : data.width]
        label = f"argument {self._index}, {data.scalar.get_vector_name(data.width)}[{data.length}]"
        return Comparison(label, actual.ravel(), self._expected, self._poison, source=actual)
