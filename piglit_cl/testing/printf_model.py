"""Host model of printf: the valid outputs of a conversion specification (OpenCL C 6.15.14.2)."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

_SPECIFICATION_PATTERN = re.compile(r"%([-+ #0]*)(\d*)(?:\.(\d*))?(?:v\d+)?(hh|hl|[hlzt]|)([a-zA-Z])")


@dataclass(frozen=True)
class PrintfConversion:
    flags: str
    width: int
    precision: int | None
    length: str
    letter: str

    @classmethod
    def from_specification(cls, specification: str) -> "PrintfConversion":
        if not (match := _SPECIFICATION_PATTERN.fullmatch(specification)):
            raise ValueError(f"{specification!r} is not a printf conversion specification")
        flags, width, precision, length, letter = match.groups()
        return cls(flags, int(width or 0), None if precision is None else int(precision or 0), length, letter)

    def list_valid_outputs(self, value: float, printed: str) -> list[str]:
        """Return each valid output for `value`, the usual one first. `printed` only supplies a NaN's payload."""
        if self.letter == "c":
            return [self._pad_field("", chr(int(value) % 256))]
        if self.letter in "diouxX":
            return [self._format_integer(int(value))]
        sign = self._format_sign(math.copysign(1, value) < 0)
        if math.isnan(value):
            payload = re.search(r"\(\w*\)", printed)
            word = self._apply_case("nan") + (payload[0] if payload else "")
            return [self._pad_field(self._format_sign(is_negative), word) for is_negative in (False, True)]
        if math.isinf(value):
            return [self._pad_field(sign, self._apply_case(word)) for word in ("inf", "infinity")]
        is_hexadecimal = self.letter in "aA"
        bodies = (
            self._list_hexadecimal_outputs(abs(value)) if is_hexadecimal else self._list_decimal_outputs(abs(value))
        )
        return [
            self._apply_case(self._pad_field(sign + "0x" * is_hexadecimal, body, "0" in self.flags)) for body in bodies
        ]

    def _apply_case(self, text: str) -> str:
        return text.upper() if self.letter.isupper() else text

    def _format_sign(self, is_negative: bool) -> str:
        return "-" if is_negative else "+" if "+" in self.flags else " " if " " in self.flags else ""

    def _pad_field(self, prefix: str, body: str, with_zeros: bool = False) -> str:
        if "-" in self.flags:
            return (prefix + body).ljust(self.width)
        return prefix + body.rjust(self.width - len(prefix), "0") if with_zeros else (prefix + body).rjust(self.width)

    def _format_integer(self, value: int) -> str:
        is_signed = self.letter in "di"
        modulus = 1 << {"hh": 8, "h": 16, "": 32, "hl": 32}.get(self.length, 64)
        value = (value + modulus // 2) % modulus - modulus // 2 if is_signed else value % modulus
        digits = format(abs(value), self.letter if self.letter in "oxX" else "d") if value else ""
        digits = digits.rjust(1 if self.precision is None else self.precision, "0")
        prefix = self._format_sign(value < 0) if is_signed else ""
        if "#" in self.flags and self.letter == "o" and not digits.startswith("0"):
            digits = "0" + digits
        elif "#" in self.flags and self.letter in "xX" and value:
            prefix = "0" + self.letter
        return self._pad_field(prefix, digits, "0" in self.flags and self.precision is None)

    def _list_decimal_outputs(self, value: float) -> list[str]:
        """Return `value` rounded to nearest at the precision. A tie may round in either direction."""
        style = f"{'#' * ('#' in self.flags)}.{6 if self.precision is None else self.precision}{self.letter.lower()}"
        nearest = format(value, style)
        adjacent = {format(math.nextafter(value, direction), style) for direction in (0, math.inf)} - {nearest}
        mirrored = 2 * Fraction(value) - Fraction(nearest)
        return [nearest, *(text for text in adjacent if Decimal(text) == mirrored)]

    def _list_hexadecimal_outputs(self, value: float) -> list[str]:
        """Any non-zero leading digit is valid, and without a precision so is any exact number of digits."""
        top_exponent = math.frexp(value)[1] - 1
        exponents = [top_exponent - shift for shift in range(4)] if value else [0]
        numbers = [Fraction(value)]
        if self.precision is not None and value:
            steps = [Fraction(2) ** (exponent - 4 * self.precision) for exponent in exponents]
            numbers = [round(numbers[0] / step) * step for step in steps]
            # Rounding up may carry into the next power of two, which may be renormalised.
            pairs = [*zip(numbers, exponents)]
            pairs += [
                (number, exponent + 1) for number, exponent in pairs if number == Fraction(2) ** (top_exponent + 1)
            ]
        else:
            pairs = [(numbers[0], exponent) for exponent in exponents]
        bodies = []
        for number, exponent in pairs:
            for fraction_digits in range(17) if self.precision is None else [self.precision]:
                scaled = number / Fraction(2) ** (exponent - 4 * fraction_digits)
                digits = f"{int(scaled):0{fraction_digits + 1}x}"
                if scaled.denominator == 1 and len(digits) == fraction_digits + 1:
                    point = "." if fraction_digits or "#" in self.flags else ""
                    bodies.append(f"{digits[0]}{point}{digits[1:]}p{exponent:+d}")
        return bodies
