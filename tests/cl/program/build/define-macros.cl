/*!
[config]
name: -D defines a macro, as 1 or as the given tokens (API specification 5.8.6.1)
build_options: -D BARE -D COUNT=3+4 -D TYPE=ushort
kernel_name: use_macros
!*/

#if BARE != 1
#error "-D BARE must define BARE as 1"
#endif
#if COUNT * 2 != 11
#error "-D COUNT=3+4 must define COUNT as those tokens, not as their value"
#endif

typedef char type_is_ushort[sizeof(TYPE) == 2 ? 1 : -1];

kernel void use_macros(global TYPE *out)
{
    *out = COUNT;
}
