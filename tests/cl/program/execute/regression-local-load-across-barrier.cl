/*!
# Reduced by piglit-cl fuzz. A value from local memory lives across a barrier, after which its source changes.
[config]
kernel_name: k
[test]
global_size: 2 0 0
local_size: 2 0 0
arg_in: 0 buffer uint[2] repeat 0
arg_out: 0 buffer uint[2] 4294967295 0
!*/
kernel void k(global uint *out) {
    local uint s0[3];
    uint v0 = (uint)get_local_id(0);
    s0[get_local_id(0)] = 1u;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint v3 = s0[1u];
    barrier(CLK_LOCAL_MEM_FENCE);
    v0 -= v3;
    s0[get_local_id(0)] -= 1u;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    out[get_global_id(0)] += v0;
}
