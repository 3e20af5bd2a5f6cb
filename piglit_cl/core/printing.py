"""Escapes the characters in driver or file text that a terminal would interpret or that XML forbids."""

import os
import re
import sys
from typing import TextIO

# Control characters, bidirectional overrides, surrogates (undecodable bytes) and the noncharacters that XML forbids.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def escape_control_characters(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def print_escaped(text: str, stream: TextIO | None = None) -> None:
    stream = stream or sys.stdout
    try:
        print(escape_control_characters(text), file=stream, flush=True)
    except OSError:  # A closed pipe or terminal must not abort the run.
        redirect_to_null(stream.fileno())


def redirect_to_null(descriptor: int) -> None:
    """Open /dev/null as `descriptor`, which may be closed."""
    null = os.open(os.devnull, os.O_RDWR)
    if null != descriptor:
        os.dup2(null, descriptor)
        os.close(null)
    os.set_inheritable(descriptor, True)
