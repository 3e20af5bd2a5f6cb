/*!
# Reduced by piglit-cl fuzz. A copy of a union keeps its value when the original changes.
[config]
kernel_name: k
[test]
global_size: 2 0 0
local_size: 2 0 0
arg_in: 0 buffer uint[2] repeat 0
arg_out: 0 buffer uint[2] repeat 1
arg_in: 1 uint 1
!*/
typedef union { uint4 a; int b[4]; } U0;
kernel void k(global uint *out, uint a1) {
    U0 v1 = {(uint4)(a1)};
    U0 v2 = v1;
    v1.a.s20 = (uint2)(1u);
    out[get_global_id(0)] ^= v2.a.s1;
}
