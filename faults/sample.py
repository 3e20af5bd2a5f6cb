"""Draws a seeded sample of bugs, with a fixed quota for each kind."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count, islice

from faults import api_bugs, builtin_bugs, extension_bugs, kernel_bugs, limit_bugs, second_bugs, spirv_bugs
from faults.bug import BUILTIN_KINDS, KERNEL_KINDS, Bug, DeviceProperties, UnobservableFault, create_rng
from faults.injection import Injection
from faults.perturbation import compute_perturbation

#: The default sample size by kind. A kind with fewer bugs than its quota contributes all of them.
QUOTAS = {
    "type": 25,
    "width": 25,
    "lane": 35,
    "binade": 55,
    "edge": 60,
    "atomic": 35,
    "barrier": 10,
    "image": 35,
    "collective": 30,
    "error": 50,
    "dropped": 25,
    "wait": 25,
    "callback": 10,
    "query": 40,
    "second": 40,
    "spirv": 200,
    "extension": 100,
    "limit": 50,
}
#: The kinds whose bugs one module enumerates and validates.
_LISTED_KINDS = {"extension": extension_bugs, "limit": limit_bugs}


def create_injection(bug: Bug, properties: DeviceProperties) -> Injection:
    """Raises UnobservableFault if `bug` is not observable, and ValueError or LookupError if its name is invalid."""
    if bug.is_builtin:
        return Injection(bug, compute_perturbation(bug, properties.device))
    if bug.kind in KERNEL_KINDS:
        kernel_bugs.validate_bug(bug, properties)
    elif bug.kind == "spirv":
        spirv_bugs.validate_bug(bug, properties)
    elif bug.kind in _LISTED_KINDS:
        _LISTED_KINDS[bug.kind].validate_bug(bug, properties)
    elif bug.kind == "second" and (builtin_bug := second_bugs.get_builtin_bug(bug)):
        return create_injection(builtin_bug, properties)
    elif bug.kind == "second":
        second_bugs.validate_api_bug(bug)
    elif bug in api_bugs.list_api_bugs():
        api_bugs.validate_bug(bug, properties)
    else:
        raise LookupError(str(bug))
    return Injection(bug)


def _iter_candidates(kind: str, seed: int, properties: DeviceProperties) -> Iterator[Bug]:
    rng = create_rng(seed, kind)
    if kind in BUILTIN_KINDS:
        return (builtin_bugs.sample_bug(kind, rng) for _ in count())
    if kind in KERNEL_KINDS:
        return (kernel_bugs.sample_bug(kind, rng, properties) for _ in count())
    if kind == "second":
        return (second_bugs.sample_bug(rng, properties) for _ in count()) if properties.baselined_subtests else iter(())
    if kind == "spirv":
        return spirv_bugs.iter_candidates(rng, properties)
    listed_bugs = _LISTED_KINDS[kind].list_bugs() if kind in _LISTED_KINDS else api_bugs.list_api_bugs()
    bugs = [bug for bug in listed_bugs if bug.kind == kind]
    return (bugs[index] for index in rng.permutation(len(bugs)))


def sample_bugs(
    properties: DeviceProperties, seed: int, size: int | None, kinds: Sequence[str]
) -> tuple[list[Bug], Counter[str]]:
    """Return the bugs and the count of excluded candidates by reason. With size=None, use each kind's quota."""
    total = sum(QUOTAS[kind] for kind in kinds)
    size = size or total
    excluded: Counter[str] = Counter()

    def iter_observable_bugs(kind: str) -> Iterator[Bug]:
        seen = set()
        # The limit stops the search in a kind that has no further distinct bugs.
        for bug in islice(_iter_candidates(kind, seed, properties), 100 * size):
            if bug not in seen:
                seen.add(bug)
                try:
                    create_injection(bug, properties)
                except UnobservableFault as reason:
                    excluded[str(reason)] += 1
                else:
                    yield bug

    bugs = [bug for kind in kinds for bug in islice(iter_observable_bugs(kind), -(-size * QUOTAS[kind] // total))]
    return bugs, excluded
