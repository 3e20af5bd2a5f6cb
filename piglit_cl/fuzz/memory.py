"""The interpreter's memory. It detects uninitialized reads and data races."""

import numpy as np

from piglit_cl.fuzz.operations import UndefinedBehaviorError
from piglit_cl.numeric.types import Array
from piglit_cl.testing.atomic_model import ATOMIC_UPDATES

_NO_ACCESSOR, _SEVERAL_ACCESSORS = -1, -2


class Memory:
    """Cells of 64 bits: local memory up to `local_end`, writable global memory up to `shared_end`, then all others.

    `addresses` arguments have a row of consecutive cells for each of `items`. `group_ids` has each item's work-group.
    """

    def __init__(self, local_end: int, shared_end: int, cell_count: int, group_ids: Array) -> None:
        self.cells, self.is_initialized = np.zeros(cell_count, np.uint64), np.zeros(cell_count, bool)
        self._ranges = {"local": slice(0, local_end), "global": slice(local_end, shared_end)}
        self._shared_end, self._group_ids = shared_end, group_ids
        #: By kind of access and for each shared cell, the work-item since the last barrier, and the work-group.
        self._accessors: dict[str, tuple[Array, Array]] = {}

    def load_cells(self, addresses: Array, items: Array, is_private: bool) -> Array:
        if not is_private:
            self._record_access("read", addresses, items)
        self._check_initialized(addresses)
        return self.cells[addresses]

    def store_cells(self, addresses: Array, bits: Array, items: Array, is_private: bool) -> None:
        if not is_private:
            self._record_access("write", addresses, items)
        self.cells[addresses] = bits
        self.is_initialized[addresses] = True

    def update_atomically(self, operation: str, addresses: Array, values: Array, items: Array) -> None:
        """`values` has one row for each of `items`."""
        self._record_access(f"atomic_{operation}", addresses, items)
        self._check_initialized(addresses)
        targets, positions = np.unique(addresses.ravel(), return_inverse=True)
        bits = self.cells[targets].astype(f"u{values.itemsize}")
        update = ATOMIC_UPDATES[operation]
        assert isinstance(update, np.ufunc)
        update.at(bits.view(values.dtype), positions, values.ravel())
        self.cells[targets] = bits

    def synchronize_groups(self, is_at_barrier: Array, fences: tuple[str, ...]) -> None:
        """Order the earlier accesses of each work-group for which `is_at_barrier` is true before its later ones."""
        is_synchronized = np.append(is_at_barrier, [False, False])  # For the two negative accessor codes.
        for item_accessors, group_accessors in self._accessors.values():
            for cells in map(self._ranges.__getitem__, fences):
                item_accessors[cells][is_synchronized[group_accessors[cells]]] = _NO_ACCESSOR

    def _check_initialized(self, addresses: Array) -> None:
        if not self.is_initialized[addresses].all():
            raise UndefinedBehaviorError("read of uninitialized memory")

    def _record_access(self, kind: str, addresses: Array, items: Array) -> None:
        """Accesses commute only if both are reads, or both are the same atomic operation."""
        is_shared = addresses[:, 0] < self._shared_end
        if not is_shared.any():
            return
        cells, items = addresses[is_shared].ravel(), items[is_shared].repeat(addresses.shape[1])
        if kind not in self._accessors:
            self._accessors[kind] = np.full(self._shared_end, _NO_ACCESSOR), np.full(self._shared_end, _NO_ACCESSOR)
        for level, accessors in enumerate((items, self._group_ids[items])):
            recorded = self._accessors[kind][level]
            previous = recorded[cells]
            recorded[cells] = accessors
            has_others = (recorded[cells] != accessors) | ((previous != accessors) & (previous != _NO_ACCESSOR))
            if has_others.any():
                if kind == "write":
                    raise UndefinedBehaviorError("data race between two writes")
                recorded[cells[has_others]] = _SEVERAL_ACCESSORS
            for other_kind, other_accessors in self._accessors.items():
                if other_kind != kind:
                    previous = other_accessors[level][cells]
                    if ((previous != accessors) & (previous != _NO_ACCESSOR)).any():
                        raise UndefinedBehaviorError(f"data race between {other_kind} and {kind}")
