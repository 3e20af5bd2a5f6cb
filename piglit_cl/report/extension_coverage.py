"""Which of a device's extensions a run tested, only queried, or did not test."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from piglit_cl import spec
from piglit_cl.results.model import Result, Run, Status

#: The directory of an extension. A test named `queries` does not use the extension.
_EXTENSION_TEST = re.compile(r"(?:^|@)extensions@(cl_\w+)@(queries$)?")
#: Its subtests end with the name of the extension whose macro or pragma they check.
_MACRO_TEST = re.compile(r"program@build@extension (macros|pragmas)$")
#: A module with SPV_KHR_linkonce_odr tests cl_khr_spirv_linkonce_odr.
_SPIRV_EXTENSION = re.compile(r"spirv extension SPV_([A-Z]+)_(\w+)")


def _list_executed_subtests(result: Result) -> list[str]:
    """Return the names of the subtests that reached the driver. A test without subtests has the name ""."""
    outcomes = result.get_subtest_outcomes() if result.subtests else {"": result.outcome}
    return [
        name for name, outcome in outcomes.items() if outcome.status is Status.PASS or outcome.status.is_driver_failure
    ]


def _collect_extensions(results: Iterable[Result]) -> tuple[set[str], set[str]]:
    """Return the extensions that `results` tested, and those that they queried."""
    tested: set[str] = set()
    queried: set[str] = set()
    for result in results:
        if not (subtests := _list_executed_subtests(result)):
            continue
        for category, _, extension in (item.partition(" ") for item in result.covered if item.startswith("extension")):
            (tested if category == "extension" else queried).add(extension)
        spirv_extensions = filter(None, map(_SPIRV_EXTENSION.fullmatch, result.covered))
        tested.update(f"cl_{each[1].lower()}_spirv_{each[2]}" for each in spirv_extensions)
        if match := _EXTENSION_TEST.search(result.name):
            (queried if match[2] else tested).add(match[1])
        if _MACRO_TEST.search(result.name):
            queried.update(name.rpartition(" ")[2] for name in subtests)
        for extension, (test_pattern, subtest_pattern) in spec.get_extension_tests().items():
            if extension not in tested and re.search(test_pattern, result.name):
                tested.update(extension for name in subtests if re.search(subtest_pattern, name))
    return tested, queried


def measure_extensions(runs: Sequence[Run]) -> dict[str, Any]:
    """Return `total`, `covered` and `missing`, and of the missing ones those `queried` and the known `reasons`.

    An extension counts as tested only in a run whose device advertises it.
    """
    advertised: set[str] = set()
    tested: set[str] = set()
    queried: set[str] = set()
    for run in runs:
        extensions = set(run.info.get("extensions", ()))
        run_tested, run_queried = _collect_extensions(run.results.values() if extensions else ())
        advertised |= extensions
        tested |= run_tested & extensions
        queried |= run_queried & extensions
    missing = sorted(advertised - tested)
    reasons = spec.get_untestable_extensions().items()
    return {
        "total": len(advertised),
        "covered": sorted(tested),
        "missing": missing,
        "queried": [name for name in missing if name in queried],
        "reasons": {name: reason for name in missing for pattern, reason in reasons if re.fullmatch(pattern, name)},
    }


def format_extension_summary(run: Run) -> str:
    """Return the line that counts the untested extensions, or "" if the run recorded no extensions."""
    extensions = measure_extensions([run])
    if not extensions["total"]:
        return ""
    queried_count = len(extensions["queried"])
    return (
        f"Extensions: {len(extensions['missing']) - queried_count} of {extensions['total']} untested, "
        f"{queried_count} only queried; `piglit-cl coverage` lists them."
    )
