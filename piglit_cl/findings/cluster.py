"""The failures that one grouping rule has put together."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from piglit_cl.findings.symptom import Symptom

Key = TypeVar("Key", bound=Hashable)


@dataclass
class Cluster:
    #: The same cause has one of these keys in the results of any one test, which lets a live log skip it.
    keys: tuple[Hashable, ...]
    title: str
    symptoms: list[Symptom]
    #: Replaces the example's citation, where the symptom has a section of its own.
    citation: str = ""
    #: Ranks the cluster after the others of its harm: the sign of a zero, or a small error.
    is_minor: bool = False
    #: The failure that the title describes, if it is not the one with the shortest name.
    example: Symptom | None = None
    #: Invalid calls that fail only because the valid form of the call does.
    masked_symptoms: list[Symptom] = field(default_factory=list)


def group_by_key(symptoms: Iterable[Symptom], get_key: Callable[[Symptom], Key]) -> dict[Key, list[Symptom]]:
    groups: defaultdict[Key, list[Symptom]] = defaultdict(list)
    for symptom in symptoms:
        groups[get_key(symptom)].append(symptom)
    return groups
