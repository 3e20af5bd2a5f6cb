"""How much memory and work a limit test may use, and how it reports a reduced size. See docs/limits.md."""

import re
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from piglit_cl.core.errors import DriverError
from piglit_cl.opencl.resources import ResourceTracker
from piglit_cl.spec import CL, get_error_name

KIB, MIB = 1 << 10, 1 << 20
#: The codes with which a driver may refuse a valid request.
RESOURCE_ERRORS = (CL.MEM_OBJECT_ALLOCATION_FAILURE, CL.OUT_OF_RESOURCES, CL.OUT_OF_HOST_MEMORY)
#: A driver may refuse sizes above this fraction of the first attempt, as in the CTS (test_conformance/allocations).
MAX_REDUCTION = 16
#: By cgroup controller list: the directory below the mount point, the files of the limit and the usage, and the
#: field of memory.stat with the page cache that the kernel reclaims first.
_CGROUP_FILES = {
    "": ("", "memory.max", "memory.current", "inactive_file"),
    "memory": ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def read_free_host_memory(proc=Path("/proc"), cgroup_root=Path("/sys/fs/cgroup")):
    """Return the bytes that this process can allocate within the machine and within each enclosing cgroup."""
    sizes = [KIB * int(re.search(r"MemAvailable: +(\d+)", (proc / "meminfo").read_text())[1])]
    for line in (proc / "self/cgroup").read_text(errors="surrogateescape").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers not in _CGROUP_FILES:
            continue
        mount, limit_file, usage_file, cache_field = _CGROUP_FILES[controllers]
        for group in (Path(f".{path}"), *Path(f".{path}").parents):
            directory = cgroup_root / mount / group
            with suppress(OSError, ValueError):  # The group is not mounted, or its limit is "max".
                limit, usage = (int((directory / name).read_text()) for name in (limit_file, usage_file))
                statistics = dict(map(str.split, (directory / "memory.stat").read_text().splitlines()))
                sizes.append(limit - usage + int(statistics[cache_field]))
    return max(min(sizes), 0)


def select_by_depth(cl, quick, default, deep):
    return {"quick": quick, "default": default}.get(cl.depth, deep)


def require_deep(cl):
    if select_by_depth(cl, True, True, False):
        cl.skip("needs --depth deep")


def report_reduction(cl, actual, full, unit, reason=""):
    """If `actual` is less than `full`, the message of the passed subtest says so."""
    if actual < full:
        cl.add_note(f"reduced to {actual} of {full} {unit} by {reason or f'--depth {cl.depth}'}")


def get_device_memory_bound(cl):
    """OpenCL has no query for free device memory, so most of a separate memory is left to other processes."""
    is_shared = cl.info.kind == "CPU" or (cl.info.version >= (1, 1) and cl.limits.host_unified_memory)
    return cl.limits.global_mem_size // (2 if is_shared else 4)


def run_within_budget(cl, full_size, body, *, cost=1, max_reduction=MAX_REDUCTION, codes=RESOURCE_ERRORS):
    """Call `body(size)` with `full_size` bytes, or with as many as the depth and the memory allow.

    Every bound is divided by `cost`, for a `body` that needs more memory or time for a byte than a buffer does. If it
    gets one of the error `codes`, the size is halved, until it is `max_reduction` times smaller.
    """
    bounds = {
        "": select_by_depth(cl, 8 * MIB, 128 * MIB, full_size * cost),
        "the share of CL_DEVICE_GLOBAL_MEM_SIZE": get_device_memory_bound(cl),
        # A driver may keep a second copy, and other processes may grow meanwhile.
        "the free host memory": read_free_host_memory() // 4,
    }
    reason = min(bounds, key=bounds.get)
    size = min(full_size, max(bounds[reason], MIB) // cost)
    min_size = size // max_reduction
    subtest_resources = cl.resources
    while True:
        # The objects of a refused attempt must be released before the next one.
        cl.resources = ResourceTracker(cl.queue.int_ptr, subtest_resources)
        try:
            body(size)
            break
        except DriverError as error:
            if error.code not in codes or size // 2 < max(min_size, 1):
                raise
            reason, size = get_error_name(error.code), size // 2
        finally:
            cl.resources.release()
            cl.resources = subtest_resources
    report_reduction(cl, size, full_size, "bytes", reason)


@contextmanager
def skip_if_out_of_resources(cl):
    """For a request that neither the specification nor the CTS requires to succeed."""
    try:
        yield
    except DriverError as error:
        if error.code not in RESOURCE_ERRORS:
            raise
        # Some drivers report a faulting kernel as CL_OUT_OF_RESOURCES. The context is then unusable, and this fails.
        cl.read(cl.buffer(np.zeros(4, np.uint8)))
        cl.skip(f"the driver refuses this size with {get_error_name(error.code)}")


def build_or_skip(cl, source, language=None):
    """For a valid program that exceeds the sizes which C99 and the CTS require a compiler to accept."""
    with skip_if_out_of_resources(cl):
        program = cl.try_build(source, language=language)
    return program or cl.skip("the compiler rejects a program of this size")
