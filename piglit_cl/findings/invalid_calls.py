"""Groups invalid API calls by the rule that they break, across entry points and whatever the driver did instead."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from piglit_cl.findings.cluster import Cluster, group_by_key
from piglit_cl.findings.symptom import HANG, SUCCESS, Symptom, get_entry_point_family
from piglit_cl.findings.wording import describe_check, describe_subtests, format_names, restore_case

#: These codes stand for many rules. Any other code stands for one.
_GENERIC_CODES = ("CL_INVALID_VALUE", "CL_INVALID_OPERATION", "CL_INVALID_MEM_OBJECT", "CL_INVALID_PROPERTY")
_MAX_CONDITION_LENGTH = 60


@dataclass(frozen=True)
class _Rule:
    #: Searched for in "CODE for CONDITION".
    pattern: str
    description: str
    #: Whether entry points of different families share the check.
    is_shared: bool = True


#: The first match counts.
_RULES = (
    _Rule(r"CL_INVALID_EVENT_WAIT_LIST", "a malformed wait list"),
    _Rule(r"CL_INVALID_CONTEXT for .*\bevent", "an event of another context"),
    _Rule(r"of another context(?<!device of another context)", "an object of another context"),
    _Rule(r"CL_INVALID_DEVICE for .*null (second |in_)?device", "a NULL device"),
    _Rule(r"CL_INVALID_DEVICE for|device without a binary", "a device that the object does not belong to"),
    _Rule(r"CL_INVALID_(MEM_OBJECT|KERNEL|PROGRAM|EVENT|SAMPLER|COMMAND_QUEUE) for null", "a NULL object"),
    _Rule(r"wrapping around", "a range whose end overflows size_t"),
    _Rule(r"region of 0|0 in region", "a region of size 0"),
    _Rule(r"past the (buffer's )?end", "a range past the end of the memory object"),
    _Rule(r"box past|[yz] = 1|region of 2", "a region outside the image"),
    _Rule(r"CL_INVALID_OPERATION for .*host_(read_only|write_only|no_access)", "host access that the flags forbid"),
    _Rule(r"CL_INVALID_OPERATION for .*without system svm", "a system pointer without system SVM"),
    _Rule(r"buffer one byte too small", "too small a param_value_size"),
    _Rule(r"user_data without", "user_data without a callback"),
    _Rule(r"(?<!null image_slice_)(?<!null image_row_)pitch", "an invalid pitch", is_shared=False),
    _Rule(r"(width|height|depth|array_size) 0|over the largest", "an image size of 0 or above the limit"),
    _Rule(r"\w (over|under) \w+_(only|access)|more access", "flags that conflict with the parent's", is_shared=False),
    _Rule(r"CL_\w*IMAGE_FORMAT_(DESC|NOT)", "an invalid or unsupported image format", is_shared=False),
    _Rule(r"CL_INVALID_VALUE for null (?!.*(size|header))", "a NULL pointer", is_shared=False),
    _Rule(r"flags|unknown flag|invalidat|_(only|write|ptr) with \w+_", "an invalid set of flags", is_shared=False),
)


@cache
def _find_rule(code: str, condition: str) -> _Rule | None:
    return next((rule for rule in _RULES if re.search(rule.pattern, f"{code} for {condition}")), None)


def _get_key(symptom: Symptom) -> Hashable:
    family = get_entry_point_family(symptom.entry_point)
    if not (symptom.actual_code or symptom.ending):  # The code is right, and another output is wrong.
        return "output", family
    if rule := _find_rule(symptom.expected_code, symptom.condition):
        return rule, "" if rule.is_shared else family
    is_generic = symptom.expected_code in _GENERIC_CODES or not symptom.expected_code
    is_query = family.endswith("Info") and symptom.condition == "an unknown name"
    # With no rule to join them, a crash and a wrong code are probably in different code paths.
    return symptom.expected_code, "query" if is_query else family * is_generic, bool(symptom.ending) and not is_generic


def _describe_behaviour(symptom: Symptom) -> str:
    if symptom.ending:
        return "hangs" if symptom.ending == HANG else "crashes"
    return "succeeds" if symptom.actual_code == SUCCESS else f"returns {symptom.actual_code}"


def _describe_conditions(symptoms: Sequence[Symptom]) -> str:
    if not (conditions := [symptom.condition for symptom in symptoms if symptom.condition]):
        return describe_subtests(symptoms)
    if len(set(conditions)) > 1 and (rule := _find_rule(symptoms[0].expected_code, symptoms[0].condition)):
        return f" for {rule.description}"
    text = format_names(conditions, 2)
    return f" for {restore_case(text if len(text) <= _MAX_CONDITION_LENGTH else format_names(conditions, 1))}"


def _format_title(symptoms: Sequence[Symptom]) -> str:
    first = symptoms[0]
    entry_points = format_names((symptom.entry_point for symptom in symptoms), 2)
    if not (first.actual_code or first.ending):
        return f"{entry_points}: {describe_check(first)}{_describe_conditions(symptoms)}"
    behaviours = sorted({(symptom.harm, _describe_behaviour(symptom)) for symptom in symptoms})
    codes = format_names((symptom.expected_code for symptom in symptoms if symptom.expected_code), 2)
    text = " or ".join(behaviour for _, behaviour in behaviours[:2])
    text = re.sub(r"(returns \S+ or) returns", r"\1", text)
    return f"{entry_points}: {text}{_describe_conditions(symptoms)}" + f"; expected {codes}" * bool(codes)


def group_invalid_calls(symptoms: Sequence[Symptom]) -> Iterator[Cluster]:
    for key, members in group_by_key(symptoms, _get_key).items():
        yield Cluster((key,), _format_title(members), members)
