"""Lists the drivers that are registered with the ICD loader, and finds the embedded one. It loads no library."""

import importlib.util
import os
import platform
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from piglit_cl.opencl import elf

SYSTEM_VENDORS = "/etc/OpenCL/vendors"
#: The path that --opencl-library gives. An empty value disables the search of LD_LIBRARY_PATH.
LIBRARY_VARIABLE = "PIGLIT_CL_OPENCL_LIBRARY"
#: A library, or an .icd file with a name that the loader does not accept.
_DRIVER_FILE = re.compile(r"\.so(\.|$)|\.icd(\.txt)?$", re.IGNORECASE)
#: Each ICD loader contains one of these strings.
_LOADER_STRINGS = (b"OCL_ICD_VENDORS", b"/etc/OpenCL/vendors")


@dataclass(frozen=True)
class Registration:
    origin: str
    library: str = ""
    #: Why the registration itself is unusable.
    problem: str = ""


def list_registrations(env: Mapping[str, str]) -> list[Registration]:
    """Follows ocl-icd, the loader that pyopencl ships: see libOpenCL(7)."""
    default = _get_default_directory(env)
    chosen = env.get("OCL_ICD_VENDORS", "")
    found = [Registration("OCL_ICD_FILENAMES", n) for n in env.get("OCL_ICD_FILENAMES", "").split(":") if n]
    if not chosen or Path(chosen).is_dir():
        directories = [Path(chosen or default)]
        found += _check_vendors_directory(directories[0])
        if not chosen and Path(sys.prefix, "conda-meta").is_dir():
            directories.append(Path(sys.prefix, "etc/OpenCL/vendors"))
        # Where pyopencl[pocl] registers itself.
        if (spec := importlib.util.find_spec("pyopencl")) and spec.origin:
            directories.append(Path(spec.origin).with_name(".libs"))
        return found + [_read_registration(path) for each in directories for path in sorted(each.glob("*.icd"))]
    if chosen.endswith(".icd"):
        return [*found, _read_registration(default / chosen if (default / chosen).exists() else Path(chosen))]
    return [*found, Registration("OCL_ICD_VENDORS", chosen)]


def _get_default_directory(env: Mapping[str, str]) -> Path:
    return Path(env.get("OPENCL_VENDOR_PATH") or SYSTEM_VENDORS)


def _check_vendors_directory(directory: Path) -> list[Registration]:
    """A directory with a library but no .icd file is a failed registration, not the absence of a driver."""
    try:
        names = sorted(os.listdir(directory))
    except FileNotFoundError:
        return []
    except OSError as error:
        return [Registration(str(directory), problem=error.strerror or "unreadable")]
    if any(name.endswith(".icd") for name in names):
        return []
    unregistered = [name for name in names if _DRIVER_FILE.search(name)]
    if not (unregistered := unregistered or sorted(str(path) for path in directory.glob("lib*/*.so*"))):
        return []
    problem = f"has '{unregistered[0]}' but no .icd file; add one, or set OCL_ICD_VENDORS to the driver's library"
    return [Registration(str(directory), problem=problem)]


def get_loader_overrides(env: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that make ocl-icd load the drivers of OCL_ICD_FILENAMES in `env`.

    It ignores them if the vendors directory does not exist, or if OCL_ICD_VENDORS is the path of an .icd file.
    """
    vendors = env.get("OCL_ICD_VENDORS", "")
    is_ignored = vendors.endswith(".icd") if vendors else not _get_default_directory(env).exists()
    if not (env.get("OCL_ICD_FILENAMES") and is_ignored):
        return {}
    libraries = [registration.library for registration in list_registrations(env)]
    if not libraries or not all(libraries):
        return {}
    return {"OCL_ICD_FILENAMES": ":".join(libraries[:-1]), "OCL_ICD_VENDORS": libraries[-1]}


def _read_registration(path: Path) -> Registration:
    try:
        # The loader reads the first line only. A carriage return or a BOM stays part of the name.
        library = os.fsdecode(path.read_bytes().partition(b"\n")[0])
    except OSError as error:
        return Registration(str(path), problem=error.strerror or "unreadable")
    if not library or library != library.strip("\ufeff \t\r\n"):
        return Registration(str(path), problem=f"holds {library!r}; the loader needs a bare library name")
    return Registration(str(path), library)


def is_icd_loader(path: Path) -> bool:
    if not elf.is_native_library(path):
        return False
    with elf.map_file(path) as data:
        return any(data.find(string) >= 0 for string in _LOADER_STRINGS)


def find_vendor_library(env: Mapping[str, str]) -> Path | None:
    """Return the libOpenCL that a program would load from LD_LIBRARY_PATH, unless it is an ICD loader."""
    search_path = env.get("LD_LIBRARY_PATH", "")
    for directory in search_path.replace(";", ":").split(":") if search_path else ():
        for path in (Path(directory, name).absolute() for name in ("libOpenCL.so.1", "libOpenCL.so")):
            if os.path.isfile(path) and not elf.is_for_other_architecture(path):
                return None if is_icd_loader(path) else path
    return None


def find_embedded_library() -> Path | None:
    """Intel's CPU runtime, as the [cpu] extra installs it."""
    from importlib import metadata

    try:
        files = metadata.files("intel-opencl-rt") or []
    except metadata.PackageNotFoundError:
        return None
    return next((Path(file.locate()).resolve() for file in files if file.name == "libintelocl.so"), None)


def format_install_hint() -> str:
    if platform.machine() == "x86_64":
        return "install one, or the embedded CPU runtime: pip install intel-opencl-rt intel-cmplr-lib-rt"
    return "for this processor install PoCL (Debian: apt install pocl-opencl-icd; https://portablecl.org)"
