/*!
[config]
name: Unfiltered image reads and writes (OpenCL C 8.2)
need_image_support: true

[test]
name: coordinates clamp to the edge
kernel_name: fetch
global_size: 4 0 0
arg_in:  0 image uchar4 1 2 3 4   5 6 7 8   9 10 11 12   13 14 15 16 \
           image_type 2d image_width 2 image_height 2                \
           image_channel_order RGBA image_channel_data_type UNSIGNED_INT8
arg_in:  1 sampler normalized_coords false addressing_mode CLAMP_TO_EDGE filter_mode NEAREST
arg_in:  2 buffer int2[4]  1 0       -3 1         5 5           0 -1
arg_out: 3 buffer uint4[4] 5 6 7 8   9 10 11 12   13 14 15 16   1 2 3 4

[test]
name: each pixel is written
kernel_name: paint
dimensions: 2
global_size: 3 2 0
arg_out: 0 image int4 0 0 0 -9   1 0 1 -9   2 0 2 -9     \
                      0 1 10 -9  1 1 11 -9  2 1 12 -9    \
           image_type 2d image_width 3 image_height 2    \
           image_channel_order RGBA image_channel_data_type SIGNED_INT32
arg_in:  1 int -9
!*/

kernel void fetch(read_only image2d_t image, sampler_t sampler, global const int2 *at, global uint4 *out)
{
    size_t i = get_global_id(0);
    out[i] = read_imageui(image, sampler, at[i]);
}

kernel void paint(write_only image2d_t image, int alpha)
{
    int x = get_global_id(0), y = get_global_id(1);
    write_imagei(image, (int2)(x, y), (int4)(x, y, 10 * y + x, alpha));
}
