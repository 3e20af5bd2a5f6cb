/*!
# Reduced by piglit-cl fuzz. A vector comparison, converted to a wider type.
[config]
kernel_name: k
[test]
global_size: 2 0 0
local_size: 2 0 0
arg_in: 0 buffer uint[2] repeat 0
arg_out: 0 buffer uint[2] repeat 4294967294
arg_in: 1 buffer uint[7] 1 2 3 4 5 6 7
!*/
#pragma OPENCL FP_CONTRACT OFF
typedef struct { float a; uint16 b; } S0;
typedef struct { short16 a; uint b; short c; S0 d; } S1;
kernel void k(global uint *out, global const uint *in0) {
    local S1 s0[32];
    S1 v1 = {(short16)(1)};
    s0[get_local_id(0)] = v1;
    s0[get_local_id(0)].a ^= convert_short16((char16)(1) < (char16)(as_char((uchar)in0[1u])));
    out[get_global_id(0)] += (uint)s0[get_local_id(0)].a.s1;
}
