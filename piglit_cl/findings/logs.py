"""The part of a build log, or of a crash's output and backtrace, that identifies the cause."""

import re

from piglit_cl.findings.symptom import HANG, Symptom
from piglit_cl.findings.wording import mask_numbers, simplify_log_line

_BUILD_ERROR = re.compile(r"error|cannot|undefined|unresolved|unimplemented|unsupported", re.IGNORECASE)
_FATAL_ERROR = re.compile(
    r"assert|error|fail|fatal|panick|implemented|unsupported|unreachable|terminate", re.IGNORECASE
)
_NOISE = re.compile(r":$|errors? generated|^(call|note): |^\(specification|warning", re.IGNORECASE)
#: Earlier lines of a crashed process's output can be from other subtests.
_FATAL_LINE_COUNT = 4
_SOURCE_LOCATION = re.compile(r"\w+\.(?:c|cc|cpp|h|hpp|rs):\d+")
#: The libraries through which any crash can pass.
_RUNTIME_LIBRARY = re.compile(r"lib(c|m|pthread|stdc\+\+|gcc_s|ffi|python[\d.]*|OpenCL)[.-]")


def find_build_error(symptom: Symptom) -> str:
    lines = (line for line in symptom.lines[1:] if _BUILD_ERROR.search(line) and not _NOISE.search(line))
    return re.sub(r"^.*?\berror\b:? *", "", simplify_log_line(next(lines, "")), flags=re.IGNORECASE)


def _find_fatal_line(symptom: Symptom) -> str:
    """Return the message with which the driver ended the process. A memory fault or a hang has none."""
    if symptom.ending in (HANG, "SIGSEGV", "SIGBUS"):
        return ""
    log = symptom.detail.log.splitlines() if symptom.outcome.detail else symptom.lines[1:]
    lines = (line[:600].strip() for line in log[-_FATAL_LINE_COUNT:])
    return next((line for line in lines if _FATAL_ERROR.search(line) and not _NOISE.search(line)), "")


def find_fatal_error(symptom: Symptom) -> str:
    """Return the driver's fatal message for a title, without the function signature that precedes an assertion."""
    return simplify_log_line(re.sub(r"^.*?(?=Assertion |panicked at )", "", _find_fatal_line(symptom)))


def get_crash_identity(symptom: Symptom) -> str:
    """Return a text that crashes of one cause share, or "" if the results have none."""
    line = _find_fatal_line(symptom)
    if location := _SOURCE_LOCATION.search(line):
        return location[0]
    return mask_numbers(simplify_log_line(re.sub(r"_Z\w+", "", line))) or find_crash_site(symptom)


def find_crash_site(symptom: Symptom) -> str:
    """Return the innermost frame outside the runtime libraries, or "" if that is unknown or in a compiled kernel."""
    for frame in symptom.detail.backtrace.splitlines():
        library = frame.strip().partition("+0x")[0].rpartition("/")[2]
        if not _RUNTIME_LIBRARY.match(library):
            return frame.strip().rpartition("/")[2] if library.startswith("lib") else ""
    return ""
