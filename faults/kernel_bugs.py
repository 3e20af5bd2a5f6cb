"""Samples the bugs of atomics, barriers, images and collectives. A name is KIND:FUNCTION:OVERLOAD:MUTATION."""

import re
from collections import defaultdict
from functools import cache

from numpy.random import Generator

from faults import atomic_faults, barrier_faults, collective_faults, image_faults
from faults.bug import Bug, DeviceProperties, UnobservableFault, choose_item
from faults.wrapper import KernelFault
from piglit_cl.core.errors import Skip
from piglit_cl.spec.requirements import Requires, choose_language

MODULES = {"atomic": atomic_faults, "barrier": barrier_faults, "image": image_faults, "collective": collective_faults}
#: The tests that are tried for each kind. Omitting a test can only lower the score.
TEST_PATTERNS = {
    "atomic": re.compile("program@execute@atomic"),
    "barrier": re.compile("program@execute@(barrier|image read_write)"),
    "image": re.compile("program@execute@image"),
    "collective": re.compile("program@execute@(sub|work)-group"),
}


@cache
def list_faults(kind: str, function: str) -> dict[Bug, list[KernelFault]]:
    """A bug has several entries if any one of several image formats makes it observable."""
    if function not in MODULES[kind].list_functions():
        raise LookupError(function)
    faults = defaultdict(list)
    for fault in MODULES[kind].iter_faults(function):
        faults[Bug(kind, function, (fault.overload, fault.mutation))].append(fault)
    return dict(faults)


def get_fault(bug: Bug) -> KernelFault:
    """Raises LookupError for an unknown name."""
    return list_faults(bug.kind, bug.subject)[bug][0]


def _has_format(bug: Bug, properties: DeviceProperties) -> bool:
    faults = list_faults(bug.kind, bug.subject)[bug]
    return any(fault.image_format is None or fault.image_format in properties.image_formats for fault in faults)


def validate_bug(bug: Bug, properties: DeviceProperties) -> KernelFault:
    """Raises UnobservableFault if the device lacks the overload or the image format."""
    fault = get_fault(bug)
    try:
        Requires(features=fault.features, extensions=fault.extensions).check_device(properties.device)
        choose_language(properties.device, fault.language, or_3_0=True)
    except Skip:
        raise UnobservableFault("the device lacks the overload") from None
    if not _has_format(bug, properties):
        raise UnobservableFault("the device lacks the image format")
    return fault


def sample_bug(kind: str, rng: Generator, properties: DeviceProperties) -> Bug:
    """Choose uniformly a function, then one of its mutations, then an overload and the mutation's argument."""
    function = choose_item(rng, MODULES[kind].list_functions())
    bugs = list(list_faults(kind, function))
    by_mutation = defaultdict(list)
    for bug in [bug for bug in bugs if _has_format(bug, properties)] or bugs:
        by_mutation[bug.details[1].partition("=")[0]].append(bug)
    return choose_item(rng, choose_item(rng, list(by_mutation.values())))
