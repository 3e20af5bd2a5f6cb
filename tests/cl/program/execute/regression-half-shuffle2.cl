/*!
# Reduced by piglit-cl fuzz. shuffle2 of half4 vectors gives a half16.
[config]
kernel_name: k
require_device_features: fp16
[test]
global_size: 2 0 0
local_size: 2 0 0
arg_in: 0 buffer uint[2] repeat 0
arg_out: 0 buffer uint[2] repeat 1
!*/
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF
kernel void k(global uint *out) {
    if (any((half16)((half)1.0f) != shuffle2((half4)((half)1.0f), (half4)((half)1.0f), (ushort16)((ushort)(uint)get_local_id(0)))))
        return;
    out[get_global_id(0)] ^= 1u;
}
