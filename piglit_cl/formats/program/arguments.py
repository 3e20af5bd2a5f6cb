"""Parses the value of an `arg_in` or `arg_out` line. Raises ValueError with a message for the user."""

import math
import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from piglit_cl.core.errors import format_suggestion
from piglit_cl.formats.program.literals import parse_bool, parse_count, parse_real, parse_values
from piglit_cl.formats.program.model import DataArgument, ImageLayout, SamplerArgument
from piglit_cl.numeric.compare import Tolerance
from piglit_cl.numeric.types import SCALARS, WIDTHS, Scalar

#: The maximum total size of the arguments of one [test].
MAX_BYTES = 1 << 30

_TYPES = {scalar.get_vector_name(width): (scalar, width) for scalar in SCALARS.values() for width in WIDTHS}
_BUFFER = re.compile(r"buffer\s+(\w+)\s*\[\s*(\w+)\s*\](.*)", re.DOTALL)
_CHANNELS = {
    **dict.fromkeys(("R", "A", "INTENSITY", "LUMINANCE"), 1),
    **dict.fromkeys(("Rx", "RG", "RA"), 2),
    **dict.fromkeys(("RGx", "RGB"), 3),
    **dict.fromkeys(("RGBx", "RGBA", "ARGB", "BGRA"), 4),
}
_CHANNEL_BYTES = {
    **dict.fromkeys(("SNORM_INT8", "UNORM_INT8", "SIGNED_INT8", "UNSIGNED_INT8"), 1),
    **dict.fromkeys(("SNORM_INT16", "UNORM_INT16", "SIGNED_INT16", "UNSIGNED_INT16", "HALF_FLOAT"), 2),
    **dict.fromkeys(("SIGNED_INT32", "UNSIGNED_INT32", "FLOAT"), 4),
}
_PACKED_BYTES = {"UNORM_SHORT_565": 2, "UNORM_SHORT_555": 2, "UNORM_INT_101010": 4}
_IMAGE_KEYS = ("image_type", "image_width", "image_height", "image_channel_order", "image_channel_data_type")
_SAMPLER_KEYS = ("normalized_coords", "addressing_mode", "filter_mode")
_ADDRESSING = ("NONE", "CLAMP_TO_EDGE", "CLAMP", "REPEAT", "MIRRORED_REPEAT")


def parse_argument(text: str, line: int, output: bool) -> tuple[int, DataArgument | SamplerArgument]:
    words = text.lower().split()
    if len(words) < 3:
        raise ValueError("an argument needs an index, a type and values")
    index, kind, remaining = parse_count(words[0]), words[1], words[2:]
    if output and kind not in ("buffer", "image"):
        raise ValueError("arg_out must be a buffer or an image")
    if kind == "sampler":
        return index, _parse_sampler(remaining, line)

    if kind == "buffer":
        if not (match := _BUFFER.fullmatch(" ".join(words[1:]))):
            raise ValueError("write a buffer as 'buffer TYPE[LENGTH] VALUES'")
        data, remaining = (
            DataArgument(kind, line, *_parse_type(match[1]), parse_count(match[2].lstrip("0") or "0")),
            match[3].split(),
        )
    elif kind == "image":
        data, remaining = DataArgument(kind, line, *_parse_type(remaining[0]), 1), remaining[1:]
    else:
        data = DataArgument("value", line, *_parse_type(kind), 1)

    if "tolerance" in remaining:
        position = remaining.index("tolerance")
        if not output:
            raise ValueError("only arg_out can have a tolerance")
        data, remaining = (
            replace(data, tolerance=_parse_tolerance(remaining[position + 1 :], data.scalar)),
            remaining[:position],
        )
    if kind == "image":
        position = next((n for n, word in enumerate(remaining) if word.startswith("image_")), len(remaining))
        data, remaining = _parse_image(data, remaining[position:]), remaining[:position]
    if not 0 < data.size <= MAX_BYTES:
        raise ValueError(f"the argument has {data.size} bytes; the range is 1 byte to {MAX_BYTES >> 30} GiB")
    return index, _parse_contents(data, remaining, output)


