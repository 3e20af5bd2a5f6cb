"""Text for titles, and masks that make messages of one cause equal."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from piglit_cl import spec
from piglit_cl.findings.citations import get_entry_points_by_lower_name
from piglit_cl.findings.symptom import Symptom

_MAX_TEXT_LENGTH = 110
_VALUE_COUNT = re.compile(r": \d+ of \d+ \w+ differ$")
_PATH = re.compile(r"(?:[A-Za-z]:|[\w.<>-]*)(?:/[^\s/:'\"()]+)+(?::\d+)*")
_MANGLED_NAME = re.compile(r"'?_Z(\d{1,3})(\w+)'?")
_NUMBER = re.compile(r"(?<![A-Za-z_])[-+]?(?:0x[\da-fA-F]+|\d[\d.]*(?:e[-+]?\d+)?)")
_LARGE_NUMBER = re.compile(r"(?<![\w.])(?:0x[\da-f]{6,}|\d{7,})(?![\w.])")
_QUOTED = re.compile(r"(?<!\w)['\"`][^'\"`]*['\"`]")
_ACRONYMS = re.compile(r"\b(?:null|svm|il|[123]d)\b")


def format_names(names: Iterable[str], limit: int = 3) -> str:
    """List up to `limit` distinct names, the most frequent first, and count the others."""
    counts = Counter(names)
    ranked = sorted(counts, key=lambda name: (-counts[name], len(name), name))
    return ", ".join(ranked[:limit]) + f" and {len(ranked) - limit} more" * (len(ranked) > limit)


def restore_case(text: str) -> str:
    """Spell the constants and entry points in a test's lower-case name as the specification does."""

    def restore_word(match: re.Match[str]) -> str:
        if entry := get_entry_points_by_lower_name().get(match[0]):
            return entry.name
        return match[0].upper() if match[0].upper() in spec.get_constants() else match[0]

    return _ACRONYMS.sub(lambda match: match[0].upper(), re.sub(r"\bcl\w+", restore_word, text))


def truncate_title(text: str) -> str:
    return text if len(text) <= _MAX_TEXT_LENGTH else text[: _MAX_TEXT_LENGTH - 3] + "..."


def describe_check(symptom: Symptom) -> str:
    """Return the failed check, without the large numbers, which are addresses or random data that vary by run."""
    return _LARGE_NUMBER.sub("N", _describe_values(symptom))


def _describe_values(symptom: Symptom) -> str:
    """A single wrong value replaces the number of wrong values."""
    detail, line = symptom.detail, symptom.first_line
    if not _VALUE_COUNT.search(line):
        return truncate_title(line.removeprefix(symptom.entry_point).lstrip(": ")) or "fails"
    label = truncate_title(_VALUE_COUNT.sub("", line))
    if symptom.outcome.signature.get("wrong") == "never written":
        return f"{label}: never written"
    if " 1 of 1 " in line and detail.actual:
        return f"{label}: {truncate_title(remove_bit_patterns(f'expected {detail.expected}, got {detail.actual}'))}"
    return f"wrong values in {label}"


def describe_subtests(symptoms: Sequence[Symptom]) -> str:
    """Return a title's suffix that quotes the shortest name of a subtest."""
    subtests = {symptom.subtest.removeprefix(f"{symptom.entry_point.lower()} ") for symptom in symptoms}
    shortest = min(subtests, key=lambda subtest: (len(subtest), subtest))
    others = f" and {len(subtests) - 1} more" * (len(subtests) > 1)
    return f" [{truncate_title(restore_case(shortest))}]{others}" if shortest else ""


def simplify_log_line(line: str) -> str:
    """Remove the paths from a line of a driver's log, and the parameter types from its mangled names."""
    line = _MANGLED_NAME.sub(lambda match: f"'{match[2][: int(match[1])]}'", _PATH.sub("", line))
    return " ".join(re.sub(r"<\w+=>|\(\"*\)|(?<!\w)'?:(?= )|^<\w+>[:\d]*|^[:\d]+", "", line).split())


def remove_bit_patterns(text: str) -> str:
    """Remove the hexadecimal form that follows each value in a message."""
    return re.sub(r" \(0x[\da-f]+\)", "", text)


def mask_values(line: str) -> str:
    """Replace numbers and quoted text."""
    return mask_numbers(_QUOTED.sub("X", line))


def mask_numbers(line: str) -> str:
    """Replace each number or list of numbers."""
    return re.sub(r"N(?:[\s,.()\[\]]+N\b)+", "N", _NUMBER.sub("N", line))
