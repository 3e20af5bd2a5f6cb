"""The offline compiler of --compile-mode spirv: clang and llvm-spirv, or the command of --il-compiler."""

import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from piglit_cl.core.device import format_version
from piglit_cl.core.errors import TestError, UsageError
from piglit_cl.core.files import read_regular_file
from piglit_cl.core.process_utils import describe_exit
from piglit_cl.core.settings import TIMEOUT, Settings
from piglit_cl.opencl.il_target import IlTarget, replace_language_option, select_front_end_options
from piglit_cl.opencl.module_cache import load_module, store_module
from piglit_cl.opencl.spirv_module import list_imported_functions, parse_module
from piglit_cl.opencl.spirv_tools import InvalidSpirv, find_spirv_tool, validate_spirv

_LLVM_SUFFIXES = ("", *(f"-{version}" for version in range(40, 13, -1)))
#: These versions of clang default to opaque pointers, which their llvm-spirv does not fully translate.
_TYPED_POINTER_VERSIONS = ("15", "16")
#: The 1.4 modules of llvm-spirv 15 are invalid if they have constant data or a weak compare-exchange.
_MAX_TRANSLATOR_VERSION = (1, 3)
#: llvm-spirv rejects a name that it does not know. Every supported version knows these.
_TRANSLATOR_EXTENSIONS = (
    "SPV_EXT_shader_atomic_float_add",
    "SPV_EXT_shader_atomic_float_min_max",
    "SPV_INTEL_subgroups",
    "SPV_KHR_bit_instructions",
    "SPV_KHR_expect_assume",
    "SPV_KHR_integer_dot_product",
    "SPV_KHR_linkonce_odr",
    "SPV_KHR_no_integer_wrap_decoration",
)
_TRIVIAL_KERNEL = b"kernel void check_compiler(global int *out) { out[get_global_id(0)] = 1; }\n"
_MAX_LOG_BYTES = 1 << 12


class CompilerRejection(TestError):
    """The offline compiler failed on a source, or did not write a valid module for it."""


@dataclass(frozen=True)
class IlCompiler:
    #: The words of --il-compiler, or the path of clang.
    command: tuple[str, ...]
    #: The path of llvm-spirv. Empty for --il-compiler.
    translator: str = ""

    def compile_module(self, source: bytes, options: str, target: IlTarget, timeout: float) -> bytes:
        """Return a validated module. Raise CompilerRejection, or TestError after `timeout` seconds."""
        words = select_front_end_options(options)
        unit = target.render_prologue(words) + source
        words = replace_language_option(words)
        key = self._compute_key(unit, words, target)
        is_cacheable = b"include" not in source  # The key does not cover headers.
        if is_cacheable and (module := load_module(key)):
            return module
        module = self._run_commands(unit, words, target, timeout)
        try:
            validate_spirv(module, f"spv{format_version(parse_module(module).version)}")
        except InvalidSpirv as error:
            raise CompilerRejection(f"the offline compiler emitted an invalid module\n{error}") from error
        if names := list_imported_functions(module):
            raise CompilerRejection(f"the offline compiler left the function {names[0]} undefined")
        if is_cacheable:
            store_module(key, module)
        return module

    def check_target(self, target: IlTarget, timeout: float) -> None:
        """Raise UsageError unless a trivial kernel compiles. Otherwise a broken compiler would skip every test."""
        try:
            self.compile_module(_TRIVIAL_KERNEL, "", target, timeout)
        except TestError as error:
            name = shlex.join(filter(None, [*self.command, self.translator]))
            raise UsageError(f"'{name}' cannot compile a trivial kernel to SPIR-V: {error}") from error

    def _compute_key(self, unit: bytes, options: list[str], target: IlTarget) -> str:
        """A file on the command line, such as the compiler itself, counts with its size and modification time."""
        files = []
        for word in (*self.command, self.translator):
            with suppress(OSError):
                status = os.stat(word)
                files.append((status.st_size, status.st_mtime_ns))
        commands = self._list_commands(Path(), options, target)
        return hashlib.sha256(repr((commands, files, target)).encode() + unit).hexdigest()

    def _list_commands(self, directory: Path, options: list[str], target: IlTarget) -> list[list[str]]:
        source, bitcode, module = (str(directory / f"kernel.{suffix}") for suffix in ("cl", "bc", "spv"))
        if not self.translator:
            return [[*self.command, *options, "-I.", source, "-o", module]]
        (clang,) = self.command
        # -O0 leaves optimization to the driver, and keeps LLVM's optimizer out of the verdict.
        flags = ["-c", "-emit-llvm", "-O0", "-target", "spir64" if target.address_bits == 64 else "spir"]
        flags += ["-Xclang", ",+".join(["-cl-ext=-all", *target.macro_names])]
        if _get_clang_version(clang) in _TYPED_POINTER_VERSIONS:
            flags += ["-Xclang", "-no-opaque-pointers"]
        version = format_version(min(target.spirv_version, _MAX_TRANSLATOR_VERSION))
        extensions = ",+".join(["-all", *(name for name in target.spirv_extensions if name in _TRANSLATOR_EXTENSIONS)])
        return [
            [clang, *flags, *options, "-I.", source, "-o", bitcode],
            [self.translator, f"--spirv-max-version={version}", f"--spirv-ext={extensions}", bitcode, "-o", module],
        ]

    def _run_commands(self, unit: bytes, options: list[str], target: IlTarget, timeout: float) -> bytes:
        deadline = time.monotonic() + timeout
        try:
            with tempfile.TemporaryDirectory(prefix="piglit-cl-") as name:
                directory = Path(name)
                (directory / "kernel.cl").write_bytes(unit)
                for command in self._list_commands(directory, options, target):
                    _run_command(command, directory, target, deadline - time.monotonic())
                return read_regular_file(directory / "kernel.spv")
        except subprocess.TimeoutExpired as error:
            raise TestError(f"the offline compiler did not finish within {timeout:g} s, half of --timeout") from error
        except OSError as error:
            raise TestError(f"cannot run the offline compiler: {error}") from error


