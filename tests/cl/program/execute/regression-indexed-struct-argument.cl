/*!
# Reduced by piglit-cl fuzz. The local ID indexes an array in a struct argument.
[config]
kernel_name: k
[test]
global_size: 2 0 0
local_size: 2 0 0
arg_in: 0 buffer uint[2] repeat 0
arg_out: 0 buffer uint[2] 2 3
arg_in: 1 uint16 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16
!*/
typedef struct { uint a; uint b[15]; } S0;
kernel void k(global uint *out, S0 a2) {
    out[get_global_id(0)] ^= a2.b[get_local_id(0)];
}
