"""Failure signatures: the properties of a failure that a baseline records, to tell it from another failure."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from piglit_cl.core.printing import escape_control_characters

if TYPE_CHECKING:  # Reports need no numpy.
    from piglit_cl.numeric.compare import Mismatch

#: Properties by name. `kind` is always present. Two signatures are compared on the names that both have.
Signature = dict[str, str]

#: The `kind` of a failed check, whose signature depends on the test's random inputs.
CHECK_KIND = "check"
#: The properties that depend on the wrong values. They are kept only if the wrong values are the same in each attempt.
MEASURED_PROPERTIES = ("wrong", "count", "error", "numbers")
_MAX_CHECK_LENGTH, _MAX_NUMBER_COUNT = 160, 8
_NUMBER = r"(?<!\w)[-+]?(?:0x[0-9a-f.]+(?:p[-+]?\d+)?|\d+(?:\.\d*)?(?:e[-+]?\d+)?|nan|inf)(?!\w)"
_NUMBER_LIST = re.compile(rf"{_NUMBER}(?:[\s,.()\[\]']+{_NUMBER})*")
_BUILD_OPTIONS = re.compile(r" \(options: .*")
_PATH = re.compile(r"(?<![\w.])(?:/[^\s/:'\"]+){2,}")
_LARGE_ERROR_EXPONENT = 20


def create_check_signature(message: str) -> Signature:
    """Identify a check by the first line of `message`, with its paths masked and its small integers kept separately."""
    line = _PATH.sub("PATH", _BUILD_OPTIONS.sub("", message.partition("\n")[0][: 1 << 16]))
    signature = {"kind": CHECK_KIND, "check": re.sub(r"\[ +", "[", _NUMBER_LIST.sub("N", line))[:_MAX_CHECK_LENGTH]}
    # A line number in an assertion's message changes with any edit of the test.
    numbers = list(filter(_is_small_integer, re.findall(_NUMBER, re.sub(r"PATH:\d+", "", line))))
    return signature | ({"numbers": " ".join(numbers[:_MAX_NUMBER_COUNT])} if numbers else {})


def _is_small_integer(text: str) -> bool:
    """Other numbers can be addresses, sizes of the machine's memory, or times."""
    try:
        return abs(int(text, 0)) < 2**_LARGE_ERROR_EXPONENT
    except ValueError:
        return False


def format_error_size(error: float) -> str:
    """Round `error` up to a power of two. Errors above 2^20 share one value, since garbage results vary."""
    if not error <= 2**_LARGE_ERROR_EXPONENT:
        return f">2^{_LARGE_ERROR_EXPONENT}"
    return f"2^{math.ceil(math.log2(error))}" if error > 1 else "1"


def create_mismatch_signature(mismatches: Sequence["Mismatch"]) -> Signature:
    """Return the MEASURED_PROPERTIES, each with one value for each compared result."""

    def format_error(mismatch: "Mismatch") -> str:
        if mismatch.relative_error is not None and mismatch.error > 2**_LARGE_ERROR_EXPONENT:
            return f"{format_error_size(mismatch.relative_error)} relative"
        return format_error_size(mismatch.error) if mismatch.error else "0"

    return {
        "wrong": "/".join("+".join(mismatch.kinds) for mismatch in mismatches),
        "count": "/".join(str(mismatch.count) for mismatch in mismatches),
        "error": "/".join(map(format_error, mismatches)),
    }


def drop_measurements(signature: Signature) -> Signature:
    return {name: value for name, value in signature.items() if name not in MEASURED_PROPERTIES}


def normalize_value(value: str) -> str:
    """Return `value` as one cell of a CSV line that needs no quoting."""
    return " ".join(escape_control_characters(value).replace(",", " ").replace('"', "'").split())


def find_differences(recorded: Mapping[str, str], actual: Mapping[str, str]) -> list[str]:
    """Describe each property that both signatures have, with different values."""
    return [
        f"{name} is '{actual[name]}', and the baseline has '{value}'"
        for name, value in recorded.items()
        if name in actual and normalize_value(value).lower() != normalize_value(actual[name]).lower()
    ]
