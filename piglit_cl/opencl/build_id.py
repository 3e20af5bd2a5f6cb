"""Identifies the build of a driver, independently of its path and of the other drivers in the process."""

import ctypes
import hashlib
import os
import re
import subprocess
import zlib
from functools import cache
from pathlib import Path

from piglit_cl.opencl import elf
from piglit_cl.opencl.library import find_library_at

_AT_BASE = 7

#: Operating system libraries, which differ between machines that have the same build of a driver.
_SYSTEM_LIBRARY = re.compile(
    r"(ld-.*|lib(c|m|dl|rt|pthread|util|gcc_s|atomic|stdc\+\+|z|z3|zstd|lzma|bz2|xml2|iconv|icu\w+|expat|ffi|edit"
    r"|tinfow?|ncursesw?|bsd|md|elf|udev|cap|sensors|hwloc|numa|X\w+|xcb[\w-]*|OpenCL))\.so"
)


@cache
def compute_build_id(driver_path: Path) -> str:
    """Digest the driver, the libraries that it links, and its plugins: `NAME/*.so` beside `libNAME.so`."""
    driver_path = driver_path.resolve()
    plugin_directory = driver_path.with_name(driver_path.name.removeprefix("lib").partition(".")[0] or "lib")
    plugins = filter(elf.is_native_library, plugin_directory.glob("*.so"))
    paths = [driver_path, *_list_dependencies(driver_path), *plugins]
    return hashlib.sha256(b"".join(sorted(set(map(_identify_library, paths))))).hexdigest()[:16]


def _list_dependencies(path: Path) -> list[Path]:
    """Resolve them in a new process: in this one, another driver may have loaded a library of the same name."""
    env = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    getauxval = ctypes.CFUNCTYPE(ctypes.c_ulong, ctypes.c_ulong)(("getauxval", ctypes.CDLL(None)))
    dynamic_linker = find_library_at(getauxval(_AT_BASE))  # Embedded systems often have no ldd.
    output = os.fsdecode(subprocess.run([dynamic_linker, "--list", path], env=env, capture_output=True).stdout)
    dependencies = map(Path, re.findall(r"^\t(?:.* => )?(.*/.*) \(0x\w+\)$", output, re.MULTILINE))
    return [dependency for dependency in dependencies if not _SYSTEM_LIBRARY.match(dependency.name)]


def _identify_library(path: Path) -> bytes:
    with elf.map_file(path) as data:
        return elf.read_build_id(data) or b"%d %d" % (len(data), zlib.crc32(data))
