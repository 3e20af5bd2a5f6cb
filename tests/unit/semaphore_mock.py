"""Semaphores and external memory on top of a real driver's commands and user events, with optional faults."""

import ctypes
import os
from dataclasses import dataclass, field, replace

import numpy as np

from piglit_cl.api import ApiTest
from piglit_cl.opencl import raw
from piglit_cl.opencl.queries import query_value
from piglit_cl.spec import CL

EXTENSIONS = {
    "cl_khr_semaphore",
    "cl_khr_pci_bus_info",
    *(f"cl_khr_external_semaphore{suffix}" for suffix in ("", "_opaque_fd", "_sync_fd")),
    *(f"cl_khr_external_memory{suffix}" for suffix in ("", "_opaque_fd")),
}
OPAQUE_FD, SYNC_FD = HANDLE_TYPES = [CL.SEMAPHORE_HANDLE_OPAQUE_FD_KHR, CL.SEMAPHORE_HANDLE_SYNC_FD_KHR]
DEVICE_LIST, EXPORT_LIST = CL.SEMAPHORE_DEVICE_HANDLE_LIST_KHR, CL.SEMAPHORE_EXPORT_HANDLE_TYPES_KHR
MEMORY_FD = CL.EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR
LISTS = {
    CL.DEVICE_PCI_BUS_INFO_KHR: [0, 3, 0, 0],
    CL.DEVICE_EXTERNAL_MEMORY_IMPORT_ASSUME_LINEAR_IMAGES_HANDLE_TYPES_KHR: [],
}
for owner in ("DEVICE", "PLATFORM"):
    for suffix, values in {
        "SEMAPHORE_TYPES": [CL.SEMAPHORE_TYPE_BINARY_KHR],
        "SEMAPHORE_IMPORT_HANDLE_TYPES": HANDLE_TYPES,
        "SEMAPHORE_EXPORT_HANDLE_TYPES": HANDLE_TYPES,
        "EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES": [MEMORY_FD],
    }.items():
        LISTS[getattr(CL, f"{owner}_{suffix}_KHR")] = values
ALREADY_SIGNALED = object()


class CallError(Exception):
    pass


def check_condition(condition, code):
    if not condition:
        raise CallError(code)


def map_array(address, count, c_type=ctypes.c_uint64):
    return (c_type * count).from_address(address) if count else []


def write_value(values, dtype, size, address, size_address):
    data = np.array(values, dtype).tobytes()
    if address:
        check_condition(size >= len(data), CL.INVALID_VALUE)
        ctypes.memmove(address, data, len(data))
    if size_address:
        map_array(size_address, 1)[0] = len(data)


@dataclass
class Semaphore:
    context: int
    properties: list
    device: int
    export_types: list
    import_type: int = 0
    reference_count: int = 1
    #: The event of the signal that no wait has consumed. Semaphores that share a payload share this list.
    signals: list = field(default_factory=list)


