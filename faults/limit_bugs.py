"""Bugs of a driver that supports less than it advertises. A name is limit:QUERY:USE:THRESHOLD:EFFECT.

A launch that uses the limit up to THRESHOLD is rejected, or completes without running its kernel.
"""

import ctypes
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import product

import numpy as np

from faults.bug import Bug, DeviceProperties, UnobservableFault
from faults.dispatch import InterceptedCall, map_array
from piglit_cl.spec import CL, get_constants
from piglit_cl.testing.images.image_types import BASE_TYPES, IMAGE_1D_BUFFER, IMAGE_3D, ImageType

LIMIT_PREFIX = "limits@"
ENTRY_POINTS = ["clBuildProgram", "clCreateKernel", "clSetKernelArg", "clEnqueueNDRangeKernel"]
#: Whether a use of a limit is affected.
_THRESHOLDS: dict[str, Callable[[int, int], bool]] = {
    "at_limit": lambda used, limit: used >= limit,
    "above_half": lambda used, limit: 2 * used > limit,
}
_EFFECTS = ("rejected", "not_run")
#: The most bytes that the default depth allocates for one object.
_MAX_DEFAULT_BYTES = 128 << 20
_IMAGE_ACCESS_QUERIES = {
    CL.KERNEL_ARG_ACCESS_READ_ONLY: "CL_DEVICE_MAX_READ_IMAGE_ARGS",
    CL.KERNEL_ARG_ACCESS_WRITE_ONLY: "CL_DEVICE_MAX_WRITE_IMAGE_ARGS",
    CL.KERNEL_ARG_ACCESS_READ_WRITE: "CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS",
}
_KERNEL_QUERIES = """MAX_WORK_GROUP_SIZE LOCAL_MEM_SIZE MAX_PARAMETER_SIZE MAX_CONSTANT_ARGS MAX_CONSTANT_BUFFER_SIZE
    MAX_MEM_ALLOC_SIZE MAX_SAMPLERS MAX_PIPE_ARGS PIPE_MAX_PACKET_SIZE MAX_GLOBAL_VARIABLE_SIZE"""
_ITEM_SIZES_QUERY = "CL_DEVICE_MAX_WORK_ITEM_SIZES"
#: A limit's query, and the image type or dimension to which it applies, or "any".
Limit = tuple[str, str]


def _get_image_limit(image_type: ImageType, field: str) -> Limit:
    if field == "array_size" or image_type == IMAGE_1D_BUFFER:
        query = f"CL_DEVICE_IMAGE_MAX_{'ARRAY' if field == 'array_size' else 'BUFFER'}_SIZE"
    else:
        query = f"CL_DEVICE_IMAGE{3 if image_type == IMAGE_3D else 2}D_MAX_{field.upper()}"
    return query, image_type.c_name


@cache
def list_bugs() -> list[Bug]:
    limits = [(f"CL_DEVICE_{name}", "any") for name in _KERNEL_QUERIES.split()]
    limits += [(query, "any") for query in _IMAGE_ACCESS_QUERIES.values()]
    limits += [(_ITEM_SIZES_QUERY, str(dimension)) for dimension in range(3)]
    limits += [_get_image_limit(image_type, field) for image_type in BASE_TYPES for field in image_type.fields]
    return [Bug("limit", query, (use, *rest)) for (query, use), *rest in product(limits, _THRESHOLDS, _EFFECTS)]


def _select_value(limit: Limit, value: int) -> int:
    """`value` is the query's result as one little-endian integer."""
    return value >> 64 * int(limit[1]) & (1 << 64) - 1 if limit[0] == _ITEM_SIZES_QUERY else value


def validate_bug(bug: Bug, properties: DeviceProperties) -> None:
    """Raise UnobservableFault if `bug` is not observable, and LookupError for an unknown name."""
    if bug not in list_bugs():
        raise LookupError(str(bug))
    value = _select_value((bug.subject, bug.details[0]), properties.query_values.get(bug.subject, 0))
    if not value:
        raise UnobservableFault("the device lacks the limit")
    least_use = value if bug.details[1] == "at_limit" else value // 2 + 1
    max_argument_count = 128 if properties.query_values["CL_DEVICE_MAX_PARAMETER_SIZE"] <= 1024 else 255  # API 4.2
    if bug.subject.endswith(("_ARGS", "_SAMPLERS")) and least_use > max_argument_count:
        raise UnobservableFault("a kernel cannot have that many arguments")
    if least_use > _MAX_DEFAULT_BYTES:
        raise UnobservableFault("the size belongs to --depth deep")


def get_injection_point(bug: Bug) -> str:
    return " ".join(("limit", bug.subject, *bug.details[:2]))


