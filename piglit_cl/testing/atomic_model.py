"""Host model of atomic operations: whether a serial order explains the values that concurrent calls returned."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from piglit_cl.numeric.types import Array

#: The new value of an object as a function of its old value and the operand, by operation.
ATOMIC_UPDATES: dict[str, Callable[[Array, Array], Array]] = {
    "add": np.add,
    "sub": np.subtract,
    "inc": lambda old, _: old + old.dtype.type(1),
    "dec": lambda old, _: old - old.dtype.type(1),
    "min": np.minimum,
    "max": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "exchange": lambda _, operand: operand,
}


def find_chain_violation(initial: int, transitions: Sequence[tuple[int, int]], final: int) -> str | None:
    """Return why the (old, new) bit patterns in `transitions` have no serial order, or None if they have one.

    They have one if and only if they form an Eulerian trail from `initial` to `final`.
    """
    balance = Counter([initial, *(new for _, new in transitions)])
    balance.subtract([final, *(old for old, _ in transitions)])
    if balance[value := min(balance, key=balance.__getitem__)]:
        store_count = (initial == value) + sum(new == value for _, new in transitions)
        return (
            f"expected one chain of old values from {initial:#x} to the final {final:#x}; the calls leave "
            f"{value:#x} in it {store_count} times, but it was returned or final {store_count - balance[value]} times"
        )
    successors = defaultdict(list)
    for old, new in transitions:
        successors[old].append(new)
    reachable = [initial]
    while reachable:
        reachable += successors.pop(reachable.pop(), [])
    if successors:
        return f"expected values that follow from {initial:#x}, got {[*map(hex, successors)][:4]}"
    return None


def find_store_violation(stored: Sequence[int], loaded: Sequence[int], final: int, work_item_count: int) -> str | None:
    """Return why the bit patterns `loaded` and `final` cannot result from the stores, or None if they can.

    Each load follows a store of the same work-item. The last `work_item_count` of `stored` are their last stores.
    """
    if unexpected := {*loaded, final} - {*stored}:
        return f"expected only values that were stored, got {[*map(hex, unexpected)][:4]}"
    if final not in stored[-work_item_count:]:
        return f"expected some work-item's last store to stay, got {final:#x}"
    return None
