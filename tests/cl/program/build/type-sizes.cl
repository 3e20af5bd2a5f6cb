/*!
[config]
name: Sizes of the scalar and vector types (OpenCL C 6.3.1, 6.3.5)
clc_version_min: 11
kernel_name: nothing
!*/

/* An array of negative size does not compile. */
#define SIZE(type, bytes) typedef char size_of_##type[sizeof(type) == (bytes) ? 1 : -1];
#define SIZES(type, bytes)                                                    \
    SIZE(type, bytes) SIZE(type##2, 2 * bytes) SIZE(type##3, 4 * bytes)       \
    SIZE(type##4, 4 * bytes) SIZE(type##8, 8 * bytes) SIZE(type##16, 16 * bytes)

SIZES(char, 1)
SIZES(short, 2)
SIZES(int, 4)
SIZES(float, 4)

kernel void nothing(global int *out)
{
    *out = 0;
}
