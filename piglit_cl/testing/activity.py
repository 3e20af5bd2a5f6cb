"""Describes the current activity, so that a failure or crash in it has a complete FailureDetail."""

import threading
from contextlib import AbstractContextManager, nullcontext

from piglit_cl.core.failure import FailureDetail, Phase
from piglit_cl.framework.context import TestContext
from piglit_cl.opencl.objects import Program
from piglit_cl.opencl.program_source import ProgramSource

LAUNCH_ACTIVITY = FailureDetail(phase=Phase.LAUNCH, subject="clEnqueueNDRangeKernel")


def describe_activity(context: TestContext, activity: FailureDetail) -> AbstractContextManager[None]:
    """`TestContext.describe_activity` on the main thread, and no effect on other threads."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    return context.describe_activity(activity) if is_main_thread else nullcontext()


def build_source(context: TestContext, source: ProgramSource, options: str, *, is_valid: bool = True) -> Program:
    """`is_valid` is false for a program that the compiler must reject."""
    with describe_activity(context, FailureDetail(phase=Phase.BUILD, is_valid_use=None if is_valid else False)):
        return context.build(source, options)
