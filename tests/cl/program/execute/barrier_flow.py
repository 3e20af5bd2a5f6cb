"""Barriers inside control flow that is uniform within a work-group (OpenCL C 6.15.8)."""

import numpy as np

from piglit_cl import python_test
from piglit_cl.testing.batching import run_batched
from piglit_cl.testing.fixture import LocalMemory
from piglit_cl.testing.ndrange import require_non_uniform_groups

from ._barrier_exchange import PRELUDE, apply_exchanges, check_exchanges, generate_kernel

HEADER = (
    PRELUDE.format(barrier="barrier(CLK_LOCAL_MEM_FENCE)")
    + """
uint inner(local uint *tile, uint lid, uint n, uint v, uint k) { EXCHANGE(k) return v; }

uint outer(local uint *tile, uint lid, uint n, uint v, uint c)
{
    if (c == 1)
        return v;
    return inner(tile, lid, n, inner(tile, lid, n, v, c + 1), 2);
}
"""
)


def simulate_shared_break(v, c):
    for _ in range(9):
        v = apply_exchanges(v, 1)
        if v[c % len(v)] >> 30 == 0:
            break
    return v


def simulate_divergent_loops(v, c):
    for i in range(c):
        v = apply_exchanges(v * np.uint32(5) ** (v >> 30), i + 1)
    return v


def simulate_private_array(v, c):
    saved = []
    for i in range(4):
        saved.append(v)
        v = apply_exchanges(v, i + c)
    return v + np.choose(v >> 30, saved)


#: The body of each kernel, and its model. `v` is the work-item's value, and `c` is uniform within the work-group.
CASES = {
    "loop": ("for (uint i = 0; i < c; i++) EXCHANGE(i + 1)", lambda v, c: apply_exchanges(v, *range(1, c + 1))),
    "do while": ("do EXCHANGE(c + 1) while (c-- > 2);", lambda v, c: apply_exchanges(v, *range(c + 1, min(c, 2), -1))),
    "nested loops": (
        "for (uint i = 0; i < c; i++) { for (uint j = 0; j < i; j++) EXCHANGE(j + 1) EXCHANGE(40) }",
        lambda v, c: apply_exchanges(v, *(k for i in range(c) for k in [*range(1, i + 1), 40])),
    ),
    "if": ("if (c & 1) EXCHANGE(33) v ^= lid;", lambda v, c: apply_exchanges(v, *[33] * (c & 1)) ^ np.arange(len(v))),
    "if else": (
        "if (c > 2) { EXCHANGE(1) EXCHANGE(35) } else EXCHANGE(7) EXCHANGE(2)",
        lambda v, c: apply_exchanges(v, 1, 35, 2) if c > 2 else apply_exchanges(v, 7, 2),
    ),
    "switch": (
        "switch (c) { case 0: EXCHANGE(1) case 3: EXCHANGE(34) break; case 4: break; default: EXCHANGE(5) }",
        lambda v, c: apply_exchanges(v, *{0: [1, 34], 3: [34], 4: []}.get(c, [5])),
    ),
    "continue": (
        "for (uint i = 0; i < 5; i++) { if (i == c) continue; EXCHANGE(i + 1) }",
        lambda v, c: apply_exchanges(v, *(i + 1 for i in range(5) if i != c)),
    ),
    "break on a shared value": (
        """for (uint i = 0; i < 9; i++) {
            EXCHANGE(1)
            tile[lid] = v;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (tile[c % n] >> 30 == 0)
                break;
            barrier(CLK_LOCAL_MEM_FENCE);
        }""",
        simulate_shared_break,
    ),
    "return of a whole group": (
        "if (c == 4) return; EXCHANGE(1) if (c & 1) { *element = ~v; return; } EXCHANGE(36)",
        lambda v, c: v if c == 4 else ~apply_exchanges(v, 1) if c & 1 else apply_exchanges(v, 1, 36),
    ),
    "return of some items after the last barrier": (
        "for (uint i = 0; i < c; i++) EXCHANGE(3) if (v >> 31) return;",
        lambda v, c: np.where(apply_exchanges(v, *[3] * c) >> 31, v, apply_exchanges(v, *[3] * c)),
    ),
    "goto": (
        "again: EXCHANGE(c + 1) if (c >= 2) { c -= 2; goto again; }",
        lambda v, c: apply_exchanges(v, *range(c + 1, 0, -2)),
    ),
    "called functions": ("v = outer(tile, lid, n, v, c);", lambda v, c: v if c == 1 else apply_exchanges(v, c + 1, 2)),
    "divergent loops between barriers": (
        "for (uint i = 0; i < c; i++) { for (uint j = v >> 30; j; j--) v *= 5; EXCHANGE(i + 1) }",
        simulate_divergent_loops,
    ),
    "private array across barriers": (
        "uint saved[4]; for (uint i = 0; i < 4; i++) { saved[i] = v; EXCHANGE(i + c) } v += saved[v >> 30];",
        simulate_private_array,
    ),
    "tree reduction": (
        """tile[lid] = v;
        for (uint step = 1; step < n; step *= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (lid % (2 * step) == 0 && lid + step < n)
                tile[lid] += tile[lid + step];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        v ^= tile[0];""",
        lambda v, c: v ^ v.sum(dtype=np.uint32),
    ),
}


@python_test("barrier_control_flow")
def check_barrier_control_flow(cl):
    kernels = {case: "with_" + case.replace(" ", "_") for case in CASES}
    sources = {case: generate_kernel(kernels[case], body) for case, (body, _) in CASES.items()}

    def create_tile(pitch):
        return LocalMemory(4 * pitch)

    # By subtest name: the key in CASES, and the local size if it is not the default.
    subtests = {case: (case,) for case in CASES}
    for name, local_size in {"one work-item": (1,), "256 work-items": (256,), "3 dimensions": (5, 3, 4)}.items():
        subtests[f"loop in groups of {name}"] = "loop", local_size

    def build_program(names):
        return cl.build(HEADER + "".join(dict.fromkeys(sources[subtests[name][0]] for name in names)))

    def check_case(name, program, _index):
        case, *shape = subtests[name]
        check_exchanges(cl, program, kernels[case], CASES[case][1], create_tile, *shape)

    def check_non_uniform():
        require_non_uniform_groups(cl)
        program = cl.build(HEADER + sources["loop"], language="2.0")
        check_exchanges(cl, program, kernels["loop"], CASES["loop"][1], create_tile, last_group_deficit=26)

    run_batched(cl, subtests, build_program, check_case)
    cl.subtest("loop in non-uniform groups", check_non_uniform)
