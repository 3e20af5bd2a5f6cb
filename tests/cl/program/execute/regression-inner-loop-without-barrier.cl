/*!
# Reduced by piglit-cl fuzz. A uniform loop inside a divergent loop, in a kernel with no barrier.
[config]
kernel_name: k
[test]
global_size: 6 0 0
local_size: 3 0 0
arg_in: 0 buffer uint[6] repeat 0
arg_out: 0 buffer uint[6] 1 0 0 1 0 0
!*/
kernel void k(global uint *out) {
    uint v0 = 1u;
    uint i0 = (uint)get_local_id(0);
    do {
        i0 += (uint)get_local_size(0);
        uint i1 = 0u;
        while (i1 < 3u) {
            i1 += 1u;
            v0 ^= 1u;
        }
    } while (i0 < ((uint)get_local_size(0) + 1u));
    out[get_global_id(0)] += v0;
}
