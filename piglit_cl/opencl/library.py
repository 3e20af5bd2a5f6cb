"""Selects the one OpenCL library that receives all calls of this process, from pyopencl and from the binding."""

import ctypes
import mmap
import os
import re
import sys
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import pyopencl

from piglit_cl.core.errors import UsageError
from piglit_cl.opencl import elf
from piglit_cl.opencl.icd import LIBRARY_VARIABLE, find_vendor_library
from piglit_cl.spec import CL, get_entry_points

_GLOBAL_SCOPE = ctypes.CDLL(None, use_errno=True)
_RTLD_DI_LINKMAP = 2
_ENTRY_POINT_NAME = re.compile(r"cl[A-Z]\w+")


class _LinkMap(ctypes.Structure):
    _fields_ = (("load_address", ctypes.c_size_t), ("path", ctypes.c_char_p))


def _get_link_map(library: ctypes.CDLL) -> _LinkMap:
    link_map = ctypes.POINTER(_LinkMap)()
    _GLOBAL_SCOPE.dlinfo(ctypes.c_void_p(library._handle), _RTLD_DI_LINKMAP, ctypes.byref(link_map))
    return link_map.contents


def get_library_path(library: ctypes.CDLL) -> Path:
    return Path(os.fsdecode(_get_link_map(library).path))


def find_library_at(address: int) -> Path:
    """Return the path of the loaded library that contains `address`."""
    symbol_info = (ctypes.c_char_p * 4)()  # Dl_info, whose first member is the path.
    _GLOBAL_SCOPE.dladdr(ctypes.c_void_p(address), symbol_info)
    return Path(os.fsdecode(symbol_info[0] or b""))


@dataclass(frozen=True)
class OpenCLLibrary:
    #: None for the ICD loader that pyopencl links.
    path: Path | None
    #: By entry point.
    addresses: dict[str, int] = field(compare=False)

    def __str__(self) -> str:
        return str(self.path or "pyopencl's ICD loader")

    def find_address(self, name: str) -> int | None:
        return self.addresses.get(name)


def _resolve_entry_points(*scopes: ctypes.CDLL) -> dict[str, int]:
    """Take each from the first of `scopes` that has it. A driver that loads later can add its own to the global one."""
    functions = {name: scope[name] for scope in reversed(scopes) for name in get_entry_points() if hasattr(scope, name)}
    return {name: ctypes.cast(function, ctypes.c_void_p).value or 0 for name, function in functions.items()}


@cache
def load_opencl_library() -> OpenCLLibrary:
    """Select the library, and bind pyopencl to it. Call this before the first pyopencl call."""
    extension = ctypes.CDLL(pyopencl._cl.__file__)
    library = _select_library(extension)
    if library.path:
        _rebind_imports(extension, library)
    return library


def _select_library(extension: ctypes.CDLL) -> OpenCLLibrary:
    if path := os.environ.get(LIBRARY_VARIABLE):
        return _open_library(Path(path).absolute(), "--opencl-library")
    if "clGetPlatformIDs" in (preloaded := _resolve_entry_points(_GLOBAL_SCOPE)):
        return OpenCLLibrary(find_library_at(preloaded["clGetPlatformIDs"]), preloaded)
    if path is None and (vendor_library := find_vendor_library(os.environ)):
        return _open_library(vendor_library, "LD_LIBRARY_PATH (--opencl-library overrides it)")
    # The dynamic linker's order for pyopencl, in which a preloaded library can interpose single entry points.
    return OpenCLLibrary(None, _resolve_entry_points(_GLOBAL_SCOPE, extension))


def _open_library(path: Path, origin: str) -> OpenCLLibrary:
    try:
        library = ctypes.CDLL(str(path), os.RTLD_GLOBAL)
    except OSError as error:
        raise UsageError(f"{origin}: cannot load {path}: {error}") from error
    if not hasattr(library, "clGetPlatformIDs"):
        raise UsageError(f"{origin}: {path} lacks clGetPlatformIDs; if it is an ICD, name it in OCL_ICD_VENDORS")
    return OpenCLLibrary(path, _resolve_entry_points(library))


def _rebind_imports(extension: ctypes.CDLL, library: OpenCLLibrary) -> None:
    """Overwrite the OpenCL entries in the global offset table of pyopencl's `extension`.

    Symbol interposition is not enough: an entry point that `library` lacks, or exports with another symbol version,
    would stay bound to pyopencl's loader, which would then dereference another library's handles.
    """
    load_address = _get_link_map(extension).load_address
    with elf.map_file(get_library_path(extension)) as data:
        relocations = [(name, offset) for name, offset in elf.iter_relocations(data) if _ENTRY_POINT_NAME.match(name)]
    for name, offset in relocations:
        entry_address = load_address + offset
        page = ctypes.c_void_p(entry_address - entry_address % mmap.PAGESIZE)
        if _GLOBAL_SCOPE.mprotect(page, ctypes.c_size_t(mmap.PAGESIZE), mmap.PROT_READ | mmap.PROT_WRITE):
            raise UsageError(f"cannot bind pyopencl to {library}: mprotect: {os.strerror(ctypes.get_errno())}")
        address = library.find_address(name) or ctypes.cast(_create_stub(name, library), ctypes.c_void_p).value
        ctypes.c_void_p.from_address(entry_address).value = address


@cache
def _create_stub(name: str, library: OpenCLLibrary) -> Any:
    """Return a C function that reports CL_INVALID_OPERATION. The cache keeps it alive."""
    entry = get_entry_points().get(name)
    parameters = list(entry.parameters) if entry else []

    def report_missing_entry_point(*arguments: int) -> int:
        print(f"{name} is not exported by {library}", file=sys.stderr)
        if "errcode_ret" in parameters and (code_address := arguments[-1]):
            ctypes.c_int32.from_address(code_address).value = CL.INVALID_OPERATION
        return CL.INVALID_OPERATION if entry and entry.returns == "cl_int" else 0

    return ctypes.CFUNCTYPE(ctypes.c_ssize_t, *[ctypes.c_size_t] * len(parameters))(report_missing_entry_point)
