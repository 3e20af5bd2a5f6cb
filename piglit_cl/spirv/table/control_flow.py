"""Control-flow instructions (SPIR-V 3.3.17), with the selection and loop controls."""

from collections.abc import Iterator

import numpy as np

from piglit_cl.numeric.types import Array
from piglit_cl.spirv.case import SCALAR_TYPES, Case, CaseGroup, reduce_inputs

SECTION = "SPIR-V 3.3.17"
_SELECTION_CONTROLS = ("None", "Flatten", "DontFlatten")
#: Each control is true of a loop with 4, 8, 12 or 16 iterations, whose iterations share no memory.
_LOOP_CONTROLS = {
    "None": (1, 0),
    "Unroll": (1, 0),
    "DontUnroll": (1, 0),
    "DependencyInfinite": (1, 1),
    "DependencyLength 2": (1, 1),
    "MinIterations 4": (1, 4),
    "MaxIterations 17": (1, 4),
    "IterationMultiple 4": (1, 4),
    "PeelCount 3": (1, 4),
    "PartialCount 3": (1, 4),
}

_IF_ELSE = """
    %less = OpULessThan %bool %a %b
    {{ merge }}
    OpBranchConditional %less %then %else {{ weights }}
    %then = OpLabel
    %sum = OpIAdd %uint %c %d
    OpBranch %merge
    %else = OpLabel
    %difference = OpISub %uint %c %d
    OpBranch %merge
    %merge = OpLabel
    %r0 = OpPhi %uint %sum %then %difference %else
"""
#: Two literals share a target, and one case falls through to the next.
_SWITCH = """
    {{ merge }}
    OpSwitch %a %default 1 %one {{ large[T] }} %two 5 %one 3 %three
    %one = OpLabel
    OpBranch %merge
    %two = OpLabel
    OpBranch %three
    %three = OpLabel
    %arrived = OpPhi %{{ T }} %c %two %d %entry
    OpBranch %merge
    %default = OpLabel
    OpBranch %merge
    %merge = OpLabel
    %r0 = OpPhi %{{ T }} %b %one %arrived %three %{{ T }}_77 %default
"""
#: Each has its top bit set, and equals a small literal if it is truncated.
_LARGE_LITERALS = {"uchar": 0x82, "ushort": 0x8002, "uint": 0x80000002, "ulong": 0x8000000000000002}
_TRIP_COUNT = """
    %quarter = OpBitwiseAnd %uint %a %uint_12
    %trips = OpIAdd %uint %quarter %uint_4
    OpBranch %header
    %header = OpLabel
    %index = OpPhi %uint %uint_0 %entry %next %continue
    %hash = OpPhi %uint %b %entry %updated %continue
"""
_LOOP_STEP = """
    %scaled = OpIMul %uint %hash %uint_31
    %updated = OpIAdd %uint %scaled %index
    %next = OpIAdd %uint %index %uint_1
"""
_LOOPS = {
    "while": _TRIP_COUNT
    + """
    %more = OpULessThan %bool %index %trips
    OpLoopMerge %merge %continue {{ control }}
    OpBranchConditional %more %continue %merge
    %continue = OpLabel
    """
    + _LOOP_STEP
    + "OpBranch %header\n%merge = OpLabel\n%r0 = OpCopyObject %uint %hash",
    "do": _TRIP_COUNT
    + "OpLoopMerge %merge %continue {{ control }}\nOpBranch %continue\n%continue = OpLabel"
    + _LOOP_STEP
    + """
    %more = OpULessThan %bool %next %trips
    OpBranchConditional %more %header %merge
    %merge = OpLabel
    %r0 = OpCopyObject %uint %updated
    """,
}


def _prepare_selectors(rng: np.random.Generator, inputs: Array) -> Array:
    top_bit = inputs.dtype.type(1 << 8 * inputs.itemsize - 1)
    inputs[:, 0] = (
        rng.integers(0, 7, len(inputs), inputs.dtype) | rng.integers(0, 2, len(inputs), inputs.dtype) * top_bit
    )
    return inputs


def _compute_switch(a: Array, b: Array, c: Array, d: Array) -> list[Array]:
    return [np.select([(a == 1) | (a == 5), a == (1 << 8 * a.itemsize - 1) + 2, a == 3], [b, c, d], 77)]


def _compute_loop(a: Array, b: Array, *_: Array) -> list[Array]:
    for index in range(16):
        b = np.where(index < (a & 12) + 4, b * 31 + index, b)
    return [b]


