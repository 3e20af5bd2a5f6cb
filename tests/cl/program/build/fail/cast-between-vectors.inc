/* With ILLEGAL this must be rejected. Without it this is the control, which must build. */
kernel void test(global int4 *in, global float4 *out)
{
#ifdef ILLEGAL
    *out = (float4)*in;
#else
    *out = convert_float4(*in);
#endif
}
