/*!
# One element of the expected output is not what the kernel writes.
[config]
name: wrong value

[test]
kernel_name: count
global_size: 1 0 0
arg_out: 0 buffer int[3] 1 2 4
!*/
kernel void count(global int *out) { for (int i = 0; i < 3; i++) out[i] = i + 1; }
