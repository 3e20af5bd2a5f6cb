/*!
# Reduced by piglit-cl fuzz. A default label that falls through into empty cases.
[config]
kernel_name: k
[test]
global_size: 8 0 0
local_size: 8 0 0
arg_in: 0 buffer uint[8] repeat 0
arg_out: 0 buffer uint[8] 0 0 1 1 0 0 0 1
!*/
kernel void k(global uint *out) {
    uint v1 = 1u;
    switch ((uint)get_local_id(0) % 5u) {
    default:
        v1 ^= 1u;
    case 3: { }
    case 2: { }
    }
    out[get_global_id(0)] += v1;
}
