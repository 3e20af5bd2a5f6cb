"""The sequences of calls that turn a source into an executable: --compile-mode."""

import numpy as np

from piglit_cl.core.errors import Failure
from piglit_cl.core.failure import FailureDetail, Phase
from piglit_cl.opencl import raw
from piglit_cl.opencl.objects import Program
from piglit_cl.opencl.program_source import ProgramSource, SourceFormat
from piglit_cl.opencl.queries import create_query_failure, query_value
from piglit_cl.opencl.session import BuildError, Session
from piglit_cl.spec import CL
from piglit_cl.spec.requirements import Requires


def build_program(mode: str, session: Session, source: ProgramSource, options: str) -> Program:
    """Raise BuildError only if the compiler or the linker rejects `source`. `mode` does not apply to a binary."""
    if source.format is SourceFormat.BINARY:
        return session.build(source, options)
    if mode == "link":
        return _compile_and_link(session, source, options)
    program = session.build(source, options)
    return _rebuild_from_binary(session, program, options) if mode == "binary" else program


def _rebuild_from_binary(session: Session, program: Program, options: str) -> Program:
    sizes = query_value("CL_PROGRAM_BINARY_SIZES", program)
    if sizes == [0]:
        raise Failure("the program was built, but has no binary")
    if len(sizes) != 1 or sizes[0] >= raw.MAX_QUERY_SIZE:
        raise create_query_failure("CL_PROGRAM_BINARY_SIZES", "one size below 1 GiB", sizes)
    binary = np.zeros(sizes[0], np.uint8)
    pointers = np.array([binary.ctypes.data], np.uintp)
    code = raw.call("clGetProgramInfo", program, CL.PROGRAM_BINARIES, pointers.nbytes, pointers, None)
    raw.check_error_code("clGetProgramInfo(CL_PROGRAM_BINARIES)", code)
    try:
        rebuilt = session.build(ProgramSource(binary.tobytes(), SourceFormat.BINARY), options)
    except BuildError as error:
        description = f"the driver refuses its own binary: {error.detail.description}"
        detail = FailureDetail(error.detail.kind, description, Phase.BUILD, is_valid_use=True)
        raise Failure(detail.with_defaults(error.detail)) from error
    rebuilt.source = program.source
    return rebuilt


def _compile_and_link(session: Session, source: ProgramSource, options: str) -> Program:
    Requires(version="1.2").check_device(session.info)
    devices = [session.device]
    unit = session.create_program(source)
    if code := raw.call("clCompileProgram", unit, 1, devices, options, 0, None, None, None, None):
        raise session.create_build_error(unit, code, options, "clCompileProgram")
    # The linker accepts math options too, but does not require them.
    handle, code = raw.create_object("clLinkProgram", session.context, 1, devices, "", 1, [unit], None, None)
    program = Program(handle, source) if handle else None
    if code or program is None:
        raise session.create_build_error(program or unit, code, "", "clLinkProgram")
    return program
