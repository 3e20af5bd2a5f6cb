"""Builds OpenCL C through the offline compiler, and keeps that compiler's faults apart from the driver's."""

import threading
from collections.abc import Callable

from piglit_cl.core.errors import DriverError, Skip, TestError
from piglit_cl.opencl.il_compiler import CompilerRejection, find_il_compiler
from piglit_cl.opencl.il_target import FEATURES_WITHOUT_MACRO, IlTarget
from piglit_cl.opencl.objects import Program
from piglit_cl.opencl.program_source import ProgramSource, SourceFormat
from piglit_cl.opencl.session import Session
from piglit_cl.opencl.spirv_module import parse_module
from piglit_cl.opencl.spirv_support import SpirvSupport, get_spirv_support


def build_offline(
    session: Session,
    source: ProgramSource,
    options: str,
    command: str,
    is_valid: bool,
    timeout: float,
    reset_timeout: Callable[[], None],
) -> Program:
    """Build `source` from the module that `command` (--il-compiler) makes of it. A module or binary is built as is.

    `is_valid` is false if the test expects or allows a rejection. `timeout` is the test's; the offline compiler gets
    half of it, and its time does not count against the driver.
    """
    if source.format is not SourceFormat.OPENCL_C:
        return session.build(source, options)
    support = get_spirv_support(session)
    if not is_valid:
        raise Skip("tests what the driver's OpenCL C compiler rejects, which --compile-mode spirv does not use")
    compiler, target = find_il_compiler(command), _create_target(session, support)

    def restart_timeout() -> None:
        if threading.current_thread() is threading.main_thread():
            reset_timeout()

    restart_timeout()
    session.get_cached("offline compiler", command, lambda: compiler.check_target(target, timeout / 2))
    restart_timeout()
    try:
        module = compiler.compile_module(source.data, options, target, timeout / 2)
    except CompilerRejection as rejection:
        restart_timeout()
        raise _classify_rejection(session, source, options, rejection) from rejection
    restart_timeout()
    try:
        support.require_module(parse_module(module))
    except Skip as skip:
        raise Skip(f"the offline compiler's module {skip}") from None
    program = session.build(ProgramSource(module, SourceFormat.SPIR_V), options)
    program.source = source
    return program


def _create_target(session: Session, support: SpirvSupport) -> IlTarget:
    info = session.info
    return IlTarget(
        address_bits=support.address_bits,
        spirv_version=max(support.versions),
        spirv_extensions=tuple(sorted(support.implied_extensions)),
        opencl_version=info.version,
        extensions=tuple(sorted(info.extensions)),
        features=tuple(sorted(info.features - FEATURES_WITHOUT_MACRO)),
        is_embedded=info.embedded,
    )


def _classify_rejection(
    session: Session, source: ProgramSource, options: str, rejection: CompilerRejection
) -> Exception:
    """A source that the driver compiles shows a limit of the offline compiler. Any other is the test's error."""
    try:
        session.build(source, options)
    except DriverError:
        return TestError(f"{rejection}\nThe driver's compiler rejects the source too.")
    return Skip(str(rejection))
