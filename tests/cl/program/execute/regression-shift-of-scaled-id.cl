/*!
# Reduced by piglit-cl fuzz. A multiple of the global ID, shifted right, lives across a barrier.
[config]
kernel_name: k
[test]
global_size: 16 0 0
local_size: 16 0 0
arg_in: 0 buffer uint[16] repeat 0
arg_out: 0 buffer uint[16] 2145301756 2145302653 2145303549 2145304446 2145305342 2145306239 2145307135 2145308032 2145308928 2145309825 2145310721 2145311618 2145312514 2145313411 2145314307 2145315204
!*/
kernel void k(global uint *out) {
    int v1 = (as_int((uint)get_global_id(0) * 1793u) >> 1) - (7 >> 1);
    uint v4 = ((uint)v1 / (((uint)get_global_id(0) * 1793u) | 1u)) / (-((uint)get_global_id(0)) | 1u);
    barrier(CLK_GLOBAL_MEM_FENCE);
    for (uint i1 = 0u; i1 < ((((uint)get_local_id(0) ^ 2u) % 2u) + 1u); i1 += 1u)
        v4 = (i1 << 0u) + (0u ^ 2145301759u);
    out[get_global_id(0)] += v4;
    out[get_global_id(0)] += (uint)v1;
}
