/*!
# Reduced by piglit-cl fuzz. A struct with arrays of vectors has a constant initializer.
[config]
kernel_name: k
[test]
global_size: 2 0 0
local_size: 2 0 0
arg_in: 0 buffer uint[2] repeat 0
arg_out: 0 buffer uint[2] repeat 1
!*/
typedef struct { short4 a[1]; char b; int4 c[2]; } S1;
kernel void k(global uint *out) {
    uint v0 = 1u;
    S1 v4 = {{(short4)(6, 5, 17, 1)}, as_char((uchar)1), {(int4)(17, 5, 1073741824, 5), (int4)(6, 6, 1429281178, 13)}};
    v0 -= (uint)v4.b;
    out[get_global_id(0)] ^= 1u;
}
