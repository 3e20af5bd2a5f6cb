"""Samples bugs from the builtin table, and parses their names.

A name is KIND:ROW:OVERLOAD:RESULT:LANE, and then ARGUMENT=LOW-HIGH for each condition on an argument's bits.
A lane of * is every lane, and a `type` bug is in all the overloads that share its overload's signature.
"""

from dataclasses import dataclass

from numpy.random import Generator

from faults import regions
from faults.bug import Bug, choose_item
from faults.regions import Region
from piglit_cl.builtins import table
from piglit_cl.builtins.builtin import Builtin
from piglit_cl.builtins.shapes import Operand, Overload, Signature


@dataclass(frozen=True)
class BuiltinFaultSite:
    """The overloads, result, lane and argument ranges for which a builtin returns a wrong value."""

    builtin: Builtin
    signature: Signature
    overloads: tuple[Overload, ...]
    result: int
    lane: int | None
    #: The range of bit patterns by argument index. All conditions apply to the same lane.
    conditions: dict[int, Region]

    @classmethod
    def from_bug(cls, bug: Bug) -> "BuiltinFaultSite":
        """Raises ValueError or LookupError for an invalid name."""
        name, result, lane, *conditions = bug.details
        if (builtin := table.find_row(bug.subject)) is None:
            raise LookupError(bug.subject)
        signature, overload = {_format_overload(o): (s, o) for s in builtin.signatures for o in s.overloads}[name]
        names = [arg.name for arg in signature.args]
        ranges = {}
        for condition in conditions:
            argument, _, patterns = condition.partition("=")
            low, _, high = patterns.partition("-")
            ranges[names.index(argument)] = int(low, 16), int(high or low, 16)
        overloads = tuple(_list_real_overloads(signature)) if bug.kind == "type" else (overload,)
        index = [operand.name for operand in signature.results].index(result)
        return cls(builtin, signature, overloads, index, None if lane == "*" else int(lane), ranges)


def _format_overload(overload: Overload) -> str:
    return overload.name.replace(" ", ",")


def _list_real_overloads(signature: Signature) -> list[Overload]:
    """Exclude the `literals` subtests, which repeat other overloads."""
    return [overload for overload in signature.overloads if not overload.literal]


def count_lanes(operand: Operand, signature: Signature, overload: Overload) -> int:
    """Return the number of values of `operand` that one call reads or writes."""
    if operand.name == "window":
        return signature.width
    return 1 if operand.uniform else operand.lanes or overload.width


def sample_bug(kind: str, rng: Generator) -> Bug:
    """Choose uniformly a builtin, and then each property of the bug within it."""
    while True:
        builtin = choose_item(rng, table.list_rows())
        signature = choose_item(rng, builtin.signatures)
        overload, result = choose_item(rng, _list_real_overloads(signature)), choose_item(rng, signature.results)
        if kind != "lane" or count_lanes(result, signature, overload) > 1:
            return sample_bug_in_overload(kind, rng, builtin, signature, overload, result)


def sample_bug_in_overload(
    kind: str, rng: Generator, builtin: Builtin, signature: Signature, overload: Overload, result: Operand
) -> Bug:
    lanes = count_lanes(result, signature, overload)
    # The offset of a load or store is not a data argument.
    args = [arg for arg in signature.args if not arg.limit or arg.uniform]
    lane, conditions = choose_item(rng, range(lanes)) if kind == "lane" else "*", {}
    if kind == "binade":
        arg = choose_item(rng, [arg for arg in args if not arg.limit])
        conditions = {arg.name: choose_item(rng, regions.list_binades(arg.scalar))}
    elif kind == "edge" and len(args) > 1 and rng.random() < 0.5:
        conditions = {arg.name: choose_item(rng, regions.list_limit_values(arg)) for arg in args}
    elif kind == "edge":
        arg = choose_item(rng, args)
        conditions = {arg.name: choose_item(rng, regions.list_edge_values(arg))}
        if rng.random() < 0.5:
            lane = choose_item(rng, range(max(lanes, count_lanes(arg, signature, overload))))
    condition_fields = (f"{name}={low:x}" + f"-{high:x}" * (high != low) for name, (low, high) in conditions.items())
    return Bug(kind, builtin.key, (_format_overload(overload), result.name, str(lane), *condition_fields))
