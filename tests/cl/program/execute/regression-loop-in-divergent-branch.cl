/*!
# Reduced by piglit-cl fuzz. A uniform loop in a divergent branch, after a conditional barrier.
[config]
kernel_name: k
[test]
global_size: 4 0 0
local_size: 4 0 0
arg_in: 0 buffer uint[4] repeat 0
arg_out: 0 buffer uint[4] 1 1 2 3
arg_in: 1 uint 1
!*/
#pragma OPENCL FP_CONTRACT OFF
kernel void k(global uint *out, uint a0) {
    float3 v1 = (float3)(1.0f);
    if ((uint)get_num_groups(0)) {
        barrier(CLK_GLOBAL_MEM_FENCE);
        if ((uint)get_local_id(0)) {
            for (uint i0 = 0u; i0 < a0; i0 += 1u)
                v1 = ((float4)((float)(uint)get_local_id(0))).s112;
        }
    }
    if ((uint)get_group_id(0))
        return;
    out[get_global_id(0)] += convert_uint_sat_rtz(v1.s1);
}
