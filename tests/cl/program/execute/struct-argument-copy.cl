/*!
[config]
name: Each work-item has its own copy of an argument (C99 6.9.1)
global_size: 4 0 0
local_size: 4 0 0

[test]
name: struct written at a dynamic index
kernel_name: change_struct
arg_in:  0 uint4 10 20 30 40    # The struct has the size and the layout of this vector.
arg_in:  1 buffer uint[4] 1 0 3 1
arg_out: 2 buffer uint[4] 101 102 103 104
!*/

typedef struct { uint x[4]; } Four;

kernel void change_struct(Four four, global const uint *index, global uint *out)
{
    uint i = get_global_id(0);
    four.x[index[i]] += i + 1;
    out[i] = four.x[0] + four.x[1] + four.x[2] + four.x[3];
}
