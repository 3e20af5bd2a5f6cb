"""The host model of OpenCL C integer arithmetic, on Python integers."""

UINT_MAX = 2**32 - 1
_MIX_MULTIPLIER = 0x01000193

#: OpenCL C source. MIX is one step of `mix_words`; S8 and S16 are `to_signed` with 8 and 16 bits.
INTEGER_MACROS = f"""
#define MIX(hash, value) ((uint)(hash) * {_MIX_MULTIPLIER:#010x}u + (uint)(value))
#define S8(x) as_char((uchar)(x))
#define S16(x) as_short((ushort)(x))
"""


def to_unsigned(value: int, bits: int = 32) -> int:
    """Return the low `bits` bits of `value`."""
    return value & (1 << bits) - 1


def to_signed(value: int, bits: int = 32) -> int:
    """Return the low `bits` bits of `value`, interpreted as two's complement."""
    sign_bit = 1 << bits - 1
    return to_unsigned(value + sign_bit, bits) - sign_bit


def compute_quotient(dividend: int, divisor: int) -> int:
    """Return the result of C's `/`, which truncates toward zero."""
    return abs(dividend) // abs(divisor) * (1 if (dividend < 0) == (divisor < 0) else -1)


def compute_remainder(dividend: int, divisor: int) -> int:
    """Return the result of C's `%`, which has the sign of `dividend`."""
    return dividend - divisor * compute_quotient(dividend, divisor)


def mix_words(hash_value: int, *values: int) -> int:
    """Apply the MIX macro to each value. A change to the low 32 bits of any one argument changes the result."""
    for value in values:
        hash_value = hash_value * _MIX_MULTIPLIER + value
    return to_unsigned(hash_value)
