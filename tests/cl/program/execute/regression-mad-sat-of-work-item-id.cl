/*!
# Reduced by piglit-cl fuzz. mad_sat of a value that differs between work-items.
[config]
kernel_name: k
[test]
global_size: 8 0 0
local_size: 8 0 0
arg_in: 0 buffer uint[8] repeat 0
arg_out: 0 buffer uint[8] 0 4294967294 4294967294 4294967294 4294967294 4294967294 4294967294 4294967294
arg_in: 1 uint 4294967295
!*/
typedef struct { uint a; uint b; uint c; } S0;
kernel void k(global uint *out, uint a0) {
    uint v0 = 1u;
    v0 ^= mad_sat(a0, (uint)get_global_id(0), 1u);
    S0 v1 = {v0, 9u, a0};
    out[get_global_id(0)] ^= v1.a;
}
