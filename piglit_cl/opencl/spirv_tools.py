"""The assembler and the validator of SPIRV-Tools."""

import shutil
import subprocess

from piglit_cl.core.errors import TestError, UsageError
from piglit_cl.core.process_utils import describe_exit

_MAX_MESSAGE_LENGTH = 1 << 12


class InvalidSpirv(TestError):
    """spirv-as or spirv-val rejected its input."""


def find_spirv_tool(name: str) -> str:
    """Return the path of `name`, or raise UsageError with the installation step."""
    if path := shutil.which(name):
        return path
    raise UsageError(f"{name} is not on PATH; install SPIRV-Tools, for example with: apt install spirv-tools")


def assemble_spirv(text: str, target_env: str) -> bytes:
    """`target_env` is a value of --target-env, such as spv1.0 or opencl2.2. It sets the module's version."""
    return _run_tool("spirv-as", target_env, text.encode(errors="surrogateescape"), "-o", "-")


def validate_spirv(binary: bytes, target_env: str) -> None:
    """Raise InvalidSpirv, with the validator's message, unless `binary` is valid in `target_env`."""
    _run_tool("spirv-val", target_env, binary)


def _run_tool(name: str, target_env: str, data: bytes, *arguments: str) -> bytes:
    command = [find_spirv_tool(name), "--target-env", target_env, *arguments, "-"]
    process = subprocess.run(command, input=data, capture_output=True, check=False)
    if process.returncode:
        message = process.stderr.decode(errors="replace").strip() or describe_exit(process.returncode)
        raise InvalidSpirv(f"{name} --target-env {target_env}: {message[:_MAX_MESSAGE_LENGTH]}")
    return process.stdout
