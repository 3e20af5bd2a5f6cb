/*!
# Reduced by piglit-cl fuzz. An atomic on a local variable.
[config]
kernel_name: k
[test]
global_size: 2 0 0
local_size: 2 0 0
arg_in: 0 buffer uint[2] repeat 0
arg_out: 0 buffer uint[2] repeat 1
!*/
kernel void k(global uint *out) {
    local int s2;
    if ((uint)get_local_id(0) == 0u)
        s2 = 1;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    atomic_min(&s2, 1);
    out[get_global_id(0)] ^= 1u;
}
