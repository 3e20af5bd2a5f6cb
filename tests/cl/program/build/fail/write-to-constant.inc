/* With ILLEGAL this must be rejected. Without it this is the control, which must build. */
#ifdef ILLEGAL
kernel void test(constant int *out)
#else
kernel void test(global int *out)
#endif
{
    *out = 1;
}
