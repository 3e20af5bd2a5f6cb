"""Builds a program test and runs its [test] sections."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from piglit_cl.core.errors import DriverError, Failure, Skip, TestError
from piglit_cl.core.failure import FailureDetail, Phase
from piglit_cl.formats.program.launch_arguments import ExpectedOutput, create_input
from piglit_cl.formats.program.model import LaunchSection, ProgramFile
from piglit_cl.framework.context import TestContext
from piglit_cl.opencl import raw
from piglit_cl.opencl.objects import Kernel, Program
from piglit_cl.opencl.program_source import ProgramSource, SourceFormat
from piglit_cl.opencl.queries import create_query_failure, query_value
from piglit_cl.opencl.resources import ResourceTracker
from piglit_cl.opencl.session import BuildError
from piglit_cl.opencl.spirv_module import parse_module
from piglit_cl.opencl.spirv_support import get_spirv_support
from piglit_cl.spec import CL
from piglit_cl.spec.requirements import choose_language, with_language
from piglit_cl.testing.activity import LAUNCH_ACTIVITY, build_source
from piglit_cl.testing.api_fixture import ApiFixture
from piglit_cl.testing.comparison import check_comparisons
from piglit_cl.testing.file_requirements import check_requirements
from piglit_cl.testing.launch import KernelLaunch
from piglit_cl.testing.ndrange import require_non_uniform_groups
from piglit_cl.testing.waiting import Waiter


def run_program(file: ProgramFile, context: TestContext) -> None:
    check_requirements(file, context)
    has_features = bool(set(file.requires.features) - {"compiler", "images"})
    language = choose_language(context.device, file.lowest_language, file.highest_language, or_3_0=has_features)
    options = context.settings.add_build_options(file.options)
    if file.program_format is SourceFormat.SPIR_V:
        get_spirv_support(context.session).require_module(parse_module(file.program))
    else:
        options = with_language(options, language)
    source = ProgramSource(file.program, file.program_format)
    context.check_build_options()
    try:
        with _enter_include_directory(file):
            program = build_source(context, source, options, is_valid=not file.expect_build_fail)
    except BuildError as error:
        # A file without its own options tests its source, which the compiler does not read if it rejects the options.
        has_invalid_options = error.code in (CL.INVALID_BUILD_OPTIONS, CL.INVALID_COMPILER_OPTIONS)
        if file.expect_build_fail and (file.options or not has_invalid_options):
            return
        raise
    if file.expect_build_fail:
        description = f"the program built, but must be rejected (options: {options or 'none'})"
        raise Failure(FailureDetail(description=description, phase=Phase.BUILD, is_valid_use=False))
    if file.kernel and not file.launches:
        _create_kernel(file, program, file.kernel, 1)
    for section in file.launches:
        context.subtest(section.name, partial(_run_section, file, section, program, context))


@contextmanager
def _enter_include_directory(file: ProgramFile) -> Iterator[None]:
    """Resolve relative include paths from the source's directory, without changing the build options."""
    previous_directory = os.getcwd()
    if re.search(rb"#\s*include", file.program):
        os.chdir(file.source_directory)
    try:
        yield
    finally:
        os.chdir(previous_directory)


def _create_kernel(file: ProgramFile, program: Program, name: str, line: int) -> Kernel:
    try:
        return Kernel(program, name)
    except DriverError as error:
        if error.code == CL.INVALID_KERNEL_NAME and not _may_have_kernel(file, name):
            raise TestError(f"{file.path}:{line}: the program has no kernel '{name}'") from error
        raise


def _may_have_kernel(file: ProgramFile, name: str) -> bool:
    if file.program_format is SourceFormat.SPIR_V:
        return name in parse_module(file.program).kernel_names
    return file.program_format is SourceFormat.BINARY or bool(re.search(rb"\b%s\s*\(" % name.encode(), file.program))


