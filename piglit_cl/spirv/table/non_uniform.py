"""Non-uniform instructions (SPIR-V 3.3.24), SPV_KHR_subgroup_rotate and SPV_INTEL_subgroups."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from piglit_cl.core.errors import Skip
from piglit_cl.numeric.types import Array
from piglit_cl.spirv.case import SCALAR_TYPES, Case, CaseGroup
from piglit_cl.spirv.table.group import (
    TYPES,
    VOTE,
    create_scan_case,
    get_operation,
    prepare_operands,
    prepare_predicates,
    require_sub_groups,
)
from piglit_cl.testing.collective_model import COLLECTIVE_OPERATIONS
from piglit_cl.testing.work_item_groups import WorkItemGroup

SECTION = "SPIR-V 3.3.24"
_PREFIX = "OpGroupNonUniform"
_OPERATIONS = (
    *("IAdd", "FAdd", "IMul", "FMul", "SMin", "UMin", "FMin", "SMax", "UMax", "FMax"),
    *("BitwiseAnd", "BitwiseOr", "BitwiseXor", "LogicalAnd", "LogicalOr", "LogicalXor"),
)
_CLUSTER_SIZE = 4
_TO_NUMBER = "\n%r0 = OpSelect %uint %vote %uint_1 %uint_0"


def _create_case(
    name: str, body: str, compute: Callable[..., Sequence[Any]], types: str = "uint", **options: Any
) -> Case:
    defaults: dict[str, Any] = {"version": (1, 3), "scope": "Subgroup", "require": require_sub_groups}
    return Case(name, body, compute, types, **defaults | options)


def _require_whole_group(group: WorkItemGroup, min_size: int = 1) -> None:
    if group.size != group.max_size or group.size < min_size:
        raise Skip(
            f"needs whole sub-groups of at least {min_size} work-items; one has {group.size} of {group.max_size}"
        )


def _iter_votes() -> Iterator[Case]:
    yield _create_case(
        f"{_PREFIX}Elect",
        f"%vote = {_PREFIX}Elect %bool %uint_3" + _TO_NUMBER,
        lambda group, *_: [group.lanes == group.active.argmax()],
        is_divergent=True,
    )
    options: dict[str, Any] = {"prepare": prepare_predicates, "is_divergent": True}
    for name, function in (("All", np.all), ("Any", np.any)):
        compute_vote = partial(lambda function, group, a, *_: [function(a[group.active])], function)
        variables = {"opcode": _PREFIX + name, "scope": "%uint_3"}
        yield _create_case(_PREFIX + name, VOTE, compute_vote, variables=variables, **options)
    yield _create_case(
        f"{_PREFIX}AllEqual",
        f"%vote = {_PREFIX}AllEqual %bool %uint_3 %a" + _TO_NUMBER,
        lambda group, a, *_: [len(set(a[group.active])) == 1],
        SCALAR_TYPES,
        result_type="uint",
        **options,
    )


def _pack_bits(flags: Array) -> Array:
    """Return a uint4 for each row of `flags`, which has a column per lane."""
    padded = np.pad(np.atleast_2d(flags), [(0, 0), (0, 128 - flags.shape[-1])])
    return np.packbits(padded, axis=1, bitorder="little").view("<u4")


def _get_ballot_bits(group: WorkItemGroup, a: Array) -> Array:
    """The value of `_BALLOT`, by lane."""
    return (a & 1 == 1) | (group.lanes == group.size // 2)


#: Defines %mask, which is the same in all work-items and is not zero.
_BALLOT = """
    %bit = OpBitwiseAnd %uint %a %uint_1
    %odd = OpINotEqual %bool %bit %uint_0
    %half_count = OpShiftRightLogical %uint %count %uint_1
    %middle = OpIEqual %bool %lane %half_count
    %predicate = OpLogicalOr %bool %odd %middle
    %mask = OpGroupNonUniformBallot %uint4 %uint_3 %predicate
