"""The exceptions that end a test or a command."""

import time
from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches

from piglit_cl.core.failure import FailureDetail


class UsageError(Exception):
    """The command cannot continue. The message is for the user; the exit code is 2."""


class Failure(Exception):
    """The driver did something wrong. `signature` adds properties to those that a baseline records by default."""

    def __init__(self, detail: object = "", *, signature: dict[str, str] | None = None) -> None:
        detail = detail if isinstance(detail, FailureDetail) else FailureDetail(description=str(detail))
        self.detail = replace(detail, raised_at=detail.raised_at or time.monotonic_ns())
        self.signature = signature or {}
        super().__init__(self.detail.format_message())


class DriverError(Failure):
    """An OpenCL call that had to succeed returned an error code."""

    def __init__(self, detail: FailureDetail | str, code: int) -> None:
        super().__init__(detail)
        self.code = code


class Skip(Exception):
    """The device lacks something that the test needs."""


class TestError(Exception):
    """An error of the test or of the suite, not of the driver."""

    __test__ = False  # Not for pytest to collect.


def format_suggestion(word: str, known: Iterable[str], cutoff: float = 0.7) -> str:
    """Return a message suffix that suggests the `known` word closest to `word`, or "" if none is close."""
    close = get_close_matches(word, sorted(known), n=1, cutoff=cutoff)
    return f"; did you mean '{close[0]}'?" if close else ""
