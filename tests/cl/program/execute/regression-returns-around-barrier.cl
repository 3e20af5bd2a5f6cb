/*!
# Reduced by piglit-cl fuzz. An untaken return before a barrier, and a divergent return after it.
[config]
kernel_name: k
[test]
global_size: 32 0 0
local_size: 32 0 0
arg_in: 0 buffer uint[32] repeat 0
arg_out: 0 buffer uint[32] 0 1 1 1 1 0 1 1 1 1 0 1 1 1 1 0 1 1 1 1 0 1 0 0 0 0 0 0 0 0 0 0
arg_in: 1 uint 96
!*/
kernel void k(global uint *out, uint limit) {
    if ((uint)get_local_id(0) >= limit)
        return;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (((uint)get_local_id(0) >= 22u) || ((((uint)get_local_id(0) * 4u) % 5u) == 0u))
        return;
    out[get_global_id(0)] ^= 1u;
}
