"""Kernels with as many arguments as a device allows (API 4.2, CL_DEVICE_MAX_PARAMETER_SIZE)."""


def get_pointer_size(cl):
    return cl.limits.address_bits // 8


def get_max_argument_count(cl):
    return 128 if cl.limits.max_parameter_size <= 1024 else 255


def fit_argument_count(cl, limit, other_count=1):
    """Return how many objects, up to `limit`, a kernel can take beside `other_count` others.

    As in the CTS, a memory object or a sampler counts as one pointer.
    """
    count = min(get_max_argument_count(cl), cl.limits.max_parameter_size // get_pointer_size(cl)) - other_count
    cl.check(min(limit, count) >= 1, f"expected a limit and a parameter size that allow an argument, got {limit}")
    return min(limit, count)


def render_kernel(count, parameter, statement, first_parameters="global uint *out", prelude=""):
    """Return the kernel `run`, with `parameter` and `statement` once for each index, which replaces `#`."""
    parameters, statements = ([text.replace("#", str(k)) for k in range(count)] for text in (parameter, statement))
    signature = ",\n".join(filter(None, [first_parameters, *parameters]))
    return f"{prelude}\nkernel void run({signature})\n{{\n" + "\n".join(statements) + "\n}\n"
