"""A program as source, arguments and expected output, and its launch on a device."""

import math
from dataclasses import dataclass

import numpy as np

from piglit_cl.core.device import format_version
from piglit_cl.fuzz.evaluator import create_argument_values
from piglit_cl.fuzz.interpreter import interpret_program
from piglit_cl.fuzz.nodes import Argument, Program
from piglit_cl.fuzz.printer import KERNEL_NAME, format_program
from piglit_cl.fuzz.requirements import ProgramRequirements, find_requirements
from piglit_cl.fuzz.types import Numeric, Pointer, compute_layout
from piglit_cl.numeric.types import Array
from piglit_cl.testing.fixture import Fixture, LocalMemory
from piglit_cl.testing.ndrange import NDRange, require_local_memory, require_non_uniform_groups


@dataclass(frozen=True)
class PreparedKernel:
    source: str
    requirements: ProgramRequirements
    ndrange: NDRange
    arguments: tuple[Argument, ...]
    #: By argument index.
    outputs: dict[int, Array]


def prepare_kernel(program: Program) -> PreparedKernel:
    """Raise UndefinedBehaviorError if the output of `program` is not determined."""
    outputs = interpret_program(program)
    return PreparedKernel(
        format_program(program), find_requirements(program), program.ndrange, program.arguments, outputs
    )


def launch_kernel(cl: Fixture, kernel: PreparedKernel) -> None:
    """Build and run `kernel`, and check its output. Skip if the device lacks what it needs."""
    ndrange, requirements = kernel.ndrange, kernel.requirements
    cl.require(features=requirements.features)
    require_local_memory(cl, requirements.local_memory_size)
    if not ndrange.is_uniform:
        require_non_uniform_groups(cl)
    program = cl.build(kernel.source, language=format_version(requirements.language))
    if math.prod(ndrange.local_size) > cl.get_max_group_size(program, KERNEL_NAME) or any(
        size > limit for size, limit in zip(ndrange.local_size, cl.limits.max_work_item_sizes)
    ):
        cl.skip(f"the device cannot run this kernel in work-groups of {tuple(ndrange.local_size)}")
    cl.launch(
        program,
        KERNEL_NAME,
        *(_create_argument(cl, argument) for argument in kernel.arguments),
        global_size=ndrange.global_size,
        local_size=ndrange.local_size,
        offset=ndrange.offset,
        expected=kernel.outputs,
    )


def _create_argument(cl: Fixture, argument: Argument) -> object:
    type, element = argument.variable.type, argument.element_type
    if not argument.values:
        assert isinstance(type, Pointer)
        size = argument.length * compute_layout(element)[0]
        return LocalMemory(size) if type.space == "local" else cl.create_buffer(np.zeros(size, np.uint8))
    values = create_argument_values(argument)
    if isinstance(element, Numeric) and element.width == 3:
        values = np.pad(values.reshape(-1, 3), ((0, 0), (0, 1))).ravel()
    if not isinstance(type, Pointer):
        return values
    return cl.guarded(values) if argument.is_output else cl.create_buffer(values)
