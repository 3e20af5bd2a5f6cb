"""A driver's failure as data. Messages and baseline signatures are rendered from it."""

from dataclasses import dataclass, field, fields, replace
from enum import Enum
from textwrap import indent


class FailureKind(Enum):
    #: An entry point returned `actual`. `expected` has the legal codes, and is empty if only success is.
    ERROR_CODE = "error code"
    #: A kernel or command produced the value `actual`.
    WRONG_VALUE = "wrong value"
    OUT_OF_BOUNDS_WRITE = "out-of-bounds write"
    #: Any other condition that a test checks.
    CHECK = "check"
    CRASH = "crash"
    TIMEOUT = "timeout"


class Phase(Enum):
    BUILD = "build"
    LAUNCH = "launch"
    #: An API call other than a build or a launch.
    CALL = "call"
    #: The comparison of results.
    CHECK = "check"
    #: The release of a test's objects.
    RELEASE = "release"


@dataclass(frozen=True)
class FailureDetail:
    """None and the empty string mean unknown. `TestContext.describe_activity` supplies defaults for those fields."""

    kind: FailureKind = FailureKind.CHECK
    #: What happened, where the other fields do not say it.
    description: str = ""
    phase: Phase | None = None
    #: The entry point or builtin.
    subject: str = ""
    expected: str = ""
    actual: str = ""
    #: With its document, such as "API 5.2.1" or "OpenCL C 7.4".
    section: str = ""
    #: Of a crash, such as "SIGSEGV".
    signal: str = ""
    #: False if the test made an invalid call or built an invalid program on purpose.
    is_valid_use: bool | None = None
    #: The build log, or the end of a crashed process's standard error.
    log: str = ""
    #: The OpenCL call that failed or was in progress, with its arguments.
    call: str = ""
    #: Of a crash: one native frame per line, innermost first, as "LIBRARY+0xOFFSET" and then the symbol if known.
    backtrace: str = ""
    #: When the test raised it, by `time.monotonic_ns`. It locates the failure in a call trace, and is not stored.
    raised_at: int | None = field(default=None, compare=False, repr=False)

    def with_defaults(self, defaults: "FailureDetail") -> "FailureDetail":
        unknown_names = (each.name for each in fields(self) if getattr(self, each.name) in (None, ""))
        return replace(self, **{name: getattr(defaults, name) for name in unknown_names})

    def format_message(self) -> str:
        citation = f"(specification: {self.section})" if self.section else ""
        call = f"call: {self.call}" if self.call else ""
        backtrace = f"backtrace:\n{indent(self.backtrace, '  ')}" if self.backtrace else ""
        return "\n".join(filter(None, [self.description or self._format_values(), call, self.log, backtrace, citation]))

    def _format_values(self) -> str:
        if self.kind is FailureKind.ERROR_CODE and not self.expected:
            return f"{self.subject} failed with {self.actual}"
        return f"{self.subject}: expected {self.expected}, got {self.actual}" if self.actual else ""


#: Tests make valid use of the API, unless they say otherwise.
DEFAULT_ACTIVITY = FailureDetail(is_valid_use=True)