def _run_section(file: ProgramFile, section: LaunchSection, program: Program, context: TestContext) -> None:
    location, session = f"{file.path}:{section.line}", context.session
    cl = ApiFixture(context, ResourceTracker(session.queue.int_ptr), session, Waiter(context))
    try:
        with context.describe_activity(LAUNCH_ACTIVITY):
            kernel = _create_kernel(file, program, section.kernel, section.line)
            _validate_argument_indices(section, kernel, location)
            _require_ndrange(cl, file, section, kernel)
            launch = _create_launch(cl, file, section, program, kernel, context)
            _run_kernel(section, launch, kernel, context, location)
        if not launch.expectations:
            raise TestError(f"{location}: the test has no arg_out, so it checks nothing")
        if file.program_format is SourceFormat.OPENCL_C:
            context.record_builtin_coverage(file.program)
        comparisons = launch.compare_outputs()
    finally:
        cl.resources.release()
    if not section.expect_fail:
        check_comparisons(comparisons, location)
    elif matched := [str(index) for index, each in zip(section.outputs, comparisons) if not each.mismatch_text]:
        description = f"argument {', '.join(matched)} matched, in spite of expect_test_fail\nat {location}"
        raise Failure(FailureDetail(description=description, phase=Phase.CHECK))


def _validate_argument_indices(section: LaunchSection, kernel: Kernel, location: str) -> None:
    """A wrong count is the file's error, unless clSetKernelArg agrees with the file and not with the query."""
    indices = sorted(section.inputs.keys() | section.outputs.keys())
    reported_count, count = query_value("CL_KERNEL_NUM_ARGS", kernel), len(indices)
    if indices == list(range(count)):
        if reported_count == count:
            return
        if (not count or _has_argument(kernel, count - 1)) and not _has_argument(kernel, count):
            raise create_query_failure("CL_KERNEL_NUM_ARGS", str(count), reported_count)
    raise TestError(f"{location}: {section.kernel} takes {reported_count} arguments, but the test sets {indices}")


def _has_argument(kernel: Kernel, index: int) -> bool:
    return bool(raw.call("clSetKernelArg", kernel, index, 0, np.zeros(128, np.uint8)) != CL.INVALID_ARG_INDEX)


def _is_non_uniform(section: LaunchSection) -> bool:
    return any(size % group for size, group in zip(section.global_size, section.local_size or ()))


def _require_ndrange(cl: ApiFixture, file: ProgramFile, section: LaunchSection, kernel: Kernel) -> None:
    if section.local_size and (
        math.prod(section.local_size) > kernel.get_max_group_size(cl.device)
        or any(size > limit for size, limit in zip(section.local_size, cl.limits.max_work_item_sizes))
    ):
        raise Skip(f"the device cannot run this kernel in work-groups of {section.local_size}")
    if section.offset:
        cl.require(version="1.1")
    if file.lowest_language >= (2, 0) and _is_non_uniform(section):
        require_non_uniform_groups(cl)


def _create_launch(
    cl: ApiFixture, file: ProgramFile, section: LaunchSection, program: Program, kernel: Kernel, context: TestContext
) -> KernelLaunch:
    def create_rng(index: int) -> np.random.Generator:
        return context.rng(f"{section.name} {index}")

    arguments = {
        index: create_input(cl, kernel, index, argument, create_rng(index))
        for index, argument in section.inputs.items()
        if index not in section.outputs
    }
    outputs = {index: ExpectedOutput(cl, file, section, index, create_rng(index)) for index in section.outputs}
    arguments |= {index: output.memory for index, output in outputs.items()}
    return KernelLaunch(
        program,
        section.kernel,
        [arguments[index] for index in sorted(arguments)],
        section.global_size,
        section.local_size,
        section.offset,
        [output.compare_values for output in outputs.values()],
    )


def _run_kernel(
    section: LaunchSection, launch: KernelLaunch, kernel: Kernel, context: TestContext, location: str
) -> None:
    try:
        launch.enqueue(context.session.queue, kernel=kernel).wait()
    except DriverError as error:
        if _is_non_uniform(section) and error.code == CL.INVALID_WORK_GROUP_SIZE:
            raise TestError(f"{location}: global_size is not a multiple of local_size") from error
        raise
