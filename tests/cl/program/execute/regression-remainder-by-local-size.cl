/*!
# Reduced by piglit-cl fuzz. A multiple of the global ID, modulo the local size.
[config]
kernel_name: k
[test]
global_size: 16 0 0
local_size: 16 0 0
arg_in: 0 buffer uint[16] repeat 0
arg_out: 0 buffer uint[16] 0 6 12 18 8 14 20 10 16 22 12 18 24 14 20 26
!*/
kernel void k(global uint *out) {
    out[get_global_id(0)] ^= ((uint)get_global_id(0) - (uint)get_local_id(0)) + (((uint)get_global_id(0) * 949u) % (uint)get_local_size(0));
    out[get_global_id(0)] += (uint)get_local_id(0);
}