def _parse_type(word: str) -> tuple[Scalar, int]:
    if word not in _TYPES:
        raise ValueError(f"unknown type '{word}'{format_suggestion(word, [*_TYPES, 'buffer', 'image', 'sampler'])}")
    return _TYPES[word]


def _parse_choice(word: str, choices: Collection[str]) -> str:
    for name in choices:
        if name.lower() == word:
            return name
    raise ValueError(f"'{word}' is not one of {', '.join(choices)}")


def _parse_properties(words: list[str], keys: Collection[str]) -> dict[str, str]:
    properties = {_parse_choice(key, keys): value for key, value in zip(words[::2], words[1::2])}
    if len(properties) != len(keys) or len(words) != 2 * len(keys):
        raise ValueError(f"give each of these once, with a value: {', '.join(keys)}")
    return properties


def _parse_sampler(words: list[str], line: int) -> SamplerArgument:
    properties = _parse_properties(words, _SAMPLER_KEYS)
    addressing = _parse_choice(properties["addressing_mode"], _ADDRESSING)
    normalized = parse_bool(properties["normalized_coords"])
    return SamplerArgument(
        line, normalized, addressing, _parse_choice(properties["filter_mode"], ("NEAREST", "LINEAR"))
    )


def _parse_image(data: DataArgument, words: list[str]) -> DataArgument:
    properties = _parse_properties(words, (*_IMAGE_KEYS, "image_depth") if "3d" in words else _IMAGE_KEYS)
    _parse_choice(properties["image_type"], ("2d", "3d"))
    shape = tuple(
        parse_count(properties[key]) for key in ("image_width", "image_height", "image_depth") if key in properties
    )
    order = _parse_choice(properties["image_channel_order"], _CHANNELS)
    channel_type = _parse_choice(properties["image_channel_data_type"], _CHANNEL_BYTES | _PACKED_BYTES)
    pixel_size = _PACKED_BYTES.get(channel_type) or _CHANNELS[order] * _CHANNEL_BYTES[channel_type]
    if pixel_size != data.size:
        name = data.scalar.get_vector_name(data.width)
        raise ValueError(f"a pixel of {order}, {channel_type} has {pixel_size} bytes, but {name} has {data.size}")
    return replace(data, length=math.prod(shape), image=ImageLayout(shape, order, channel_type))


def _parse_tolerance(words: list[str], scalar: Scalar) -> Tolerance:
    if not words or words[1:] not in ([], ["ulp"]):
        raise ValueError("write 'tolerance AMOUNT' or 'tolerance AMOUNT ulp', at the end of the argument")
    in_ulp = len(words) == 2
    if in_ulp and not scalar.is_float:
        raise ValueError(f"ulp has no meaning for {scalar}")
    amount = parse_real(words[0]) if scalar.is_float else parse_count(words[0])
    if not 0 <= amount < math.inf:
        raise ValueError(f"a tolerance must be finite and not negative, but is {words[0]}")
    return Tolerance(amount, in_ulp)


def _parse_contents(data: DataArgument, words: list[str], output: bool) -> DataArgument:
    if words in (["null"], ["random"]):
        if output or (words == ["null"] and data.image):
            raise ValueError(f"{'arg_out' if output else 'an image'} cannot be {words[0]}")
        return replace(data, random=words == ["random"])
    count = data.length * data.width
    repeated = words[:1] == ["repeat"]
    words = words[repeated:]
    if not words or len(words) > count or (len(words) < count and not repeated):
        raise ValueError(f"expected {'1 to ' * repeated}{count} values, found {len(words)}")
    is_ignored = None
    if output and "any" in words:
        is_ignored, words = np.array(words) == "any", ["0" if word == "any" else word for word in words]
    values, either_sign, narrowed = parse_values(words, data.scalar)
    return replace(data, values=values, either_sign=either_sign, narrowed=narrowed, is_ignored=is_ignored)
