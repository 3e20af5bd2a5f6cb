"""What happens to host memory and handles around a call: the host's writes before it, and the driver's in it."""

import ctypes
from collections.abc import Callable

import numpy as np

from piglit_cl.opencl import raw
from piglit_cl.opencl.c_types import get_dtype, is_pointer
from piglit_cl.repro.expressions import Address, Expression, Load
from piglit_cl.repro.host_memory import Region
from piglit_cl.repro.steps import BinaryQuery, Call, Step
from piglit_cl.repro.symbols import SymbolTable, is_output_pointer
from piglit_cl.spec import CL

#: A larger pitch is the poison value of an output that the driver did not write.
_MAX_PITCH = 1 << 40
_WAITING_CALLS = ("clFinish", "clWaitForEvents")
#: Commands that take host memory without writing it.
_READING_COMMANDS = ("clEnqueueWrite", "clEnqueueFill")


class CallEffects:
    def __init__(self, symbols: SymbolTable, add_step: Callable[[Step], None]) -> None:
        self._symbols, self._add_step = symbols, add_step
        #: The regions that enqueued commands may write.
        self._pending_regions: list[Region] = []
        #: The regions that commands can use without an argument that names them: CL_MEM_USE_HOST_PTR and SVM.
        self._shared_regions: list[Region] = []

    def record_host_writes(self, record: raw.CallRecord, regions: list[Region]) -> None:
        """`regions` are those that the call's arguments refer to."""
        is_command = record.entry.name.startswith("clEnqueue")
        for region in dict.fromkeys([*regions, *(self._shared_regions if is_command else ())]):
            for offset, data in region.take_changes() if region.is_stable else ():
                self._symbols.add_write(region, offset, data)

    def record_driver_effects(self, record: raw.CallRecord, call: Call, regions: list[Region]) -> None:
        name, arguments = record.entry.name, record.arguments
        is_blocking = any(value for key, value in arguments.items() if key.startswith("blocking"))
        for parameter, c_type in record.entry.parameters.items():
            if parameter != "errcode_ret" and is_output_pointer(name, parameter, c_type):
                self._record_output(record, parameter, c_type.removesuffix("*"))
        if record.code:
            return
        if call.result_variable and record.result:
            self._record_result(record, call)
        if name.startswith("clEnqueue") and not name.startswith(_READING_COMMANDS):
            data_regions = [each for each in regions if each.variable.name in ("ptr", "dst_ptr")]
            for region in (*data_regions, *self._shared_regions):
                region.is_stable = False
                self._pending_regions.append(region)
        if name in _WAITING_CALLS or is_blocking:
            for region in dict.fromkeys(self._pending_regions):
                self._add_step(region.take_output())
            self._pending_regions.clear()
        if name in ("clEnqueueUnmapMemObject", "clSVMFree"):
            self._remove_region(arguments.get("mapped_ptr") or arguments.get("svm_pointer") or 0)
        elif name.startswith("clCreate") and arguments.get("flags", 0) & CL.MEM_USE_HOST_PTR:
            self._shared_regions += regions
        elif name == "clGetProgramInfo" and arguments["param_name"] == CL.PROGRAM_BINARIES and arguments["param_value"]:
            self._record_binary(call, arguments["param_value"])

    def remove_regions(self, first_index: int) -> None:
        """Remove the regions whose variable has at least the index `first_index`."""
        self._symbols.memory.remove_regions(first_index)
        for regions in (self._pending_regions, self._shared_regions):
            regions[:] = [each for each in regions if each.variable.index < first_index]

    def _remove_region(self, address: int) -> None:
        self._symbols.memory.remove_driver_region(address)
        for regions in (self._pending_regions, self._shared_regions):
            regions[:] = [each for each in regions if each.array is not None or each.address != address]

    def _record_output(self, record: raw.CallRecord, parameter: str, element_type: str) -> None:
        address = record.arguments[parameter]
        if not (address and (region := self._symbols.memory.find_region(address))) or parameter == "ptr":
            return
        before, output = region.snapshot, region.take_output()
        if not is_pointer(element_type):
            if record.is_explicit:
                self._add_step(output)
            return
        old_handles, handles = (np.frombuffer(data or b"", np.uintp) for data in (before, region.snapshot))
        for index in np.flatnonzero(old_handles != handles).tolist():
            # A call that lists existing objects does not create their handles.
            if not record.entry.name.startswith("clGet") or int(handles[index]) not in self._symbols.handles:
                load = Load(Address(region.variable, index * handles.itemsize), element_type)
                self._symbols.handles[int(handles[index])] = load

    def _record_result(self, record: raw.CallRecord, call: Call) -> None:
        assert call.result_variable
        arguments = record.arguments
        if record.entry.returns != "void*":
            self._symbols.handles[record.result] = call.result_variable
            return
        self._symbols.handles.pop(record.result, None)
        region = Region(call.result_variable, record.result, arguments.get("size", 0))
        if record.entry.name == "clEnqueueMapImage":
            region.size, region.pitches = self._measure_mapped_image(record, call)
        self._symbols.memory.add_region(region)
        if record.entry.name.startswith("clEnqueueMap"):
            region.is_stable = False
            self._pending_regions.append(region)
        else:
            region.snapshot = region.read_content()
            self._shared_regions.append(region)

    def _measure_mapped_image(
        self, record: raw.CallRecord, call: Call
    ) -> tuple[int, tuple[tuple[int, Expression], ...]]:
        """Return the size of the mapping, and its pitches."""
        element_size, size_type = np.zeros(1, np.uintp), get_dtype("size_t")
        raw.call("clGetImageInfo", record.arguments["image"], CL.IMAGE_ELEMENT_SIZE, 8, element_size, None)
        values = dict(zip(record.entry.parameters, record.values))
        width, height, depth = map(int, values["region"][:3])
        pitches: list[tuple[int, Expression]] = []
        for name in ("image_slice_pitch", "image_row_pitch"):
            if isinstance(address := call.arguments[name], Address) and (pitch := int(values[name].view(size_type)[0])):
                pitches += [(pitch, Load(address, "size_t"))] * (pitch < _MAX_PITCH)
        if not pitches:
            return width * int(element_size[0]), ()
        # The layers of a 1D array, which lie along y, are a slice pitch apart.
        is_1d_array = depth == 1 and len(pitches) == 2 and pitches[0][0] < height * pitches[1][0]
        y_stride = pitches[0 if is_1d_array else -1][0]
        return (depth - 1) * pitches[0][0] + (height - 1) * y_stride + width * int(element_size[0]), tuple(pitches)

    def _record_binary(self, call: Call, pointer_address: int) -> None:
        symbols = self._symbols
        query = BinaryQuery(
            call.arguments["program"],
            symbols.create_variable("binary", "unsigned char*"),
            symbols.create_variable("binary_size", "size_t"),
        )
        self._add_step(query)
        symbols.binaries[ctypes.c_size_t.from_address(pointer_address).value] = query
