/*!
# Reduced by piglit-cl fuzz. A lane of a vector argument is read in a divergent branch.
[config]
kernel_name: k
[test]
global_size: 2 0 0
local_size: 2 0 0
arg_in: 0 buffer uint[2] repeat 0
arg_out: 0 buffer uint[2] repeat 14
arg_in: 1 uint16 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16
arg_in: 2 buffer uchar[7] NULL
!*/
kernel void k(global uint *out, uint16 a1, local char *s0) {
    char v2 = (char)1;
    s0[get_local_id(0)] = (char)1;
    do {
        if (1u == ((((uint)get_local_id(0) & 1u) != 0u) ? convert_uint_sat(s0[get_local_id(0)]) : 1u))
            v2 = as_char((uchar)a1.sd);
        else
            s0[get_local_id(0)] ^= (char)1;
    } while ((uint)get_group_id(0));
    out[get_global_id(0)] ^= (uint)v2;
}
