"""`coverage`: the entry points, error codes, queries, builtins, extensions and SPIR-V that runs exercised."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from piglit_cl import spec
from piglit_cl.report.extension_coverage import measure_extensions
from piglit_cl.report.spirv_coverage import SPIRV_TITLES, measure_spirv_coverage
from piglit_cl.results.model import Run

TITLES = {
    "entry_points": "Entry points called",
    "error_pairs": "(Entry point, error code) pairs asserted",
    "queries": "Info queries checked",
    "builtins": "Builtin functions tested",
    "extensions": "Extensions of the device tested",
    **SPIRV_TITLES,
}


def _partition_by_coverage(coverage_by_name: dict[str, bool]) -> dict[str, Any]:
    covered = [name for name, is_covered in coverage_by_name.items() if is_covered]
    return {
        "total": len(coverage_by_name),
        "covered": covered,
        "missing": [name for name in coverage_by_name if not coverage_by_name[name]],
    }


def _measure_queries(recorded: set[str]) -> dict[str, bool]:
    """Aliases of one query are counted once."""
    names: dict[tuple[str, int], list[str]] = {}
    for query in spec.get_queries().values():
        names.setdefault((query.entry_point, spec.get_constants()[query.name]), []).append(query.name)
    return {aliases[0]: any(f"query {name}" in recorded for name in aliases) for aliases in names.values()}


def _measure_builtins(recorded: set[str]) -> dict[str, bool]:
    """A name that several sections have, such as `dot`, must be tested in each."""
    coverage_by_name: dict[str, bool] = {}
    for section, names in spec.get_builtins().items():
        for name in names:
            coverage_by_name[name] = coverage_by_name.get(name, True) and f"builtin {section} {name}" in recorded
    return coverage_by_name


def measure_coverage(runs: Sequence[Run]) -> dict[str, Any]:
    recorded = {item for run in runs for result in run.results.values() for item in result.covered}
    pairs = [f"{name} {code}" for name, entry in spec.get_entry_points().items() for code in entry.errors]
    errors = _partition_by_coverage(
        {pair: f"error {pair}" in recorded or f"loader {pair}" in recorded for pair in pairs}
    )
    errors["answered_by_loader"] = [pair for pair in errors["covered"] if f"error {pair}" not in recorded]
    errors["reasons"] = {
        pair: reason for pair, reason in spec.get_unprovoked_reasons().items() if pair in errors["missing"]
    }
    return {
        "entry_points": _partition_by_coverage({name: f"call {name}" in recorded for name in spec.get_entry_points()}),
        "error_pairs": errors,
        "queries": _partition_by_coverage(_measure_queries(recorded)),
        "builtins": _partition_by_coverage(_measure_builtins(recorded)),
        "extensions": measure_extensions(runs),
        **measure_spirv_coverage(runs),
    }


def group_missing(category: dict[str, Any]) -> dict[str, list[str]]:
    """Return the names in a category of `measure_coverage` that are not fully covered, by a label that says why."""
    groups: dict[str, list[str]] = {}
    for name in category["missing"]:
        label = "missing"
        if "queried" in category:
            label = "only queried" if name in category["queried"] else "untested"
        reason = category.get("reasons", {}).get(name)
        groups.setdefault(f"{label}, since {reason}" if reason else label, []).append(name)
    groups = dict(sorted(groups.items(), key=lambda group: "," in group[0]))
    if answered_by_loader := category.get("answered_by_loader"):
        groups["answered by the loader, not by the driver"] = answered_by_loader
    return groups


def format_coverage(coverage: dict[str, Any]) -> Iterator[str]:
    for key, title in TITLES.items():
        category = coverage[key]
        if not category["total"]:
            yield f"{title}: not recorded"
            continue
        yield f"{title}: {len(category['covered'])} of {category['total']}"
        if (required_count := category.get("required_count", category["total"])) < category["total"]:
            yield f"  {len(category['covered'])} of the {required_count} that the devices must accept"
        groups = ({"tested": category["covered"]} if key == "extensions" else {}) | group_missing(category)
        for label, names in groups.items():
            if names:
                yield f"  {len(names)} {label}:"
                listed = ", ".join(name.replace(" ", "/") for name in names)
                yield textwrap.fill(listed, 110, initial_indent="    ", subsequent_indent="    ")
