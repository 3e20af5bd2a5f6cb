/*!
# Reduced by piglit-cl fuzz. A large private array has one initializer.
[config]
kernel_name: k
[test]
global_size: 2 0 0
local_size: 2 0 0
arg_in: 0 buffer uint[2] repeat 0
arg_out: 0 buffer uint[2] repeat 1
!*/
kernel void k(global uint *out) {
    uint s0_part = 1u;
    uint v2[256] = {1u};
    s0_part = v2[1u];
    out[get_global_id(0)] += 1u;
}
