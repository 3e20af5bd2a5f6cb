/* With ILLEGAL this must be rejected. Without it this is the control, which must build. */
kernel void test(global float2 *in, global float *out)
{
#ifdef ILLEGAL
    *out = (*in).z;
#else
    *out = (*in).y;
#endif
}
