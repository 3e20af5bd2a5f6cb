"""What one failure shows. Results of formats 1 and 2 have no detail, so each fact also has a source in the message."""

import re
from functools import cache, cached_property

from piglit_cl import spec
from piglit_cl.core.failure import FailureDetail
from piglit_cl.findings.citations import get_entry_points_by_lower_name
from piglit_cl.findings.model import FailedResult, Harm
from piglit_cl.results.model import SEPARATOR, Status

SUCCESS = "CL_SUCCESS"
#: The `ending` of a timeout.
HANG = "hang"
#: Longer lines are cut, which bounds the time of each regular expression.
_MAX_LINE_LENGTH = 600
_CODE = r"CL_\w+|error code -?\d+"
_WRONG_CODE = re.compile(rf"(cl[A-Z]\w+): expected (CL_\w+)(?: or CL_\w+)*, got ({_CODE})")
_FAILED_CALL = re.compile(rf"(cl[A-Z]\w+)(?:\(\w+\))? failed with ({_CODE})")
#: The name that `ApiTest.refuses` gives to a subtest.
_RULE_NAME = re.compile(r"(?:cl[a-z0-9]+ )?(cl_\w+) for (.+)")
_ENDING = re.compile(r"SIG[A-Z]+|(?<=exited with )code \d+")
_COMPILED_INVALID_PROGRAM = re.compile(r"expected a compile error|the program built, but must be rejected")
#: Entry points that differ by these parts usually share their implementation.
_ENTRY_POINT_VARIANTS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(WithProperties|FromType|[23]D|KHR)+$", ""),
        (r"MapBuffer|MapImage|SVMMap", "Map"),
        (r"(Read|Write|Copy)BufferRect", "Rect"),
        (r"Enqueue(Read|Write)", "EnqueueTransfer"),
        (r"CopyImageToBuffer", "CopyBufferToImage"),
        (r"CompileProgram", "BuildProgram"),
        (r"Task", "NDRangeKernel"),
    )
]


@cache
def get_entry_point_family(entry_point: str) -> str:
    for pattern, replacement in _ENTRY_POINT_VARIANTS:
        entry_point = pattern.sub(replacement, entry_point)
    return entry_point


def parse_rule_name(subtest: str) -> tuple[str, str]:
    """Return the error code that the subtest's name promises and the invalid condition, or two empty strings."""
    rule = _RULE_NAME.fullmatch(subtest)
    is_error = rule and spec.get_constants().get(rule[1].upper(), 0) < 0
    return (rule[1].upper(), rule[2]) if rule and is_error else ("", "")


class Symptom:
    def __init__(self, failure: FailedResult) -> None:
        self.failure, self.test, self.subtest = failure, failure.result.name, failure.subtest
        self.outcome = failure.outcome
        self.detail = self.outcome.detail or FailureDetail()
        self.lines = [line[:_MAX_LINE_LENGTH].strip() for line in self.outcome.message.splitlines()] or [""]
        self.first_line = self.lines[0]
        #: Both are empty unless the test provokes an error. Of several legal codes, this is the first.
        self.expected_code, self.condition = parse_rule_name(self.subtest)
        #: Empty unless an entry point returned a wrong code.
        self.actual_code = ""
        #: The entry point that failed or is under test. Empty for a check of a kernel's results.
        self.entry_point = self._find_entry_point()
        self.is_valid_use = self._find_validity()
        if wrong_code := _WRONG_CODE.search(self.first_line):
            self.entry_point, expected_code, self.actual_code = wrong_code.groups()
            self.is_valid_use = SUCCESS in wrong_code[0].partition(", got")[0]
            self.expected_code = "" if self.is_valid_use else expected_code
        elif failed_call := _FAILED_CALL.search(self.first_line):
            self.entry_point, self.actual_code = failed_call.groups()
            self.is_valid_use = True
        if self.is_valid_use:
            self.expected_code = self.condition = ""

    def _find_entry_point(self) -> str:
        entry_points = get_entry_points_by_lower_name()
        names = self.detail.subject, self.subtest, self.test_name
        words = (name.partition(" ")[0].lower() for name in names)
        return next((entry_points[word].name for word in words if word in entry_points), "")

    def _find_validity(self) -> bool:
        # A call that waits for a failed event runs in a thread, whose activity is not recorded.
        if self.expected_code.startswith("CL_EXEC_STATUS") or _COMPILED_INVALID_PROGRAM.match(self.first_line):
            return False
        return not self.expected_code if self.detail.is_valid_use is None else self.detail.is_valid_use

    @cached_property
    def test_name(self) -> str:
        """The last level of the test's name."""
        return self.test.rpartition(SEPARATOR)[2]

    @property
    def test_group(self) -> str:
        return self.test.rpartition(SEPARATOR)[0]

    @cached_property
    def is_api_test(self) -> bool:
        """Whether the test is named after an entry point."""
        return re.split("[ ,]", self.test_name)[0] in get_entry_points_by_lower_name()

    @cached_property
    def is_sweep(self) -> bool:
        return "values" in self.outcome.measured or "builtin" in self.test_group.split(SEPARATOR)

    @cached_property
    def ending(self) -> str:
        """How the process ended: HANG, a signal's name, "exit code N" or "crash". Empty for the status `fail`."""
        if self.outcome.status is not Status.CRASH:
            return HANG * (self.outcome.status is Status.TIMEOUT)
        ending = _ENDING.search(self.first_line)
        return self.detail.signal or (ending[0].replace("code", "exit code") if ending else "crash")

    @cached_property
    def query(self) -> str:
        """The name of the query whose result is wrong, or ""."""
        names = re.findall(r"CL_\w+", self.first_line)
        if self.entry_point.startswith("clGet"):
            names += [name.upper() for name in re.findall(r"\bcl_\w+", self.subtest)]
        return next((name for name in names if name in spec.get_queries()), "")

    @cached_property
    def harm(self) -> Harm:
        if self.ending:
            return Harm.CRASH if self.is_valid_use else Harm.CRASH_ON_INVALID_USE
        if not self.is_valid_use:
            is_rejected = self.actual_code not in ("", SUCCESS) or " gave CL_" in self.first_line
            is_rejected |= bool(self.detail.actual) and not self.actual_code  # A wrong output beside the error code.
            return Harm.OTHER_ERROR_CODE if is_rejected else Harm.INVALID_USE_ACCEPTED
        if self.query or (self.entry_point.startswith("clGet") and not self.actual_code):
            return Harm.WRONG_QUERY
        return Harm.VALID_USE_REJECTED if self.actual_code else Harm.WRONG_RESULT
