/*!
# Reduced by piglit-cl fuzz. A static function indexes a struct through a restrict parameter.
[config]
kernel_name: k
clc_version_min: 12
require_device_features: fp64 int64
[test]
global_size: 2 0 0
local_size: 2 0 0
arg_in: 0 buffer uint[2] repeat 0
arg_out: 0 buffer uint[2] repeat 0
arg_in: 1 buffer ulong[2] 1 2
!*/
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF
typedef struct { double a[4]; } S0;
static ulong f0(global const ulong *restrict p1, S0 a1) {
    return as_ulong(a1.a[(uint)*p1]);
}
kernel void k(global uint *restrict out, global const ulong *in1) {
    S0 v1 = {{1.0}};
    ulong v2 = 0UL;
    v2 = f0(&in1[1u], v1);
    out[get_global_id(0)] += (uint)v2;
}
