"""Text formatting shared by the progress output and the summaries."""

import shlex
from collections import Counter
from pathlib import Path

from piglit_cl.core.printing import escape_control_characters
from piglit_cl.results.model import Outcome, Status


def escape_line(text: str) -> str:
    return escape_control_characters(text).replace("\n", "\\n").replace("\t", "\\t")


def truncate_text(text: str, limit: int = 8000) -> str:
    """Remove the middle of `text`, keeping a compiler's first error and the last output before a crash."""
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n[{len(text) - limit} characters left out]\n{text[-limit // 2 :]}"


def limit_message_lines(message: str, limit: int = 14) -> list[str]:
    lines = message.splitlines()
    return lines if len(lines) <= limit else [*lines[:limit], "... (the rest is in the results)"]


def format_reproducer_command(results: Path, name: str, outcome: Outcome) -> str:
    """Return the command that prints the failure's reproducer, or "" if it has none."""
    if not (outcome.reproducer or outcome.recording):
        return ""
    return shlex.join(["piglit-cl", "repro", str(results), name, *["--c"] * (not outcome.reproducer)])


def format_measurements(outcome: Outcome) -> str:
    keys = (key for key in outcome.measured if key not in ("curve", "bound_ulp"))
    return "; ".join(f"{key.replace('_', ' ')}: {outcome.measured[key]}" for key in keys)


def format_status_counts(counts: Counter[Status]) -> str:
    order = sorted(counts, key=lambda status: (status is not Status.PASS, status))
    return ", ".join(f"{counts[status]} {status.value}" for status in order if counts[status])
