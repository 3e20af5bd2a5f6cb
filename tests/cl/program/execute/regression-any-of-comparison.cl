/*!
# Reduced by piglit-cl fuzz. any of a vector comparison.
[config]
kernel_name: k
[test]
global_size: 2 0 0
local_size: 2 0 0
arg_in: 0 buffer uint[2] repeat 0
arg_out: 0 buffer uint[2] repeat 2
arg_in: 1 uint 1
!*/
kernel void k(global uint *out, uint a0) {
    uint v0 = 1u;
    if (any((uint3)(1u) <= (uint3)(a0)))
        v0 += 1u;
    out[get_global_id(0)] += v0;
}
