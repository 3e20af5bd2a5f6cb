"""How results record the values that --max-values omits, and how they compare with a baseline of other inputs."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from piglit_cl.results.model import Outcome, Result, Run
from piglit_cl.results.severity import SEVERITIES, WRONG_RESULTS_KIND
from piglit_cl.results.signature import Signature

#: In a baseline's failure record, the limit of the run that found the failure.
_RECORD_KEY = "max-values"
_LIMITED_KEY = re.compile(r"(quick-)?(values|severity)-of-(\d{1,30})")


@dataclass(frozen=True)
class Omission:
    """The values that one overload did not get."""

    max_values: int
    value_count: int
    special_value_count: int

    def format_note(self, tested_count: int) -> str:
        specials = f"{self.special_value_count} special values" if self.special_value_count else "no special value"
        counts = f"{tested_count} of {tested_count + self.value_count} values"
        return f"reduced to {counts} by --max-values {self.max_values}, which omits {specials}"

    def get_measurements(self) -> dict[str, int]:
        return {"max_values": self.max_values, "omitted_values": self.value_count}


def get_value_limit(outcome: Outcome) -> int:
    """Return --max-values if it omitted values of `outcome`, otherwise 0."""
    return outcome.measured.get("max_values", 0)


def find_value_limit(result: Result) -> int:
    return max(map(get_value_limit, result.subtests.values()), default=0)


def format_omission_summary(run: Run) -> str:
    """Return "" for a run without --max-values."""
    if not (max_values := run.info.get("max_values")):
        return ""
    reduced = [outcome.measured for _, outcome in run.iter_leaf_outcomes() if get_value_limit(outcome)]
    tested_count, omitted_count = (sum(each[key] for each in reduced) for key in ("values", "omitted_values"))
    counts = f"{len(reduced)} overload(s) to {tested_count} of {tested_count + omitted_count} values"
    return f"--max-values {max_values} " + (f"reduced {counts}" if reduced else "omitted no value")


def add_limit_to_record(signature: Signature, run: Run) -> Signature:
    max_values = run.info.get("max_values")
    return signature | {_RECORD_KEY: str(max_values)} if signature and max_values else signature


def may_omit_failure(max_values: int, recorded: Mapping[str, str]) -> bool:
    """Whether the limit `max_values` can omit the inputs that caused the failure with the signature `recorded`."""
    recorded_limit = recorded.get(_RECORD_KEY, "")
    return bool(max_values) and not (recorded_limit.isdecimal() and float(recorded_limit) <= max_values)


def format_limited_key(name: str, is_quick: bool, max_values: int) -> str:
    """Return the key of `values` or `severity` for a subset of the inputs. It is equal only for equal subsets."""
    return f"{'quick-' * is_quick}{name}-of-{max_values}"


def find_subset_differences(recorded: Mapping[str, str], actual: Mapping[str, str]) -> Iterator[str]:
    """A subset of the inputs cannot have a higher severity, or a kind of wrong value that the superset lacks."""
    if not recorded.get("kind") == actual.get("kind") == WRONG_RESULTS_KIND:
        return
    for subset, superset in ((actual, recorded), (recorded, actual)):
        for key, value in subset.items():
            if not (match := _LIMITED_KEY.fullmatch(key)):
                continue
            superset_value = _find_superset_value(superset, match[1] or "", match[2], int(match[3]))
            if superset_value is not None and _exceeds_value(match[2], value.lower(), superset_value.lower()):
                own, other = (value, superset_value) if subset is actual else (superset_value, value)
                yield f"{match[2]} is '{own}', and the baseline has '{other}' for a different --max-values"


def _find_superset_value(signature: Mapping[str, str], prefix: str, name: str, max_values: int) -> str | None:
    for key, value in signature.items():
        match = _LIMITED_KEY.fullmatch(key)
        if match and (match[1] or "", match[2]) == (prefix, name) and int(match[3]) > max_values:
            return value
    if name == "severity":
        return signature.get(prefix + name)
    # A signature with a severity and no `values` has no wrong edge case. All depths have the same edge cases.
    return signature.get(name, "" if signature.keys() & {"severity", "quick-severity"} else None)


def _exceeds_value(name: str, subset_value: str, superset_value: str) -> bool:
    if name == "severity":
        return superset_value in SEVERITIES and subset_value in SEVERITIES[SEVERITIES.index(superset_value) + 1 :]
    kinds = set(superset_value.split(" + "))
    # Beside a wrong value, an inexact result counts as one too.
    kinds |= {"inexact"} if "wrong value" in kinds else set()
    return "nondeterministic" not in kinds and not kinds.issuperset(subset_value.split(" + "))
