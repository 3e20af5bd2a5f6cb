/*!
# Reduced by piglit-cl fuzz. A sub-group function in a kernel that has an empty loop which is never entered.
[config]
kernel_name: k
clc_version_min: 20
require_device_features: subgroups
[test]
global_size: 2 0 0
local_size: 2 0 0
arg_in: 0 buffer uint[2] repeat 0
arg_out: 0 buffer uint[2] repeat 1
arg_in: 1 uint 64
!*/
#ifdef cl_khr_subgroups
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif
kernel void k(global uint *out, uint limit) {
    uint gid = (uint)get_global_id(0);
    uint v1 = sub_group_broadcast(1u, 0);
    while (1u == limit) { }
    out[gid] ^= v1;
}
