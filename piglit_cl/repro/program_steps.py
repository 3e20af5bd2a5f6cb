"""Converts a program test, as a sweep or the fuzzer stores it with a failure, to steps."""

import itertools
import re
from pathlib import Path

import numpy as np

from piglit_cl.formats.program.launch_arguments import expand_values
from piglit_cl.formats.program.model import DataArgument, LaunchSection, SamplerArgument
from piglit_cl.formats.program.parse import parse_text
from piglit_cl.numeric.compare import Expected
from piglit_cl.numeric.types import get_bits
from piglit_cl.opencl.raw import get_entry_point
from piglit_cl.repro.expressions import CONTEXT, DEVICE, QUEUE, Address, Compound, Expression, Operation, Variable
from piglit_cl.repro.steps import ArrayAssertion, Assertion, Call, NoReproducerError, Step, Write, create_session_calls
from piglit_cl.repro.symbols import get_c_type
from piglit_cl.spec import CL


def convert_program_test(text: str, language_option: str) -> list[Step]:
    """`language_option` is the -cl-std to use if the test's options have none."""
    file = parse_text(text, Path("reproducer.cl"))
    options = file.options if "-cl-std" in file.options else f"{file.options} {language_option}".strip()
    source = re.sub(rb"/\*!.*?!\*/", b"", file.program, flags=re.DOTALL).strip() + b"\n"
    builder = _StepBuilder()
    program = builder.add_call("clCreateProgramWithSource", "program", CONTEXT, 1, Compound("char*", (source,)), 0, 1)
    builder.add_call("clBuildProgram", "", program, 1, Compound("cl_device_id", (DEVICE,)), options.encode(), 0, 0)
    builder.assert_success()
    for launch in file.launches:
        builder.add_launch(program, launch)
    return builder.steps


class _StepBuilder:
    def __init__(self) -> None:
        self.steps = create_session_calls()
        self._indices = itertools.count()

    def add_call(self, entry_point: str, result_name: str, *arguments: Expression) -> Variable:
        entry = get_entry_point(entry_point)
        result = Variable(next(self._indices), result_name, entry.returns)
        self.steps.append(
            Call(
                entry_point,
                dict(zip(entry.parameters, arguments, strict=True)),
                result if result_name else None,
                code=0,
            )
        )
        return result

    def assert_success(self) -> None:
        call = self.steps[-1]
        assert isinstance(call, Call)
        call.code_variable, call.is_tested = Variable(next(self._indices), "code", "cl_int"), True
        self.steps.append(Assertion(Operation("==", (call.code_variable, 0)), call.code_variable))

    def add_launch(self, program: Variable, launch: LaunchSection) -> None:
        kernel = self.add_call("clCreateKernel", "kernel", program, launch.kernel.encode(), 1)
        buffers = {
            index: self._add_argument(kernel, index, argument, index not in launch.inputs)
            for index, argument in sorted((launch.outputs | launch.inputs).items())
        }
        sizes = (
            Compound("size_t", each) if each else 0 for each in (launch.offset, launch.global_size, launch.local_size)
        )
        self.add_call("clEnqueueNDRangeKernel", "", QUEUE, kernel, len(launch.global_size), *sizes, 0, 0, 0)
        self.assert_success()
        for index, output in launch.outputs.items():
            assert output.values is not None
            if (
                output.is_ignored is not None
                or output.tolerance.amount
                or output.width == 3
                or (output.scalar.is_float and not np.all(np.abs(output.values) > 0))
            ):
                raise NoReproducerError("the stored program test does not compare bit patterns")
            result = Address(
                Variable(next(self._indices), "result", get_c_type(output.scalar.dtype), output.length * output.width)
            )
            self.add_call("clEnqueueReadBuffer", "", QUEUE, buffers[index], 1, 0, output.size, result, 0, 0, 0)
            self.steps.append(
                ArrayAssertion(result, output.length * output.width, Expected(output.values, output.tolerance))
            )

    def _add_argument(
        self, kernel: Variable, index: int, argument: DataArgument | SamplerArgument, is_output: bool
    ) -> Expression:
        """Return the buffer, or 0. An output starts as the complement of its expected values."""
        if isinstance(argument, SamplerArgument) or argument.image or argument.random:
            raise NoReproducerError("the stored program test has an image, a sampler or random input")
        pointer: Expression = 0
        if argument.values is not None:
            content = expand_values(argument, argument.values)
            content = (~get_bits(content)).view(content.dtype) if is_output else content
            name = "output" if is_output else "input"
            pointer = Address(Variable(next(self._indices), name, get_c_type(content.dtype), len(content)))
            self.steps.append(Write(pointer, content.tobytes(), is_initial=True))
        if argument.kind == "value" or argument.is_null:
            self.add_call("clSetKernelArg", "", kernel, index, argument.size, pointer)
            return 0
        buffer = self.add_call("clCreateBuffer", "buffer", CONTEXT, CL.MEM_COPY_HOST_PTR, argument.size, pointer, 1)
        self.add_call("clSetKernelArg", "", kernel, index, 8, Operation("&", (buffer,)))
        return buffer
