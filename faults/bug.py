"""The identity of an injected bug, and the device properties that decide whether it is observable."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from piglit_cl.core.device import DeviceInfo

BUILTIN_KINDS = ("type", "width", "lane", "binade", "edge")
KERNEL_KINDS = ("atomic", "barrier", "image", "collective")
SWEEP_PREFIX = "program@execute@builtin@"
Item = TypeVar("Item")


@dataclass(frozen=True)
class Bug:
    """A bug is fully determined by its name, KIND:SUBJECT:DETAIL:..."""

    kind: str
    #: A row of the builtin table, another builtin, an entry point, a query, or the subtest of a second bug.
    subject: str
    details: tuple[str, ...]

    def __str__(self) -> str:
        return ":".join((self.kind, self.subject, *self.details))

    @classmethod
    def parse_name(cls, name: str) -> "Bug":
        kind, subject, *details = name.split(":")
        return cls(kind, subject, tuple(details))

    @property
    def is_builtin(self) -> bool:
        return self.kind in BUILTIN_KINDS


@dataclass(frozen=True)
class DeviceProperties:
    """The properties of the device under test that decide which bugs it can have."""

    device: DeviceInfo
    #: The entry points in its driver's dispatch table.
    entry_points: frozenset[str]
    #: The results of the platform and device queries, each read as one little-endian integer.
    query_values: dict[str, int]
    #: Memory object type, access qualifier, channel order and channel data type of each supported image format.
    image_formats: frozenset[tuple[str, ...]]
    #: The names in its baseline: one non-empty group for sweeps and one for API tests.
    baselined_subtests: tuple[tuple[str, ...], ...]
    #: Its SPIR-V versions, such as "1.2", and the names of its SPIR-V capabilities and extensions.
    spirv_support: frozenset[str] = frozenset()


class UnobservableFault(Exception):
    """The bug violates no rule that a program can observe on this device. The message is the reason."""


def create_rng(*words: object) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(str(word).encode()) for word in words])


def choose_item(rng: np.random.Generator, items: Sequence[Item]) -> Item:
    return items[int(rng.integers(len(items)))]
