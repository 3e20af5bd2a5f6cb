"""Packets of every type, without a reservation and with one of each scope (OpenCL C 6.15.18 and 6.15.20)."""

import numpy as np

from piglit_cl import python_test
from piglit_cl.numeric.types import SCALARS
from piglit_cl.testing.operands import generate_values

from . import pipes

#: By type: the scalar type of its elements, and their count.
PACKET_TYPES = {name: (scalar, 1) for name, scalar in SCALARS.items()} | {
    "short8": (SCALARS["short"], 8),
    "record": (SCALARS["uint"], 3),
}
RECORD = "typedef struct { int a; short b; uchar c[6]; } record;\n"


def render_kernels(type_name, scope):
    """Both forms of kernel are named read_TYPE and write_TYPE."""
    source = pipes.UNRESERVED_KERNELS.format(name=type_name)
    if scope:
        fields = dict(zip(("prefix", "size", "first", "member"), pipes.RESERVATION_SCOPES[scope]))
        template = pipes.RESERVED_KERNEL.replace("int p, global int *data", f"{type_name} p, global {type_name} *data")
        template = template.replace("reserved_{access}", "{access}_" + type_name)
        source = "".join(
            template.format(access=access, packets_per_item=pipes.PACKETS_PER_ITEM, **fields)
            for access in ("read", "write")
        )
    return f"{PACKET_TYPES[type_name][0].pragma}\n{source}"


def create_test(scope):
    @python_test(f"Pipe types with {f'{scope} reservations' if scope else 'no reservation'}", requires=pipes.PIPES)
    def check_types(cl):
        cl.require(features="subgroups" * (scope == "sub-group"))

        names = [name for name, (scalar, _) in PACKET_TYPES.items() if scalar.feature in {"", *cl.info.features}]
        source = RECORD + "".join(render_kernels(name, scope) for name in names)

        def check_type(name):
            scalar, length = PACKET_TYPES[name]
            cl.require(features=scalar.feature)
            program = cl.build_once(source, language="3.0" if scope == "sub-group" else "2.0")
            size = min(cl.group_size(program, f"{access}_{name}", pipes.GROUP_SIZE) for access in ("read", "write"))
            item_count = pipes.GROUP_COUNT * size
            count = item_count * (pipes.PACKETS_PER_ITEM if scope else 1)
            data, out = generate_values(cl.rng, scalar.dtype, count * length), cl.output(scalar.dtype, count * length)
            pipe, sizes = (
                pipes.create_pipe(cl, length * scalar.size, count),
                {"global_size": [item_count], "local_size": [size]},
            )
            for access, memory in (("write", cl.buffer(data)), ("read", out)):
                ranges = [cl.output(np.uint32, 2 * item_count)] * bool(scope)
                codes = cl.output(np.int32, item_count)
                cl.launch(program, f"{access}_{name}", pipe, memory, codes, *ranges, **sizes, expected={2: 0})
            # Reservations of equal size keep their packets together and in order. Sub-groups may differ in size.
            run_length = {"work-item": pipes.PACKETS_PER_ITEM, "work-group": pipes.PACKETS_PER_ITEM * size}.get(
                scope, 1
            )
            actual, expected = (sorted(each.reshape(-1, run_length * length).tolist()) for each in (out.read(), data))
            cl.check_equal(
                np.array(actual, scalar.dtype), np.array(expected, scalar.dtype), "the sorted runs of packets"
            )

        for name in PACKET_TYPES:
            cl.subtest(name, check_type, name)

    return check_types


globals().update({f"scope_{scope}": create_test(scope) for scope in ("", *pipes.RESERVATION_SCOPES)})
