"""A recorded launch that can be updated, with a host model of its output."""

import ctypes

import numpy as np
from piglit_cl.api.bundled_tests.extensions.cl_khr_command_buffer._command_buffers import LAUNCH, CommandBuffer

from piglit_cl.api import CL
from piglit_cl.opencl.arguments import encode_argument
from piglit_cl.opencl.c_types import get_dtype
from piglit_cl.spec import get_structs

UPDATE = "clUpdateMutableCommandsKHR"
CONFIG_TYPE = CL.STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR
FIELDS = {
    name: getattr(CL, f"MUTABLE_DISPATCH_{name}_KHR")
    for name in ("GLOBAL_OFFSET", "GLOBAL_SIZE", "LOCAL_SIZE", "ARGUMENTS", "EXEC_INFO")
}
#: The output has a record for each of the first ITEM_COUNT global IDs in dimension 0.
ITEM_COUNT, RECORD_LENGTH = 32, 8
SOURCE = f"""
kernel void trace(global uint *out, uint value) {{
    size_t i = get_global_id(0);
    uint last = get_work_dim() - 1;
    if (i < {ITEM_COUNT} && (!last || get_global_id(last) == get_global_offset(last)))
        vstore8((uint8)(value, get_global_offset(0), get_global_size(0), get_local_size(0), get_global_offset(last),
                        get_global_size(last), get_local_size(last), get_num_groups(0)), i, out);
}}

typedef struct {{ uchar tag; uint words[3]; }} record;

kernel void gather(global uint *out, global const uint *in, record by_value, volatile local uint *words, uint count) {{
    for (uint i = 0; i < count; i++)
        words[i] = i;
    out[0] = in ? in[0] : 0;
    out[1] = by_value.words[2];
    out[2] = 0;
    for (uint i = 0; i < count; i++)
        out[2] += words[i];
}}
"""


def get_capabilities(cl):
    return cl.get(cl.device, "CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR")


def require_fields(cl, *names):
    for name in names:
        if not get_capabilities(cl) & FIELDS[name]:
            cl.skip(f"needs CL_MUTABLE_DISPATCH_{name}_KHR")


def make_structs(cl, struct_name, *rows):
    """Return an array of C structs. Each row has members by name; an array member is stored as its address."""
    members = get_structs()[struct_name]
    structs = np.zeros(len(rows), np.dtype([(name, get_dtype(c_type)) for name, c_type in members.items()], align=True))
    for struct, row in zip(structs, rows):
        for name, value in row.items():
            if isinstance(value, list):
                value = np.array(value, np.uintp)
            if isinstance(value, np.ndarray):
                cl.resources.host_allocations.append(value)
                value = value.ctypes.data
            struct[name] = value or 0
    return structs


def make_argument_list(cl, values):
    """Return the members of a config that set `values`, which are kernel arguments by index."""
    rows = [
        dict(zip(("arg_index", "arg_size", "arg_value"), (index, *encode_argument(value)[1])))
        for index, value in values.items()
    ]
    return {"num_args": len(rows), "arg_list": make_structs(cl, "cl_mutable_dispatch_arg_khr", *rows)}


def make_svm_list(cl, index, pointer):
    row = {"arg_index": index, "arg_value": pointer}
    return {"num_svm_args": 1, "arg_svm_list": make_structs(cl, "cl_mutable_dispatch_arg_khr", row)}


def make_exec_info_list(cl, pointers, name=CL.KERNEL_EXEC_INFO_SVM_PTRS):
    row = {
        "param_name": name,
        "param_value_size": len(pointers) * ctypes.sizeof(ctypes.c_void_p),
        "param_value": pointers,
    }
    return {"num_exec_infos": 1, "exec_info_list": make_structs(cl, "cl_mutable_dispatch_exec_info_khr", row)}


def make_update_arguments(command_buffer, *configs):
    types = [CONFIG_TYPE] * len(configs)
    return {
        "command_buffer": command_buffer,
        "num_configs": len(configs),
        "config_types": types,
        "configs": list(configs),
    }


def create_mutable_buffer(cl, *queues, flags=0, **options):
    return CommandBuffer(cl, *queues, flags=CL.COMMAND_BUFFER_MUTABLE_KHR | flags, **options)


class Dispatch:
    """A recorded launch. `sizes` has its NDRange as the arguments of clCommandNDRangeKernelKHR."""

    def __init__(self, cl, kernel, command_buffer=None, properties=None, **sizes):
        self.cl, self.kernel = cl, kernel
        self.command_buffer = command_buffer or create_mutable_buffer(cl)
        self.sizes = {"global_work_size": [1], "local_work_size": [1]} | sizes
        self.work_dim, handle = len(self.sizes["global_work_size"]), np.zeros(1, np.uintp)
        self.command_buffer.record(
            LAUNCH, properties=properties, kernel=kernel, work_dim=self.work_dim, mutable_handle=handle, **self.sizes
        )
        cl.check(handle[0], f"{LAUNCH} gave no mutable_handle")
        self.int_ptr = int(handle[0])

    def make_config(self, **members):
        row = {"command": self.int_ptr, "work_dim": self.work_dim} | members
        return make_structs(self.cl, "cl_mutable_dispatch_config_khr", row)

    def update(self, **members):
        self.cl.call_checked(UPDATE, **make_update_arguments(self.command_buffer, self.make_config(**members)))
        self.sizes |= {name: value for name, value in members.items() if "_work_" in name}


class TracedDispatch(Dispatch):
    """A launch of `trace`. `value` is the scalar argument that the next run must have."""

    def __init__(self, cl, command_buffer=None, properties=None, **sizes):
        self.output, self.value = cl.buffer(4 * ITEM_COUNT * RECORD_LENGTH), 1000
        kernel = cl.kernel(SOURCE, "trace", self.output, np.uint32(self.value))
        super().__init__(cl, kernel, command_buffer, properties, **{"global_work_size": [8]} | sizes)

    def make_value_change(self, value):
        self.value = value
        return make_argument_list(self.cl, {1: np.uint32(value)})

    def clear_output(self):
        zeros = np.zeros(ITEM_COUNT * RECORD_LENGTH, np.uint32)
        self.cl.clEnqueueWriteBuffer(self.cl.queue, self.output, True, 0, zeros.nbytes, zeros)
        self.cl.clFinish(self.cl.queue)

    def check_output(self, description="the trace"):
        offset = self.sizes.get("global_work_offset") or [0]
        ranges = offset, self.sizes["global_work_size"], self.sizes["local_work_size"]
        first, last = ([values[index] for values in ranges] for index in (0, -1))
        expected = np.zeros((ITEM_COUNT, RECORD_LENGTH), np.uint32)
        expected[first[0] : first[0] + first[1]] = [self.value, *first, *last, first[1] // first[2]]
        self.cl.check_equal(self.cl.read(self.output, np.uint32), expected.ravel(), description)

    def check_run(self, description="the trace"):
        self.clear_output()
        self.command_buffer.run()
        self.check_output(description)


def create_finalized_trace(cl, *fields, **options):
    require_fields(cl, *fields)
    dispatch = TracedDispatch(cl, **options)
    dispatch.command_buffer.finalize()
    return dispatch
