"""Tracks what a test creates through the binding, and releases it afterwards."""

import threading
from collections import deque
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from piglit_cl.opencl import raw
from piglit_cl.spec import CL, HANDLES, get_extension_entry_points

#: A driver may call back late, so callbacks and their data live as long as the worker.
PROCESS_LIFETIME_OBJECTS: list[Any] = []
#: A broken clFinish returns early, so the host allocations of the last subtests stay alive.
_RECENT_HOST_ALLOCATIONS: deque[list[Any]] = deque(maxlen=8)
#: Tests and callbacks release handles from several threads.
_REMOVAL_LOCK = threading.RLock()
#: By allocating entry point.
_FREE_FUNCTIONS = {"clSVMAlloc": "clSVMFree"} | {
    f"cl{kind}MemAllocINTEL": "clMemFreeINTEL" for kind in ("Host", "Device", "Shared")
}


class ResourceTracker(raw.CallObserver):
    def __init__(self, shared_queue: int | None = None, parent: "ResourceTracker | None" = None) -> None:
        """`shared_queue` is finished before any release. `parent` tracks the enclosing test or subtest."""
        self._shared_queue, self._parent = shared_queue, parent
        #: Host memory that commands may still use.
        self.host_allocations: list[Any] = []
        #: A driver may compile a kernel when it runs it.
        self.has_launched_kernel: bool = bool(parent and parent.has_launched_kernel)
        self._references: list[tuple[str, int]] = []
        self._objects: list[object] = []
        self._open_user_events: set[int] = set()
        #: The queue, memory object and address of each.
        self._mappings: list[tuple[int, int, int]] = []
        #: By address, the entry point that frees an SVM or USM allocation, and its context.
        self._allocations: dict[int, tuple[str, int]] = {}

    @property
    def has_open_user_event(self) -> bool:
        return bool(self._open_user_events or (self._parent and self._parent.has_open_user_event))

    def has_handle(self, handle: int) -> bool:
        is_tracked = any(tracked == handle for _, tracked in self._references)
        return is_tracked or bool(self._parent and self._parent.has_handle(handle))

    def hold_object(self, value: object) -> None:
        """Keep a Python object, and so the OpenCL reference that it owns, until `release`."""
        self._objects.append(value)

    def track_handle(self, kind: str, handle: int) -> None:
        """`kind` is the suffix of the clRelease entry point."""
        self._references.append((kind, handle))

    def untrack_handle(self, handle: int) -> None:
        """Remove one reference, or an SVM or USM allocation."""
        is_allocation = self._allocations.pop(handle, None) is not None
        if not (_remove_last(self._references, lambda item: item[1] == handle) or is_allocation) and self._parent:
            self._parent.untrack_handle(handle)
        if handle in self._open_user_events and not self.has_handle(handle):
            self._open_user_events.discard(handle)

    def handle_call(self, record: raw.CallRecord) -> None:
        self.host_allocations += record.host_arrays

    def handle_return(self, record: raw.CallRecord) -> None:
        if record.code:
            return
        name, arguments, result = record.entry.name, record.arguments, record.result
        first: Any = next(iter(arguments.values()), None)
        if result and record.entry.returns != "cl_int" and (kind := _get_handle_kind(record.entry.returns)):
            self.track_handle(kind, result)
        if name.startswith("clRetain"):
            self.track_handle(name.removeprefix("clRetain"), first)
        elif name.startswith("clRelease"):
            self.untrack_handle(first)
        elif name == "clCreateUserEvent":
            self._open_user_events.add(result)
        elif name == "clSetUserEventStatus":
            self._untrack_user_event(first)
        elif name.startswith("clEnqueueMap"):
            self._mappings.append((first, arguments["buffer" if "buffer" in arguments else "image"], result))
        elif name == "clEnqueueUnmapMemObject":
            self._untrack_mapping(arguments["memobj"], arguments["mapped_ptr"])
        elif name in ("clEnqueueNDRangeKernel", "clEnqueueTask", "clCommandNDRangeKernelKHR"):
            self.has_launched_kernel = True
        elif name in _FREE_FUNCTIONS and result:
            self._allocations[result] = _FREE_FUNCTIONS[name], first
        elif name == "clSVMFree":
            self.untrack_handle(arguments["svm_pointer"])
        elif name in ("clMemFreeINTEL", "clMemBlockingFreeINTEL"):
            self.untrack_handle(arguments["ptr"])

    def _untrack_user_event(self, event: int) -> None:
        self._open_user_events.discard(event)
        if self._parent:
            self._parent._untrack_user_event(event)

    def _untrack_mapping(self, memory: int, address: int) -> None:
        if not _remove_last(self._mappings, lambda mapping: mapping[1:] == (memory, address)) and self._parent:
            self._parent._untrack_mapping(memory, address)

    def release(self) -> None:
        """Error codes are ignored, since these entry points have their own tests."""
        if not (self.host_allocations or self._references or self._objects or self._allocations):
            return
        _RECENT_HOST_ALLOCATIONS.append(self.host_allocations)
        for event in self._open_user_events:
            raw.call("clSetUserEventStatus", event, CL.COMPLETE)
        for queue, memory, address in self._mappings:
            if (queue == self._shared_queue or self.has_handle(queue)) and self.has_handle(memory):
                raw.call("clEnqueueUnmapMemObject", queue, memory, address, 0, None, None)
        queues = dict.fromkeys(handle for kind, handle in self._references if kind == "CommandQueue")
        host_queues = [queue for queue in queues if not _is_on_device(queue)]
        host_queues += [self._shared_queue] if self._shared_queue else []
        for name in ("clFlush", "clFinish"):
            for queue in host_queues:
                raw.call(name, queue)
        # The arguments of a recorded kernel must outlive its command buffer.
        for kind, handle in self._references:
            if kind == "CommandBufferKHR":
                raw.call("clReleaseCommandBufferKHR", handle)
        self._objects.clear()
        # An SVM allocation outlives the buffers that use it, and its context outlives it.
        for is_last_pass in (False, True):
            for kind, handle in reversed(self._references):
                if kind != "CommandBufferKHR" and (kind in ("Context", "Device")) == is_last_pass:
                    raw.call(f"clRelease{kind}", handle)
            while self._allocations:
                pointer, (free_function, context) = self._allocations.popitem()
                raw.call(free_function, context, pointer)


@cache
def _get_handle_kind(c_type: str) -> str | None:
    """Return the suffix of the clRelease function for `c_type`, or None if it has none."""
    if c_type in HANDLES:
        return HANDLES[c_type][1]
    functions = [entry for entry in get_extension_entry_points().values() if entry.name.startswith("clRelease")]
    return next((each.name.removeprefix("clRelease") for each in functions if c_type in each.parameters.values()), None)


def _is_on_device(queue: int) -> bool:
    properties = np.zeros(1, np.uint64)
    raw.call("clGetCommandQueueInfo", queue, CL.QUEUE_PROPERTIES, properties.nbytes, properties, None)
    return bool(int(properties[0]) & CL.QUEUE_ON_DEVICE)


def _remove_last(items: list[Any], matches: Callable[[Any], bool]) -> bool:
    """Return whether an item was removed."""
    with _REMOVAL_LOCK:
        for index in reversed(range(len(items))):
            if matches(items[index]):
                del items[index]
                return True
    return False
