/*!
[config]
name: Work-items trade values through local memory (OpenCL C 6.15.8)
kernel_name: reverse_each_group

[test]
name: three groups of four
global_size: 12 0 0
local_size: 4 0 0
arg_in:  0 buffer int[12] 1 2 3 4  5 6 7 8  9 10 11 12
arg_out: 1 buffer int[12] 4 3 2 1  8 7 6 5  12 11 10 9
arg_in:  2 buffer int[4] NULL
!*/

kernel void reverse_each_group(global const int *in, global int *out, local int *shared)
{
    size_t lid = get_local_id(0);
    shared[lid] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = shared[get_local_size(0) - 1 - lid];
}
