"""What the specification demands and the Khronos CTS does not check. The facts are model-labelled from its source.

A doubtful case counts as checked, as does an error code that the CTS provokes with another condition.
"""

from functools import cache
from pathlib import Path

from piglit_cl import spec
from piglit_cl.findings.model import Harm
from piglit_cl.findings.sweeps import MismatchClass, classify_mismatch, has_literal_arguments
from piglit_cl.findings.symptom import Symptom

_UNCALLED_ENTRY_POINTS = ("clEnqueueWaitForEvents", "clUnloadCompiler", "clGetExtensionFunctionAddress")
#: The CTS's math_edge_cases compares the bits of these builtins' prescribed results. Other tests compare ULPs.
_EDGE_CASE_BUILTINS = frozenset(
    {"acospi", "asinpi", "atanpi", "atan2pi", "ceil", "cospi", "exp10", "fdim", "fmod", "nextafter", "pow", "pown"}
    | {"powr", "rint", "rootn", "round", "sinpi", "tanpi", "trunc"}
)


@cache
def get_checked_error_codes() -> dict[str, list[str]]:
    """Return the codes, without CL_ and INVALID_, by entry point."""
    lines = Path(__file__).with_name("cts_error_codes.txt").read_text().splitlines()
    rows = (line.partition(":") for line in lines if not line.startswith("#"))
    return {entry_point: codes.split() for entry_points, _, codes in rows for entry_point in entry_points.split()}


def _is_unchecked_result(symptom: Symptom) -> bool:
    # The CTS loads every argument from memory, and its reference for lgamma_r computes no sign.
    examples = symptom.lines[1:2]
    if has_literal_arguments(symptom) or (symptom.test_name == "lgamma_r" and "the pointer" in "".join(examples)):
        return True
    is_math = symptom.test_name in spec.get_builtins()["6.15.2"] and symptom.test_name not in ("copysign", "fabs")
    is_sign = classify_mismatch(symptom) is MismatchClass.SIGN_OF_ZERO
    return is_sign and is_math and symptom.test_name not in _EDGE_CASE_BUILTINS


def is_beyond_cts(symptom: Symptom) -> bool:
    if symptom.entry_point in _UNCALLED_ENTRY_POINTS:
        return True
    if symptom.is_sweep:
        return symptom.harm is Harm.WRONG_RESULT and _is_unchecked_result(symptom)
    if symptom.expected_code and symptom.entry_point in spec.get_entry_points():
        code = symptom.expected_code.removeprefix("CL_").removeprefix("INVALID_")
        return code not in get_checked_error_codes().get(symptom.entry_point, ())
    # The CTS has no tests of the language's restrictions.
    return symptom.test_group.endswith("build@fail") and not symptom.is_valid_use
