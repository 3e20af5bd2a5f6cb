/*!
# Reduced by piglit-cl fuzz. A uniform loop inside a divergent loop, after a barrier.
[config]
kernel_name: k
[test]
global_size: 4 0 0
local_size: 4 0 0
arg_in: 0 buffer uint[4] repeat 0
arg_out: 0 buffer uint[4] 4 8 14 22
!*/
kernel void k(global uint *out) {
    uint v0 = 1u;
    int v1 = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint i0 = 0u;
    while (i0 < (((uint)get_local_id(0) % 4u) + 1u)) {
        i0 += 1u;
        uint i1 = 0u;
        do {
            i1 += 1u;
            v0 += i0;
            v1 ^= 1;
        } while (i1 < 2u);
    }
    out[get_global_id(0)] ^= (uint)v1;
    out[get_global_id(0)] += v0;
}
