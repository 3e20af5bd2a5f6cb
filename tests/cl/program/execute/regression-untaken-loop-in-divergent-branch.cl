/*!
# Reduced by piglit-cl fuzz. An empty loop that is never entered, in a divergent branch before a barrier.
[config]
kernel_name: k
[test]
global_size: 4 0 0
local_size: 4 0 0
arg_in: 0 buffer uint[4] repeat 0
arg_out: 0 buffer uint[4] repeat 1
!*/
kernel void k(global uint *out) {
    local uint s2;
    if ((uint)get_local_id(0) == 1u) {
        while ((uint)get_group_id(0)) { }
        s2 = (uint)get_local_id(0);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] ^= s2;
}