def _run_command(command: list[str], directory: Path, target: IlTarget, timeout: float) -> None:
    """The output goes to a file, since a pipe that a child of the command keeps open would outlast `timeout`."""
    with (directory / "log").open("w+b") as log:
        environment = os.environ | target.get_environment()
        code = subprocess.call(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment, timeout=timeout
        )
        if code:
            log.seek(0)
            text = log.read(_MAX_LOG_BYTES).decode(errors="replace").replace(f"{directory}/", "")
            summary = f"the offline compiler rejects the program: {Path(command[0]).name} {describe_exit(code)}"
            raise CompilerRejection(f"{summary}\n{text}".strip())


@cache
def _get_clang_version(clang: str) -> str:
    """Return the major version."""
    output = subprocess.run([clang, "-dumpversion"], capture_output=True, check=False).stdout
    return output.decode(errors="replace").partition(".")[0]


def normalize_command(command: str) -> str:
    """Make the paths of existing files absolute, so that `resume`, a rerun and a node can use the command."""
    words = shlex.split(command)
    return shlex.join(
        os.path.abspath(word) if os.path.isfile(word) and (index or os.sep in word or not shutil.which(word)) else word
        for index, word in enumerate(words)
    )


@cache
def find_il_compiler(command: str) -> IlCompiler:
    """Raise UsageError, with the installation step, if the compiler or spirv-val is missing."""
    compiler = _find_custom_compiler(command) if command else _find_llvm()
    find_spirv_tool("spirv-val")
    return compiler


def _find_custom_compiler(command: str) -> IlCompiler:
    name, *arguments = shlex.split(command)
    if not (path := shutil.which(name)):
        raise UsageError(f"--il-compiler: {name} is not an executable file or on PATH; install it, or omit the option")
    return IlCompiler((os.path.abspath(path), *arguments))


def _find_llvm() -> IlCompiler:
    for suffix in _LLVM_SUFFIXES:
        if (translator := shutil.which(f"llvm-spirv{suffix}")) and (clang := shutil.which(f"clang{suffix}")):
            return IlCompiler((os.path.abspath(clang),), os.path.abspath(translator))
    raise UsageError(
        "--compile-mode spirv needs clang and llvm-spirv of one LLVM version on PATH; install them, for example with: "
        "apt install clang-15 llvm-spirv-15 spirv-tools, or name another compiler with --il-compiler"
    )


def check_il_compiler(settings: Settings, is_local: bool = True) -> None:
    """Raise UsageError before a run that could compile nothing. On a cluster, each worker checks its own node."""
    if settings.compile_mode != "spirv":
        if settings.il_compiler:
            raise UsageError("--il-compiler needs --compile-mode spirv")
    elif is_local:
        find_il_compiler(settings.il_compiler).check_target(IlTarget(), TIMEOUT / 2)
