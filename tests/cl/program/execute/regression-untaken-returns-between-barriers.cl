/*!
# Reduced by piglit-cl fuzz. Two untaken returns between two barriers.
[config]
kernel_name: k
require_device_features: int64
[test]
global_size: 2 0 0
local_size: 2 0 0
arg_in: 0 buffer uint[2] repeat 0
arg_out: 0 buffer uint[2] repeat 1
!*/
kernel void k(global uint *out) {
    local uint s2;
    uint gid = (uint)get_global_id(0);
    if ((uint)get_local_id(0))
        s2 = (uint)get_local_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    if ((uint)get_group_id(0))
        return;
    if ((ulong)gid > 1UL)
        return;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[gid] ^= s2;
}