def _create_if_else(name: str, merge: str = "", weights: str = "") -> Case:
    variables = {"merge": merge, "weights": weights}
    return Case(name, _IF_ELSE, lambda a, b, c, d: [np.where(a < b, c + d, c - d)], variables=variables)


def _create_switch(name: str, merge: str = "", types: str = "uint") -> Case:
    variables = {"merge": merge, "large": _LARGE_LITERALS}
    return Case(name, _SWITCH, _compute_switch, types, variables=variables, prepare=_prepare_selectors)


def _iter_loops() -> Iterator[Case]:
    for control, version in _LOOP_CONTROLS.items():
        # Only in a `do` loop is it clear how many iterations there are.
        for form in _LOOPS if version == (1, 0) else ["do"]:
            name = f"{form} {control.split()[0]}"
            yield Case(name, _LOOPS[form], _compute_loop, variables={"control": control}, version=version)


_BRANCHES = [
    Case(
        "OpBranch",
        """
        OpBranch %first
        %first = OpLabel
        OpNop
        %sum = OpIAdd %uint %a %b
        OpBranch %second
        %second = OpLabel
        %r0 = OpIMul %uint %sum %c
        """,
        lambda a, b, c, d: [(a + b) * c],
    ),
    _create_if_else("OpBranchConditional"),
    _create_if_else("branch weights", weights="1 1000"),
    *(_create_if_else(f"selection {each}", f"OpSelectionMerge %merge {each}") for each in _SELECTION_CONTROLS),
    Case(
        "OpUnreachable",
        """
        %small = OpULessThan %bool %a %uint_8
        OpBranchConditional %small %reached %never
        %never = OpLabel
        OpUnreachable
        %orphan = OpLabel
        OpUnreachable
        %reached = OpLabel
        %r0 = OpShiftLeftLogical %uint %b %a
        """,
        lambda a, b, *_: [b << a],
        prepare=reduce_inputs(8),
    ),
]
_SWITCHES = [
    _create_switch("selector", types="uchar ushort uint ulong"),
    *(_create_switch(f"selection {each}", f"OpSelectionMerge %merge {each}") for each in _SELECTION_CONTROLS),
    Case(
        "default only",
        "OpSwitch %a %default\n%default = OpLabel\n%r0 = OpCopyObject %uint %b",
        lambda a, b, *_: [b],
    ),
]
_PHIS = [
    Case(
        "four predecessors",
        """
        %selector = OpBitwiseAnd %size_t %i %size_t_3
        OpSwitch %selector %merge 1 %one 2 %two 3 %three
        {% for label in ("one", "two", "three") %}
        %{{ label }} = OpLabel
        OpBranch %merge
        {% endfor %}
        %merge = OpLabel
        %r0 = OpPhi %{{ T }} %d %three %a %entry %c %two %b %one
        """,
        lambda *inputs: [np.stack(inputs)[np.arange(len(inputs[0])) % 4, np.arange(len(inputs[0]))]],
        f"{SCALAR_TYPES} uint3 float16",
    ),
    Case(
        "Booleans and pointers",
        """
        %less = OpULessThan %bool %a %b
        OpBranchConditional %less %then %merge
        %then = OpLabel
        OpBranch %merge
        %merge = OpLabel
        %flag = OpPhi %bool %false %then %true %entry
        %pointer = OpPhi %global_uint %pc %then %pd %entry
        %r0 = OpSelect %uint %flag %a %b
        %r1 = OpLoad %uint %pointer
        """,
        lambda a, b, c, d: [np.maximum(a, b), np.where(a < b, c, d)],
    ),
    Case(
        "rotation in a loop",
        """
        %trips = OpBitwiseAnd %uint %d %uint_7
        OpBranch %loop
        %loop = OpLabel
        %r0 = OpPhi %uint %a %entry %r1 %loop
        %r1 = OpPhi %uint %b %entry %r2 %loop
        %r2 = OpPhi %uint %c %entry %r0 %loop
        %index = OpPhi %uint %uint_0 %entry %next %loop
        %next = OpIAdd %uint %index %uint_1
        %more = OpULessThan %bool %index %trips
        OpBranchConditional %more %loop %merge
        %merge = OpLabel
        """,
        lambda a, b, c, d: [np.choose(((d & 7) + shift).astype(int) % 3, [a, b, c]) for shift in range(3)],
    ),
]

ROWS = [
    CaseGroup("branches", SECTION, _BRANCHES),
    CaseGroup("OpSwitch", SECTION, _SWITCHES),
    CaseGroup("OpPhi", SECTION, _PHIS),
    CaseGroup("OpLoopMerge", SECTION, list(_iter_loops())),
]