class LimitHook:
    """Measures what each launch uses. `is_faulty` gets its injection points, and returns whether to apply `effect`."""

    def __init__(self, is_faulty: Callable[[list[str]], bool], effect: str = "") -> None:
        self._is_faulty, self._effect = is_faulty, effect
        #: By kernel and index: the argument's size, and its value if that may be a handle.
        self._arguments: defaultdict[int, dict[int, tuple[int, int]]] = defaultdict(dict)

    def __call__(self, call: InterceptedCall) -> None:
        name, args = call.entry.name, call.args
        if name == "clBuildProgram":
            options = (ctypes.string_at(args["options"]) if args["options"] else b"") + b" -cl-kernel-arg-info\0"
            call.dispatch_to_driver(options=np.frombuffer(options, np.uint8))
        elif name == "clEnqueueNDRangeKernel" and self._is_faulty(list(self._iter_injection_points(call))):
            self._apply_effect(call)
        else:
            call.dispatch_to_driver()
        if name == "clCreateKernel":
            self._arguments.pop(call.return_value, None)
        elif name == "clSetKernelArg" and not call.code:
            size, address = args["arg_size"], args["arg_value"]
            handle = int(map_array(address, np.uintp)[0]) if address and size == 8 else 0
            self._arguments[args["kernel"]][args["arg_index"]] = size if address else 8, handle

    def _apply_effect(self, call: InterceptedCall) -> None:
        if self._effect == "rejected":  # A test may treat CL_OUT_OF_RESOURCES as a legal refusal.
            call.code = CL.INVALID_VALUE
        else:
            names = ("command_queue", "num_events_in_wait_list", "event_wait_list", "event")
            call.code = call.table.call_driver("clEnqueueMarkerWithWaitList", *(call.args[name] for name in names))

    def _iter_injection_points(self, call: InterceptedCall) -> Iterator[str]:
        def query(entry_point: str, *arguments: int) -> int:
            """Return 0 if the query fails."""
            value = np.zeros(4, np.uint64)
            code = call.table.call_driver(entry_point, *arguments, value.nbytes, value, 0)
            return 0 if code else int.from_bytes(value.tobytes(), "little")

        for limit, used in self._measure_uses(call, query).items():
            value = _select_value(limit, query("clGetDeviceInfo", call.table.device, get_constants()[limit[0]]))
            names = (name for name, is_affected in _THRESHOLDS.items() if value and is_affected(used, value))
            yield from (" ".join(("limit", *limit, name)) for name in names)

    def _measure_uses(self, call: InterceptedCall, query: Callable[..., int]) -> Counter[Limit]:
        kernel, device, address = call.args["kernel"], call.table.device, call.args["local_work_size"]
        local_size = map_array(address, np.uintp, min(call.args["work_dim"], 3)).tolist() if address else []
        program = query("clGetKernelInfo", kernel, CL.KERNEL_PROGRAM)
        totals = {
            "MAX_WORK_GROUP_SIZE": math.prod(local_size),
            "LOCAL_MEM_SIZE": query("clGetKernelWorkGroupInfo", kernel, device, CL.KERNEL_LOCAL_MEM_SIZE),
            "MAX_PARAMETER_SIZE": sum(size for size, _ in self._arguments[kernel].values()),
            "MAX_GLOBAL_VARIABLE_SIZE": query(
                "clGetProgramBuildInfo", program, device, CL.PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE
            ),
        }
        uses = Counter({(f"CL_DEVICE_{name}", "any"): total for name, total in totals.items()})
        uses.update({(_ITEM_SIZES_QUERY, str(dimension)): size for dimension, size in enumerate(local_size)})
        for index, (_, handle) in self._arguments[kernel].items():
            count_query, sizes = _describe_argument(query, kernel, index, handle)
            uses.update([(count_query, "any")] * bool(count_query))
            uses |= Counter(sizes)
        return uses


def _describe_argument(query: Callable[..., int], kernel: int, index: int, handle: int) -> tuple[str, dict[Limit, int]]:
    """Return the query that limits the number of such arguments, or "", and the argument's sizes."""

    def query_argument(name: int) -> int:
        return query("clGetKernelArgInfo", kernel, index, name)

    if query_argument(CL.KERNEL_ARG_TYPE_NAME) == int.from_bytes(b"sampler_t", "little"):
        return "CL_DEVICE_MAX_SAMPLERS", {}
    space = query_argument(CL.KERNEL_ARG_ADDRESS_QUALIFIER)
    if not handle or space not in (CL.KERNEL_ARG_ADDRESS_GLOBAL, CL.KERNEL_ARG_ADDRESS_CONSTANT):
        return "", {}
    memory_type, size = (query("clGetMemObjectInfo", handle, name) for name in (CL.MEM_TYPE, CL.MEM_SIZE))
    if memory_type == CL.MEM_OBJECT_PIPE:
        packet_size = query("clGetPipeInfo", handle, CL.PIPE_PACKET_SIZE)
        return "CL_DEVICE_MAX_PIPE_ARGS", {("CL_DEVICE_PIPE_MAX_PACKET_SIZE", "any"): packet_size}
    for image_type in BASE_TYPES:
        if memory_type == image_type.memory_type:
            return _IMAGE_ACCESS_QUERIES.get(query_argument(CL.KERNEL_ARG_ACCESS_QUALIFIER), ""), {
                _get_image_limit(image_type, field): query(
                    "clGetImageInfo", handle, getattr(CL, f"IMAGE_{field.upper()}")
                )
                for field in image_type.fields
            }
    if space == CL.KERNEL_ARG_ADDRESS_CONSTANT:
        return "CL_DEVICE_MAX_CONSTANT_ARGS", {("CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE", "any"): size}
    return "", {("CL_DEVICE_MAX_MEM_ALLOC_SIZE", "any"): size}
