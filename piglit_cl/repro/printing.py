"""Returns the reproducer of a stored failure, with a comment that describes the failure. This needs no device."""

import re
from collections.abc import Iterator
from contextlib import suppress

from piglit_cl.core.errors import TestError
from piglit_cl.core.printing import escape_control_characters
from piglit_cl.results.model import Outcome, Run
from piglit_cl.results.recording import unpack_recording

_MAX_MESSAGE_LINES, _MAX_LINE_LENGTH = 6, 400
_USAGE = [
    "Build: cc bug.c -lOpenCL -lm -pthread    Run: ./a.out [PLATFORM_INDEX [DEVICE_INDEX]]",
    "The exit code is 0 on a correct driver, 1 for the failure, and 2 if the program cannot run.",
]


class MissingReproducerError(Exception):
    """The message completes "no reproducer, because"."""


def format_c_reproducer(run: Run, name: str, outcome: Outcome) -> str:
    if outcome.recording or not outcome.reproducer:
        program = _get_recorded_text(outcome, is_c=True)
    else:
        program = _convert_stored_test(run, outcome.reproducer)
    lines = [*_describe_failure(run, name, outcome), *_USAGE]
    if not outcome.recording and (mode := run.info.get("compile_mode", "source")) != "source":
        lines.append(f"This builds from source. If it passes, run the program test with --compile-mode {mode}.")
    return "/* " + "\n * ".join(lines) + " */\n" + program


def format_program_test(run: Run, name: str, outcome: Outcome) -> str:
    if outcome.reproducer:
        return outcome.reproducer
    text = _get_recorded_text(outcome, is_c=False)
    comment = "".join(f"# {line}\n" for line in _describe_failure(run, name, outcome))
    return text.replace("/*!\n", f"/*!\n{comment}", 1)


def iter_reproducers(run: Run, name: str, outcome: Outcome) -> Iterator[tuple[str, str]]:
    """Yield the file suffix and the text of each reproducer that the failure has, the program test first."""
    for suffix, format_reproducer in ((".cl", format_program_test), (".c", format_c_reproducer)):
        with suppress(MissingReproducerError):
            yield suffix, format_reproducer(run, name, outcome)


def _get_recorded_text(outcome: Outcome, is_c: bool) -> str:
    if not outcome.recording:
        raise MissingReproducerError(
            "the run recorded no calls for it, as for a failure that the baseline expects, a duplicate in `fuzz`, "
            "an external program, or results from before piglit-cl 0.4"
        )
    recording = unpack_recording(outcome.recording)
    if not (text := recording.c_program if is_c else recording.program_test):
        raise MissingReproducerError(recording.reason)
    return text


def _convert_stored_test(run: Run, text: str) -> str:
    # These import numpy and the binding, which reports do not need otherwise.
    from piglit_cl.repro.c_program import render_c_program
    from piglit_cl.repro.program_steps import convert_program_test
    from piglit_cl.repro.steps import NoReproducerError

    match = re.search(r"^clc_version_min: *(\d)\.?(\d)", text, re.MULTILINE)
    version = max(f"{match[1]}.{match[2]}" if match else "", min(run.info["tested_version"], "1.2"))
    version = "3.0" if version == "2.0" and run.info["tested_version"] >= "3.0" else version
    try:
        return render_c_program(convert_program_test(text, f"-cl-std=CL{version}" if version > "1.0" else ""))
    except (NoReproducerError, TestError) as error:
        raise MissingReproducerError(str(error)) from error


def _describe_failure(run: Run, name: str, outcome: Outcome) -> list[str]:
    """No line can end a C comment, or continue onto the next line."""
    message = [line for line in outcome.message.splitlines() if not line.startswith(("call: ", "(specification: "))]
    section = outcome.detail.section if outcome.detail else ""
    lines = [name, *message[:_MAX_MESSAGE_LINES], *[f"Specification: {section}"] * bool(section)]
    lines.append(f"Seen on: {run.info['platform']}, {run.info['device']}, driver {run.info['driver']}")
    return [
        re.sub(r"\*(?=/)|/(?=\*)|\?(?=\?)", r"\g<0> ", escape_control_characters(line[:_MAX_LINE_LENGTH])).rstrip("\\ ")
        for line in lines
    ]
