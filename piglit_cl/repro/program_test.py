"""Renders steps that are one build, or one build and one launch, as a program test."""

import re
from collections.abc import Sequence
from typing import cast

import numpy as np

from piglit_cl.numeric.compare import Expected
from piglit_cl.numeric.types import Array, get_scalar_type
from piglit_cl.opencl.c_types import get_dtype
from piglit_cl.opencl.call_format import format_number
from piglit_cl.repro.c_data import find_period, has_exact_literals
from piglit_cl.repro.expressions import Address, Compound, Expression, Operation, Variable
from piglit_cl.repro.steps import Call, Capture, NoReproducerError, Step, Write, WrongValues
from piglit_cl.spec import CL
from piglit_cl.spec.image_layout import ImageFormat

_SUPPORTED_CALLS = re.compile(
    r"clCreate(Context|CommandQueue\w*|ProgramWithSource|Kernel|Buffer|Image|Sampler\w*)|clBuildProgram|clSetKernelArg|"
    r"clEnqueue(NDRangeKernel|ReadBuffer)|clFinish|clFlush|clWaitForEvents|clRelease\w+"
)
_NOT_ONE_LAUNCH = "the failure is not one build or one kernel launch"
_HEADER = re.compile(r"/\*!.*?!\*/", re.DOTALL)


def render_program_test(steps: Sequence[Step], is_interrupted: bool) -> str:
    """`is_interrupted` is true for a crash or hang. Raise NoReproducerError for any other failure."""
    calls = [step for step in steps if isinstance(step, Call)]
    by_name = {
        name: [call for call in calls if call.entry_point == name] for name in {each.entry_point for each in calls}
    }
    builds, launches = by_name.get("clBuildProgram", []), by_name.get("clEnqueueNDRangeKernel", [])
    if not all(map(_SUPPORTED_CALLS.fullmatch, by_name)) or len(builds) != 1 or len(launches) > 1:
        raise NoReproducerError(_NOT_ONE_LAUNCH)
    if any(isinstance(step, Capture) for step in steps):
        raise NoReproducerError("a program test cannot check what a kernel prints")
    (build,), reader = builds, _StepReader(steps)
    source, options = reader.get_source(build), build.arguments["options"] or b""
    if build.legal_codes or not isinstance(options, bytes) or re.search(rb"[#\\\n]|\*/", options):
        raise NoReproducerError(_NOT_ONE_LAUNCH)
    lines = ["[config]", *[f"build_options: {options.decode(errors='replace')}"] * bool(options)]
    if calls[-1] is build and (build.is_tested or is_interrupted):
        lines += [] if build.is_valid_use else ["expect_build_fail: true"]
    elif launches and all(call.is_valid_use for call in calls):
        kernel_name, arguments = reader.describe_arguments(launches[0])
        if not any(key == "arg_out" for argument in arguments for key, _ in argument):
            if not (is_interrupted or launches[0].is_tested):
                raise NoReproducerError("the check is not a comparison of a buffer with expected values")
            source = _add_unused_parameter(source, kernel_name)
            arguments.insert(0, [(key, "buffer int[1] 0") for key in ("arg_in", "arg_out")])
        lines += ["", "[test]", f"kernel_name: {kernel_name}", *_describe_ndrange(launches[0])]
        lines += [f"{key}: {index} {text}" for index, argument in enumerate(arguments) for key, text in argument]
    else:
        raise NoReproducerError(_NOT_ONE_LAUNCH)
    return "\n".join(["/*!", *lines, "!*/", "", source.strip("\n"), ""])


def _add_unused_parameter(source: str, kernel_name: str) -> str:
    """A program test needs an output, and the expected values of a launch that never ended are unknown."""
    definition = rf"(\bvoid\s+{kernel_name}\s*\()\s*(?:void\s*(?=\)))?(\)?)"
    source, count = re.subn(definition, lambda match: f"{match[1]}global int *unused_output{match[2] or ', '}", source)
    if count != 1 or len(re.findall(rf"\b{kernel_name}\s*\(", source)) > 1:
        raise NoReproducerError("the launch did not end, so its expected values are unknown")
    return source


def _get_numbers(value: Expression) -> list[int]:
    numbers = [item for item in value.items if isinstance(item, int)] if isinstance(value, Compound) else []
    if not numbers or not isinstance(value, Compound) or len(numbers) != len(value.items):
        raise NoReproducerError("an argument has no form in a program test")
    return numbers