class MockDriver:
    def __init__(self, fault, load_function):
        self.fault, self.load_function = fault, load_function
        self.semaphores, self.payloads, self.command_types = {}, {}, {}
        self.callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)(
            lambda event, status, user_event: self.call_driver("clSetUserEventStatus", user_event, CL.COMPLETE)
        )

    def call_driver(self, name, *args):
        return self.load_function(name, None)(*args)

    def find_function(self, name, platform):
        if not hasattr(self, name):
            return self.load_function(name, platform)

        def call_method(*args):
            code, result = CL.SUCCESS, None
            try:
                result = getattr(self, name)(*args)
            except CallError as error:
                code = error.args[0]
            if not name.startswith("clCreate"):
                return result or code
            if args[-1]:
                map_array(args[-1], 1, ctypes.c_int32)[0] = code
            return result

        return call_method

    def get_semaphore(self, handle):
        check_condition(handle in self.semaphores, CL.INVALID_SEMAPHORE_KHR)
        return self.semaphores[handle]

    def clGetPlatformInfo(self, platform, name, *output):
        if name in LISTS:
            return write_value(LISTS[name], "u4", *output)
        return self.call_driver("clGetPlatformInfo", platform, name, *output)

    def clGetDeviceInfo(self, device, name, *output):
        if device and name in LISTS:
            return write_value(LISTS[name], "u4", *output)
        if device and name == CL.DEVICE_EXTENSIONS:
            return write_value(list(" ".join(EXTENSIONS).encode() + b"\0"), "u1", *output)
        return self.call_driver("clGetDeviceInfo", device, name, *output)

    def clGetEventInfo(self, event, name, *output):
        if name == CL.EVENT_COMMAND_TYPE and event in self.command_types:
            return write_value(self.command_types[event], "u4", *output)
        return self.call_driver("clGetEventInfo", event, name, *output)

    def clCreateBufferWithProperties(self, *args):
        raise CallError(CL.INVALID_PROPERTY)

    def clCreateSemaphoreWithPropertiesKHR(self, context, address, errcode_ret):
        check_condition(context, CL.INVALID_CONTEXT)
        check_condition(address, CL.INVALID_VALUE)
        words, index, values = ctypes.cast(address, ctypes.POINTER(ctypes.c_uint64)), 0, {}
        while name := words[index]:
            is_known = name in (CL.SEMAPHORE_TYPE_KHR, DEVICE_LIST, EXPORT_LIST, *HANDLE_TYPES)
            check_condition(is_known and name not in values, CL.INVALID_PROPERTY)
            start = index = index + 1
            while name in (DEVICE_LIST, EXPORT_LIST) and words[index]:
                index += 1
            values[name] = words[start:index] if name in (DEVICE_LIST, EXPORT_LIST) else words[index]
            index += 1
        check_condition(CL.SEMAPHORE_TYPE_KHR in values, CL.INVALID_VALUE)
        check_condition(values[CL.SEMAPHORE_TYPE_KHR] == CL.SEMAPHORE_TYPE_BINARY_KHR, CL.INVALID_PROPERTY)
        context_devices, export_types = query_value("CL_CONTEXT_DEVICES", context), values.get(EXPORT_LIST, [])
        check_condition(DEVICE_LIST in values or len(context_devices) == 1, CL.INVALID_PROPERTY)
        devices = values.get(DEVICE_LIST, context_devices)
        check_condition(len(devices) == 1 and devices[0] in context_devices, CL.INVALID_DEVICE)
        check_condition(len(export_types) < 2, CL.INVALID_VALUE)
        check_condition(set(export_types) <= set(HANDLE_TYPES), CL.INVALID_PROPERTY)
        semaphore = Semaphore(context, words[: index + 1], devices[0], export_types)
        for handle_type in values.keys() & HANDLE_TYPES:
            check_condition(not export_types, CL.INVALID_OPERATION)
            semaphore.import_type = handle_type
            self.import_payload(semaphore, ctypes.c_int32(values[handle_type]).value)
        self.semaphores[id(semaphore)] = semaphore
        return id(semaphore)

    def import_payload(self, semaphore, descriptor):
        check_condition(descriptor == -1 or os.path.lexists(f"/dev/fd/{descriptor}"), CL.INVALID_VALUE)
        signals = [ALREADY_SIGNALED] if descriptor == -1 else self.payloads[os.fstat(descriptor).st_ino]
        semaphore.signals = list(signals) if self.fault == "import copies the payload" else signals

    def clReImportSemaphoreSyncFdKHR(self, handle, properties, descriptor):
        check_condition(self.get_semaphore(handle).import_type == SYNC_FD, CL.INVALID_SEMAPHORE_KHR)
        self.import_payload(self.semaphores[handle], descriptor)

    def clGetSemaphoreHandleForTypeKHR(self, handle, device, handle_type, *output):
        semaphore = self.get_semaphore(handle)
        check_condition(device == semaphore.device, CL.INVALID_DEVICE)
        check_condition(handle_type in semaphore.export_types, CL.INVALID_VALUE)
        descriptor = os.memfd_create("semaphore")
        self.payloads[os.fstat(descriptor).st_ino] = semaphore.signals
        if handle_type == SYNC_FD:
            semaphore.signals = []
        write_value(descriptor, "i4", *output)

    def clRetainSemaphoreKHR(self, handle):
        self.get_semaphore(handle).reference_count += 1

    def clReleaseSemaphoreKHR(self, handle):
        self.get_semaphore(handle).reference_count -= 1

    def clGetSemaphoreInfoKHR(self, handle, name, *output):
        semaphore = self.get_semaphore(handle)
        values = {
            CL.SEMAPHORE_CONTEXT_KHR: (semaphore.context, "u8"),
            CL.SEMAPHORE_REFERENCE_COUNT_KHR: (semaphore.reference_count, "u4"),
            CL.SEMAPHORE_PROPERTIES_KHR: (semaphore.properties, "u8"),
            CL.SEMAPHORE_TYPE_KHR: (CL.SEMAPHORE_TYPE_BINARY_KHR, "u4"),
            CL.SEMAPHORE_PAYLOAD_KHR: (len(semaphore.signals), "u8"),
            CL.SEMAPHORE_EXPORTABLE_KHR: (len(semaphore.export_types), "u4"),
            DEVICE_LIST: (semaphore.device, "u8"),
            EXPORT_LIST: (semaphore.export_types, "u4"),
        }
        check_condition(name in values, CL.INVALID_VALUE)
        write_value(*values[name], *output)

    def validate_command(self, queue, event_count, events):
        """Return the wait list."""
        check_condition(queue, CL.INVALID_COMMAND_QUEUE)
        check_condition(
            bool(event_count) == bool(events) and all(map_array(events, event_count)), CL.INVALID_EVENT_WAIT_LIST
        )
        for event in map_array(events, event_count):
            check_condition(
                query_value("CL_EVENT_CONTEXT", event) == query_value("CL_QUEUE_CONTEXT", queue), CL.INVALID_CONTEXT
            )
            status = query_value("CL_EVENT_COMMAND_EXECUTION_STATUS", event)
            check_condition(status >= 0, CL.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
        return list(map_array(events, event_count))

    def validate_semaphores(self, queue, count, handles):
        check_condition(count, CL.INVALID_VALUE)
        semaphores = [self.get_semaphore(handle) for handle in map_array(handles, count)]
        for semaphore in semaphores:
            check_condition(semaphore.context == query_value("CL_QUEUE_CONTEXT", queue), CL.INVALID_CONTEXT)
            check_condition(semaphore.device == query_value("CL_QUEUE_DEVICE", queue), CL.INVALID_COMMAND_QUEUE)
        return semaphores

    def enqueue_marker(self, queue, wait_list, command_type, event_address):
        """The marker is a fill, since Intel's markers do not wait for the barriers of an out-of-order queue."""
        buffer, _ = raw.create_object("clCreateBuffer", query_value("CL_QUEUE_CONTEXT", queue), 0, 4, None)
        event = np.zeros(1, np.uintp)
        raw.call_checked("clEnqueueFillBuffer", queue, buffer, [0], 4, 0, 4, len(wait_list), wait_list or None, event)
        self.command_types[int(event[0])] = command_type
        if event_address:
            map_array(event_address, 1)[0] = int(event[0])
            self.call_driver("clRetainEvent", int(event[0]))
        return int(event[0])

    def create_user_event(self, queue):
        return self.call_driver("clCreateUserEvent", query_value("CL_QUEUE_CONTEXT", queue), None)

    def clEnqueueSignalSemaphoresKHR(self, queue, count, handles, payloads, event_count, events, event):
        wait_list = self.validate_command(queue, event_count, events)
        semaphores = self.validate_semaphores(queue, count, handles)
        wait_list = [] if self.fault == "signal ignores its wait list" else wait_list
        marker = self.enqueue_marker(queue, wait_list, CL.COMMAND_SEMAPHORE_SIGNAL_KHR, event)
        for semaphore in semaphores:
            semaphore.signals.append(marker)

    def clEnqueueWaitSemaphoresKHR(self, queue, count, handles, payloads, event_count, events, event):
        wait_list = self.validate_command(queue, event_count, events)
        semaphores = self.validate_semaphores(queue, count, handles)
        for semaphore in semaphores[: {"wait ignores semaphores": 0, "wait uses one semaphore": 1}.get(self.fault)]:
            check_condition(semaphore.signals, CL.INVALID_OPERATION)
            signal = semaphore.signals[0] if self.fault == "wait does not reset" else semaphore.signals.pop(0)
            if signal is ALREADY_SIGNALED:
                continue
            if self.fault == "none, but the wait call blocks":
                raw.call_checked("clWaitForEvents", 1, [signal])
            else:
                wait_list.append(self.create_user_event(queue))
                self.call_driver("clSetEventCallback", signal, CL.COMPLETE, self.callback, wait_list[-1])
        self.enqueue_marker(queue, wait_list, CL.COMMAND_SEMAPHORE_WAIT_KHR, event)

    def enqueue_memory_command(self, command_type, queue, count, objects, event_count, events, event):
        wait_list = self.validate_command(queue, event_count, events)
        check_condition(bool(count) == bool(objects), CL.INVALID_VALUE)
        check_condition(not count, CL.INVALID_MEM_OBJECT)
        self.enqueue_marker(queue, wait_list, command_type, event)

    def clEnqueueAcquireExternalMemObjectsKHR(self, *args):
        self.enqueue_memory_command(CL.COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR, *args)

    def clEnqueueReleaseExternalMemObjectsKHR(self, *args):
        self.enqueue_memory_command(CL.COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR, *args)


class MockedTest(ApiTest):
    """Runs the subtests of `test` on the mock."""

    def __init__(self, test, fault=None):
        super().__init__(test.name)
        self._subtests, self._fault = test._subtests, fault

    def run_in_worker(self, context):
        load_function, device = raw._load_function, context.device
        driver = MockDriver(self._fault, load_function)
        _DRIVERS.append(driver)
        raw._load_function = driver.find_function
        context.device = replace(device, extensions=device.extensions | EXTENSIONS)
        try:
            super().run_in_worker(context)
        finally:
            raw._load_function, context.device = load_function, device


#: The real driver may call a mock's callback after its test.
_DRIVERS = []