"""
_MASKS = {"Eq": np.equal, "Ge": np.greater_equal, "Gt": np.greater, "Le": np.less_equal, "Lt": np.less}


def _count_ballot_bits(group: WorkItemGroup, a: Array, *_: Array) -> list[Any]:
    bits = _get_ballot_bits(group, a)
    return [bits.sum(), bits.cumsum(), bits.cumsum() - bits]


_BALLOTS = [
    _create_case(
        f"{_PREFIX}Ballot",
        f"%predicate = OpULessThan %bool %a %b\n%r0 = {_PREFIX}Ballot %uint4 %uint_3 %predicate",
        lambda group, a, b, *_: [_pack_bits((a < b) & group.active)],
        result_type="uint4",
        is_divergent=True,
    ),
    _create_case(
        f"{_PREFIX}InverseBallot",
        _BALLOT + f"%vote = {_PREFIX}InverseBallot %bool %uint_3 %mask" + _TO_NUMBER,
        lambda group, a, *_: [_get_ballot_bits(group, a)],
    ),
    _create_case(
        f"{_PREFIX}BallotBitExtract",
        _BALLOT
        + f"%index = OpUMod %uint %b %count\n%vote = {_PREFIX}BallotBitExtract %bool %uint_3 %mask %index"
        + _TO_NUMBER,
        lambda group, a, b, *_: [_get_ballot_bits(group, a)[b % group.size]],
    ),
    _create_case(
        f"{_PREFIX}BallotBitCount",
        _BALLOT
        + """
        {% for form in ("Reduce", "InclusiveScan", "ExclusiveScan") %}
        %r{{ loop.index0 }} = OpGroupNonUniformBallotBitCount %uint %uint_3 {{ form }} %mask
        {% endfor %}
        """,
        _count_ballot_bits,
    ),
    *(
        _create_case(
            f"{_PREFIX}BallotFind{name}",
            _BALLOT + f"%r0 = {_PREFIX}BallotFind{name} %uint %uint_3 %mask",
            lambda group, a, *_, index=index: [np.flatnonzero(_get_ballot_bits(group, a))[index]],
        )
        for name, index in (("LSB", 0), ("MSB", -1))
    ),
    _create_case(
        "mask variables",
        """
        %all = OpGroupNonUniformBallot %uint4 %uint_3 %true
        {% for name in names %}
        %mask{{ name }} = OpLoad %uint4 %Subgroup{{ name }}Mask
        %r{{ loop.index0 }} = OpBitwiseAnd %uint4 %mask{{ name }} %all
        {% endfor %}
        """,
        lambda group, *_: [_pack_bits(relation(group.lanes, group.lanes[:, None])) for relation in _MASKS.values()],
        result_type="uint4",
        variables={"names": list(_MASKS)},
    ),
    _create_case(
        f"{_PREFIX}BroadcastFirst",
        f"%r0 = {_PREFIX}BroadcastFirst %{{{{ T }}}} %uint_3 %a",
        lambda group, a, *_: [a[group.active][0]],
        SCALAR_TYPES,
        is_divergent=True,
    ),
]


def _create_exchange(
    name: str, operands: str, get_source: Callable[[WorkItemGroup], Any], types: str = SCALAR_TYPES, **options: Any
) -> Case:
    """`get_source` returns the lane that each lane reads. Where that is outside the group, the result is %b."""
    body = """
        %scrambled = OpIMul %uint %lane %uint_5
        %index = OpUMod %uint %scrambled %count
        %last = OpISub %uint %count %uint_1
        %value = {{ opcode }} %{{ T }} {{ operands }}
        {% if bound %}
        %source = {{ bound }}
        %valid = OpULessThan %bool %source %count
        %r0 = OpSelect %{{ T }} %valid %value %b
        {% else %}
        %r0 = OpCopyObject %{{ T }} %value
        {% endif %}
    """
    unused = [line for line in ("%index", "%last") if line not in operands] + ["%scrambled"] * (
        "%index" not in operands
    )
    body = "\n".join(line for line in body.splitlines() if not any(f"{each} =" in line for each in unused))

    def compute_results(group: WorkItemGroup, a: Array, b: Array, *_: Array) -> list[Array]:
        sources = np.broadcast_to(get_source(group), group.size)
        return [np.where((sources >= 0) & (sources < group.size), a[sources % group.size].T, b.T).T]

    variables = {"opcode": name.split()[0], "operands": operands, "bound": options.pop("bound", "")}
    return _create_case(name, body, compute_results, types, variables=variables, **options)


def _rotate_lanes(cluster_size: int, group: WorkItemGroup) -> Array:
    _require_whole_group(group, cluster_size)
    size = cluster_size or group.size
    return group.lanes // size * size + (group.lanes + 3) % size


def _get_permuted_lanes(group: WorkItemGroup) -> Array:
    return 5 * group.lanes % group.size


_XOR: dict[str, Any] = {"get_source": lambda group: group.lanes ^ 3, "bound": "OpBitwiseXor %uint %lane %uint_3"}
_SHUFFLES = [
    _create_exchange(
        f"{_PREFIX}Broadcast",
        "%uint_3 %a %uint_1",
        lambda group: 1,
        bound="OpCopyObject %uint %uint_1",
    ),
    _create_exchange(f"{_PREFIX}Broadcast vector", "%uint_3 %a %uint_0", lambda group: 0, "uint3 float16"),
    _create_exchange(
        f"{_PREFIX}Broadcast dynamic", "%uint_3 %a %last", lambda group: group.size - 1, "uint", version=(1, 5)
    ),
    _create_exchange(f"{_PREFIX}Shuffle", "%uint_3 %a %index", _get_permuted_lanes),
    _create_exchange(f"{_PREFIX}ShuffleXor", "%uint_3 %a %uint_3", **_XOR),
    _create_exchange(
        f"{_PREFIX}ShuffleUp", "%uint_3 %a %uint_2", lambda group: group.lanes - 2, bound="OpISub %uint %lane %uint_2"
    ),
    _create_exchange(
        f"{_PREFIX}ShuffleDown", "%uint_3 %a %uint_2", lambda group: group.lanes + 2, bound="OpIAdd %uint %lane %uint_2"
    ),
]
_ROTATIONS = [
    _create_exchange(f"{_PREFIX}RotateKHR", "%uint_3 %a %uint_3", partial(_rotate_lanes, 0)),
    _create_exchange(
        f"{_PREFIX}RotateKHR clustered", "%uint_3 %a %uint_3 %uint_4", partial(_rotate_lanes, 4), "uint float"
    ),
]


def _iter_arithmetic() -> Iterator[Case]:
    for name in _OPERATIONS:
        opcode, types = _PREFIX + name, " ".join(TYPES[name[0]]).strip()
        yield create_scan_case(
            opcode, opcode, name, "Subgroup", types, version=(1, 3), require=require_sub_groups, is_divergent=True
        )


def _reduce_clusters(operation: str, group: WorkItemGroup, a: Array, *_: Array) -> list[Array]:
    _require_whole_group(group, _CLUSTER_SIZE)
    totals = COLLECTIVE_OPERATIONS[operation].reduce(a.reshape(-1, _CLUSTER_SIZE), axis=1, dtype=a.dtype)
    return [np.repeat(totals, _CLUSTER_SIZE)]


def _iter_clustered() -> Iterator[Case]:
    for name in _OPERATIONS:
        operation, operands = get_operation(name), f"%uint_3 ClusteredReduce {{}} %uint_{_CLUSTER_SIZE}"
        case = _create_case(
            _PREFIX + name,
            f"%r0 = {_PREFIX}{name} %{{{{ T }}}} {operands.format('%a')}",
            partial(_reduce_clusters, operation),
            {"S": "int", "F": "float"}.get(name[0], "uint"),
            preamble="OpCapability GroupNonUniformClustered",
            prepare=partial(prepare_operands, operation),
        )
        if name.startswith("Logical"):
            body = f"%flag = OpINotEqual %bool %a %uint_0\n%vote = {_PREFIX}{name} %bool {operands.format('%flag')}"
            case = replace(case, body=body + _TO_NUMBER, prepare=prepare_predicates)
        yield case


def _shift_pair(delta: int, group: WorkItemGroup, a: Array, b: Array, *_: Array) -> list[Array]:
    _require_whole_group(group, abs(delta))
    return [np.concatenate([a, b])[group.lanes + delta + group.size * (delta < 0)]]


_INTEL: dict[str, Any] = {"types": "uint float ulong", "version": (1, 0)}
_INTEL_SHUFFLES = [
    _create_exchange("OpSubgroupShuffleINTEL", "%a %index", _get_permuted_lanes, **_INTEL),
    _create_exchange("OpSubgroupShuffleXorINTEL", "%a %uint_3", **_XOR, **_INTEL),
    *(
        _create_case(opcode, f"%r0 = {opcode} %{{{{ T }}}} %a %b %uint_2", partial(_shift_pair, delta), **_INTEL)
        for opcode, delta in (("OpSubgroupShuffleDownINTEL", 2), ("OpSubgroupShuffleUpINTEL", -2))
    ),
]

ROWS = [
    CaseGroup("vote", SECTION, list(_iter_votes())),
    CaseGroup("ballot", SECTION, _BALLOTS),
    CaseGroup("shuffle", SECTION, _SHUFFLES),
    CaseGroup("arithmetic", SECTION, list(_iter_arithmetic())),
    CaseGroup("clustered", SECTION, list(_iter_clustered())),
    CaseGroup("rotate", "SPV_KHR_subgroup_rotate", _ROTATIONS),
    CaseGroup("intel_shuffle", "SPV_INTEL_subgroups", _INTEL_SHUFFLES),
]
