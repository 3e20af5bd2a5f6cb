/*!
[config]
name: Values that trade places in a loop
global_size: 5 0 0

[test]
name: rotate three values
kernel_name: rotate_three
arg_in:  0 buffer int[5] 0 1 2 3 7
arg_out: 1 buffer int[5] 123 231 312 123 231

[test]
name: fibonacci
kernel_name: fibonacci
arg_in:  0 buffer uint[5] 0 1 10 47 48
arg_out: 1 buffer uint[5] 0 1 55 2971215073 512559680   # The last one wraps around.
!*/

kernel void rotate_three(global const int *turns, global int *out)
{
    size_t i = get_global_id(0);
    int a = 1, b = 2, c = 3;
    for (int turn = 0; turn < turns[i]; turn++) {
        int first = a;
        a = b;
        b = c;
        c = first;
    }
    out[i] = 100 * a + 10 * b + c;
}

kernel void fibonacci(global const uint *index, global uint *out)
{
    size_t i = get_global_id(0);
    uint current = 0, next = 1;
    for (uint left = index[i]; left; left--) {
        uint sum = current + next;
        current = next;
        next = sum;
    }
    out[i] = current;
}
