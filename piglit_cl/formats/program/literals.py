"""Parses the literals of a program test. Each function raises ValueError with a message for the user."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal

import numpy as np

from piglit_cl.numeric.types import Array, Scalar

_INTEGER = re.compile(r"[+-]?(?:(0x[0-9a-f]{1,99})|(0[0-7]{1,99})|0|[1-9][0-9]{0,99})")
_DECIMAL = re.compile(r"[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?|(nan|inf|infinity))")
_HEX_FLOAT = re.compile(r"[+-]?0x(?:[0-9a-f]+(?:\.[0-9a-f]*)?|\.[0-9a-f]+)(?:p[+-]?[0-9]+)?")
# On text that these match, int(word, 0) and float(word) accept nothing that the patterns above reject.
_INTEGER_CHARACTERS = re.compile(r"[0-9a-fx+\- ]*")
_DECIMAL_CHARACTERS = re.compile(r"[0-9.e+\-infaty ]*")
_BINARY_PREFIX = re.compile(r"0b(?<![0-9a-fx]0b)")
_MAX_INTEGER_LENGTH = 100
_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}


def parse_bool(word: str) -> bool:
    if word.lower() not in _BOOLEANS:
        raise ValueError(f"'{word}' is not true or false")
    return _BOOLEANS[word.lower()]


def parse_integer(word: str) -> int:
    """As in C: decimal, 0x hexadecimal, or octal after a leading 0."""
    if not (match := _INTEGER.fullmatch(word.lower())):
        raise ValueError(f"'{word[:40]}' is not an integer")
    return int(word, 16 if match[1] else 8 if match[2] else 10)


def parse_count(word: str) -> int:
    if not 0 <= (count := parse_integer(word)) < 1 << 64:
        raise ValueError(f"{word} is out of range")
    return count


def parse_real(word: str) -> float:
    word = word.lower()
    if match := _DECIMAL.fullmatch(word):
        if not math.isinf(value := float(word)) or match[1]:
            return value
    elif _HEX_FLOAT.fullmatch(word):
        try:
            return float.fromhex(word)
        except OverflowError:
            pass
    else:
        raise ValueError(f"'{word[:40]}' is not a number")
    raise ValueError(f"{word[:40]} is out of range")


def parse_values(words: Sequence[str], scalar: Scalar) -> tuple[Array, Array | None, tuple[str, ...]]:
    """Return the values, a mask of those for which a zero may have either sign, and the out-of-range `words`.

    Out-of-range values are narrowed as in C: integers wrap, and floating-point values become infinite.
    """
    if not scalar.is_float:
        return _narrow_integers(_parse_integers(words), words, scalar)
    wide = _parse_reals(words)
    either_sign = wide != 0
    for index in (~either_sign).nonzero()[0].tolist():
        either_sign[index] = words[index][0] not in "+-"
    with np.errstate(all="ignore"):
        values = _round_to_scalar(wide, words, scalar)
    if not np.count_nonzero(np.isinf(values)):
        return values, either_sign, ()
    # The range ends with the last binade; inside it a literal takes the nearest finite value.
    in_range = np.frexp(wide)[1] <= scalar.max_exponent
    values = np.where(in_range & np.isfinite(wide), values.clip(scalar.min, scalar.max), values)
    return values, either_sign, tuple(words[index] for index in np.flatnonzero(~in_range).tolist())


def _parse_integers(words: Sequence[str]) -> list[int]:
    """Equivalent to `parse_integer` on each word, which only octal and invalid words need."""
    text = " ".join(words)
    is_plain = _INTEGER_CHARACTERS.fullmatch(text) and not _BINARY_PREFIX.search(text)
    if is_plain and max(map(len, words)) <= _MAX_INTEGER_LENGTH:
        with suppress(ValueError):
            return [int(word, 0) for word in words]
    return list(map(parse_integer, words))


def _parse_reals(words: Sequence[str]) -> Array:
    """Equivalent to `parse_real` on each word, which only hexadecimal, infinite and invalid words need."""
    if _DECIMAL_CHARACTERS.fullmatch(" ".join(words)):
        with suppress(ValueError):
            values = np.fromiter(map(float, words), np.float64, len(words))
            for index in np.isinf(values).nonzero()[0].tolist():
                parse_real(words[index])
            return values
    return np.array(list(map(parse_real, words)))


def _narrow_integers(numbers: list[int], words: Sequence[str], scalar: Scalar) -> tuple[Array, None, tuple[str, ...]]:
    """A negative value's bits may be spelt in hexadecimal or, as piglit does for int and long, in decimal."""
    lowest, highest, mask = scalar.min, scalar.max, scalar.unsigned.max
    if lowest <= min(numbers) and max(numbers) <= highest:
        return np.array(numbers, scalar.dtype), None, ()
    decimal_limit = mask if scalar.size >= 4 else highest
    narrowed = tuple(
        word
        for word, number in zip(words, numbers)
        if not (lowest <= number <= decimal_limit or (0 <= number <= mask and word[:2].lower() == "0x"))
    )
    return np.array([number & mask for number in numbers], scalar.unsigned.dtype).view(scalar.dtype), None, narrowed


def _round_to_scalar(wide: Array, words: Sequence[str], scalar: Scalar) -> Array:
    """Avoid double rounding: where `wide` is a tie in `scalar`, round by the exact decimal value of the word."""
    values = wide.astype(scalar.dtype)
    if scalar.size < 8:
        below, above = (np.nextafter(wide, side).astype(scalar.dtype) for side in (-np.inf, np.inf))
        for index in ((below != above) & np.isfinite(wide)).nonzero()[0].tolist():
            if "x" not in words[index].lower() and (
                order := Decimal(words[index]).compare(Decimal(wide[index].item()))
            ):
                values[index] = above[index] if order > 0 else below[index]
    return values