def _describe_ndrange(launch: Call) -> list[str]:
    lines = [f"dimensions: {launch.arguments['work_dim']!r}"]
    parameters = {
        "global_size": "global_work_size",
        "local_size": "local_work_size",
        "global_offset": "global_work_offset",
    }
    for key, parameter in parameters.items():
        if (value := launch.arguments[parameter]) != 0:
            lines.append(f"{key}: {' '.join(map(str, [*_get_numbers(value), 0, 0][:3]))}")
        elif key == "local_size":
            lines.append(f"{key}: NULL")
    return lines


def _format_values(values: Array, expected: Expected | None = None, may_repeat: bool = True) -> str:
    """`expected` is the rule whose values these are."""
    words = list(map(repr, values.tolist()))
    either_sign, is_ignored = (expected.either_sign, expected.is_ignored) if expected else (None, None)
    for index in np.flatnonzero(values == 0).tolist() if values.dtype.kind == "f" else ():
        words[index] = "0" if either_sign is not None and either_sign[index] else f"{values[index]:+}"
    for index in () if is_ignored is None else np.flatnonzero(is_ignored).tolist():
        words[index] = "any"
    if may_repeat and (period := find_period(values)) and words[period:] == words[:-period]:
        return " ".join(["repeat", *words[:period]])
    return " \\\n    ".join(" ".join(words[start : start + 16]) for start in range(0, len(words), 16))


