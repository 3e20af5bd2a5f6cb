"""The host memory that calls refer to: arrays, mappings and SVM. Snapshots tell the host's writes from the driver's."""

import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from piglit_cl.numeric.types import Array
from piglit_cl.opencl.c_types import get_dtype
from piglit_cl.repro.expressions import Address, Expression, Operation, Unrepresentable, Variable
from piglit_cl.repro.steps import Output

#: The content of a larger region is not recorded.
MAX_REGION_SIZE = 1 << 20
TOO_LARGE = Unrepresentable("it would need an array of more than 1 MiB, or memory that the host cannot read")
_MAX_LISTED_VALUES = 4


@dataclass(eq=False)
class Region:
    variable: Variable
    address: int
    size: int
    #: Keeps an array's address from being reused. None for memory that the driver owns.
    array: Array | None = None
    #: Of a mapped image: the slice and row pitch, each as its value and its expression.
    pitches: tuple[tuple[int, Expression], ...] = ()
    #: The content when the recorder last looked.
    snapshot: bytes | None = None
    #: False while a command may write the region, or the host may not access it.
    is_stable: bool = True

    def get_address(self, offset: int) -> Address:
        """In a mapped image, the result depends on the pitches that the driver reports."""
        terms: list[Expression] = []
        for pitch, expression in self.pitches:
            count, offset = divmod(offset, pitch)
            terms += [Operation("*", (count, expression))] if count else []
        total: Expression = offset
        for term in reversed(terms):
            total = Operation("+", (term, total))
        return Address(self.variable, total)

    def read_content(self) -> bytes | None:
        """Return None if the region is too large or unreadable. A wrong pointer must not crash the worker here."""
        if self.size > MAX_REGION_SIZE:
            return None
        descriptor = os.open("/proc/self/mem", os.O_RDONLY)
        try:
            return os.pread(descriptor, self.size, self.address).ljust(self.size, b"\0")
        except (OSError, OverflowError):
            return None
        finally:
            os.close(descriptor)

    def take_output(self) -> Output:
        """Accept the current content as the driver's."""
        self.snapshot, self.is_stable = self.read_content(), True
        data, values = self.snapshot or b"", ()
        if self.variable.length and self.variable.length <= _MAX_LISTED_VALUES:
            dtype = get_dtype(self.variable.c_type)
            values = tuple(np.frombuffer(data, dtype).tolist()) if dtype.kind != "f" else ()
        return Output(Address(self.variable), len(data), zlib.crc32(data), values)

    def take_changes(self) -> Iterator[tuple[int, bytes]]:
        """Yield the offset and data of what the host changed since the snapshot, at most one span per row."""
        before, self.snapshot = self.snapshot, self.read_content()
        if before is None or self.snapshot is None or before == self.snapshot:
            return
        changed = np.flatnonzero(np.frombuffer(before, np.uint8) != np.frombuffer(self.snapshot, np.uint8))
        rows = changed // (self.pitches[-1][0] if self.pitches else self.size)
        for start, stop in pairwise([0, *np.flatnonzero(np.diff(rows)) + 1, len(changed)]):
            # Bytes that happen to keep their value belong to the write, since their old value is the driver's.
            first, last = int(changed[start]), int(changed[stop - 1])
            yield first, self.snapshot[first : last + 1]


def get_root_array(array: Array) -> Array:
    """Return the array that owns the memory of the view `array`."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


class AddressSpace:
    def __init__(self) -> None:
        self._arrays: dict[int, Region] = {}
        #: The live mappings and SVM allocations, oldest first.
        self.driver_regions: list[Region] = []

    def add_region(self, region: Region) -> None:
        if region.array is None:
            self.driver_regions.append(region)
        else:
            self._arrays[region.address] = region

    def find_region(self, address: int) -> Region | None:
        """An array is preferred to a mapping of it."""
        if region := self._arrays.get(address):
            return region
        regions = (*reversed(self._arrays.values()), *reversed(self.driver_regions))
        return next((each for each in regions if 0 <= address - each.address < max(each.size, 1)), None)

    def find_array_region(self, root: Array) -> Region | None:
        """`root` may also wrap a mapping or an SVM allocation."""
        region = self._arrays.get(root.ctypes.data)
        return region if region or root.flags.owndata else self.find_region(root.ctypes.data)

    def remove_regions(self, first_index: int) -> None:
        """Remove the regions whose variable has at least the index `first_index`."""
        self._arrays = {key: each for key, each in self._arrays.items() if each.variable.index < first_index}
        self.driver_regions = [each for each in self.driver_regions if each.variable.index < first_index]

    def remove_driver_region(self, address: int) -> None:
        if region := next((each for each in reversed(self.driver_regions) if each.address == address), None):
            self.driver_regions.remove(region)
