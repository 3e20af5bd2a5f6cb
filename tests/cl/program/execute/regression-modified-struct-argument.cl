/*!
# Reduced by piglit-cl fuzz. Each work-item modifies its own copy of a struct argument.
[config]
kernel_name: k
[test]
global_size: 2 0 0
local_size: 2 0 0
arg_in: 0 buffer uint[2] repeat 0
arg_out: 0 buffer uint[2] 2 4
arg_in: 1 uint8 1 2 3 4 5 6 7 8
!*/
typedef struct { uint a; uint b[7]; } S0;
kernel void k(global uint *out, S0 a2) {
    a2.b[1u] += 1u;
    out[get_global_id(0)] += a2.b[get_local_id(0)];
}