class _StepReader:
    def __init__(self, steps: Sequence[Step]) -> None:
        self._calls = [step for step in steps if isinstance(step, Call)]
        self._creations: dict[Expression | None, Call] = {call.result_variable: call for call in self._calls}
        writes = [step for step in steps if isinstance(step, Write)]
        self._contents = {write.address.base: write.data or b"" for write in writes}
        if any(write.pointers or not write.is_initial for write in writes):
            raise NoReproducerError(_NOT_ONE_LAUNCH)
        self._assertion = next((step.whole for step in steps if isinstance(step, WrongValues)), None)

    def get_source(self, build: Call) -> str:
        creation = self._creations.get(build.arguments["program"])
        strings = creation.arguments.get("strings") if creation else None
        if not (isinstance(strings, Compound) and len(strings.items) == 1 and isinstance(strings.items[0], bytes)):
            raise NoReproducerError(_NOT_ONE_LAUNCH)
        return _HEADER.sub("", strings.items[0].decode(errors="replace"))

    def describe_arguments(self, launch: Call) -> tuple[str, list[list[tuple[str, str]]]]:
        """Return the kernel's name, and for each argument its keys and their values after the index."""
        kernel = launch.arguments["kernel"]
        name = self._creations[kernel].arguments["kernel_name"]
        settings = {
            call.arguments["arg_index"]: call
            for call in self._calls[: self._calls.index(launch)]
            if call.entry_point == "clSetKernelArg" and call.arguments["kernel"] == kernel
        }
        values = [call.arguments["arg_value"] for call in settings.values()]
        objects = [value for value in values if isinstance(value, Operation)]
        if (
            not isinstance(name, bytes)
            or set(settings) != set(range(len(settings)))
            or len(set(objects)) < len(objects)
        ):
            raise NoReproducerError("an argument has no form in a program test")
        return name.decode(), [self._describe_argument(settings[index]) for index in range(len(settings))]

    def _describe_argument(self, call: Call) -> list[tuple[str, str]]:
        size, value = call.arguments["arg_size"], call.arguments["arg_value"]
        if value == 0:
            return [("arg_in", f"buffer uchar[{size!r}] NULL")]
        if isinstance(value, Compound):
            return [("arg_in", f"{value.c_type.removeprefix('cl_')} {_get_numbers(value)[0]}")]
        if isinstance(value, Address) and size in (16, 32, 64, 128) and isinstance(size, int):
            words = self._get_content(value, size).view(np.uint64)
            return [("arg_in", f"ulong{len(words)} {_format_values(words, may_repeat=False)}")]
        creation = self._creations.get(value.operands[0]) if isinstance(value, Operation) else None
        if creation and creation.entry_point == "clCreateBuffer":
            return self._describe_buffer(creation)
        if creation and creation.entry_point == "clCreateImage":
            return [("arg_in", self._describe_image(creation))]
        if creation and creation.entry_point.startswith("clCreateSampler"):
            return [("arg_in", _describe_sampler(creation))]
        raise NoReproducerError("an argument has no form in a program test")

    def _get_content(self, pointer: Expression, size: int) -> Array:
        if not isinstance(pointer, Address):
            return np.zeros(size, np.uint8)
        assert isinstance(pointer.offset, int)
        data = self._contents.get(pointer.base, b"")[pointer.offset :][:size]
        return np.frombuffer(data.ljust(size, b"\0"), np.uint8)

    def _describe_buffer(self, creation: Call) -> list[tuple[str, str]]:
        size, pointer = creation.arguments["size"], creation.arguments["host_ptr"]
        assert isinstance(size, int)
        expected = self._find_expected_values(creation.result_variable, size)
        dtype = get_dtype(pointer.base.c_type) if isinstance(pointer, Address) else np.dtype(np.uint8)
        dtype = expected.values.dtype if expected else dtype if size % dtype.itemsize == 0 else np.dtype(np.uint8)
        values = self._get_content(pointer, size).view(dtype)
        if not (expected or has_exact_literals(values)):
            values = values.view(f"u{dtype.itemsize}")
        prefix = f"buffer {get_scalar_type(values.dtype)}[{len(values)}]"
        lines = [("arg_in", f"{prefix} {_format_values(values)}")]
        if expected:
            text = _format_values(expected.values, expected)
            amount = expected.tolerance.amount if dtype.kind == "f" else int(expected.tolerance.amount)
            tolerance = f" tolerance {amount!r}{' ulp' * expected.tolerance.in_ulp}" * bool(amount)
            lines.append(("arg_out", f"{prefix} {text}{tolerance}"))
        return lines

    def _find_expected_values(self, buffer: Variable | None, size: int) -> Expected | None:
        """Return the expected value of each element, if the failed comparison is of what was read from `buffer`."""
        if not (assertion := self._assertion):
            return None
        item_size = assertion.expected.values.itemsize
        for call in reversed(self._calls):
            target = call.arguments.get("ptr")
            if (
                isinstance(target, Address)
                and target.base == assertion.address.base
                and call.arguments["buffer"] == buffer
            ):
                offset = (
                    cast(int, call.arguments["offset"]) + cast(int, assertion.address.offset) - cast(int, target.offset)
                )
                indices = offset // item_size + np.arange(assertion.count)
                if not (offset % item_size or size % item_size) and 0 <= indices[0] <= indices[-1] < size // item_size:
                    return assertion.expected.scatter_values(indices, size // item_size)
        return None

    def _describe_image(self, creation: Call) -> str:
        order, channel_type = (
            format_number("cl_channel_type", code)[3:] for code in _get_numbers(creation.arguments["image_format"])
        )
        description = creation.arguments["image_desc"]
        if not isinstance(description, Compound) or description.items[0] not in (
            CL.MEM_OBJECT_IMAGE2D,
            CL.MEM_OBJECT_IMAGE3D,
        ):
            raise NoReproducerError("a program test has only 2D and 3D images")
        image_type, width, height, depth, _, row_pitch, slice_pitch = _get_numbers(description)[:7]
        is_3d, pixel_size = image_type == CL.MEM_OBJECT_IMAGE3D, ImageFormat(order, channel_type).element_size
        row_pitch = row_pitch or width * pixel_size
        slice_pitch, depth = slice_pitch or row_pitch * height, depth if is_3d else 1
        data = self._get_content(creation.arguments["host_ptr"], slice_pitch * depth)
        pixels = np.ndarray((depth, height, width * pixel_size), np.uint8, data, strides=(slice_pitch, row_pitch, 1))
        sizes = f"image_width {width} image_height {height}" + f" image_depth {depth}" * is_3d
        return (
            f"image {get_scalar_type(data.dtype).get_vector_name(pixel_size)} {_format_values(pixels.ravel())} \\\n    "
            f"image_type {'3d' if is_3d else '2d'} {sizes} "
            f"image_channel_order {order} image_channel_data_type {channel_type}"
        )


def _describe_sampler(creation: Call) -> str:
    if "sampler_properties" in creation.arguments:
        numbers = _get_numbers(creation.arguments["sampler_properties"])
        properties = dict(zip(numbers[::2], numbers[1::2]))
        keys = (CL.SAMPLER_NORMALIZED_COORDS, CL.SAMPLER_ADDRESSING_MODE, CL.SAMPLER_FILTER_MODE)
        codes = [properties.get(key, default) for key, default in zip(keys, (1, CL.ADDRESS_CLAMP, CL.FILTER_NEAREST))]
    else:
        codes = _get_numbers(Compound("", tuple(creation.arguments.values())[1:4]))
    addressing, filtering = (format_number("cl_filter_mode", code).split("_", 2)[-1] for code in codes[1:])
    return f"sampler normalized_coords {codes[0]} addressing_mode {addressing} filter_mode {filtering}"
