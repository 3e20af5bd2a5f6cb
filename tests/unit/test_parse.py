"""The program-test parser."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from piglit_cl.core.errors import TestError
from piglit_cl.formats.program.parse import parse_file, parse_text
from piglit_cl.formats.program.sections import FormatError
from piglit_cl.numeric.types import SCALARS, WIDTHS

TEMPLATE = """/*!
[config]
kernel_name: k
[test]
{}
!*/
kernel void k(global int *out) {{ *out = 1; }}
"""
VALID = TEMPLATE.format("global_size: 2 0 0\narg_in: 1 float2 0x1.8p1 -inf\narg_out: 0 buffer int[2] 1 \\\n 2")


def parse_source(text, name="t.cl"):
    return parse_text(text, Path(name))


def parse_output_buffer(line):
    return parse_source(TEMPLATE.format(f"arg_out: 0 buffer {line}")).launches[0].outputs[0]


@given(st.sampled_from(list(SCALARS.values())), st.sampled_from(WIDTHS), st.integers(1, 4), st.data())
def test_values_round_trip_in_any_notation_and_layout(scalar, width, length, data):
    size = scalar.size * width * length
    values = np.frombuffer(data.draw(st.binary(min_size=size, max_size=size)), scalar.dtype)
    spellings = [str, lambda v: float(v).hex()] if scalar.is_float else [str, lambda v: hex(int(v))]
    gaps = st.sampled_from([" ", "\t", " \\\n ", " \\ # größe\r\n\t", " \\\n\n "])
    text = "".join(data.draw(gaps) + data.draw(st.sampled_from(spellings))(value) for value in values)
    case = data.draw(st.sampled_from([str.lower, str.upper]))
    parsed = parse_output_buffer(case(f"{scalar.get_vector_name(width)}[{length}]{text}")).values
    assert parsed.dtype == scalar.dtype
    assert list(map(str, parsed)) == list(map(str, values))


@given(st.lists(st.tuples(st.integers(0, len(VALID)), st.integers(0, 6), st.text(max_size=4)), max_size=3))
def test_mutated_file_parses_or_reports_line_number(edits):
    text = VALID
    for position, removed, inserted in edits:
        text = text[:position] + inserted + text[position + removed :]
    try:
        parsed = parse_source(text)
    except FormatError as error:
        assert 1 <= error.line <= len(text.splitlines()) + 1
    else:
        assert parsed.launches or "arg_out" not in text or "#" in text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("arg_ot: 0 buffer int[1] 1", "unknown key 'arg_ot' in [test]; did you mean 'arg_out'"),
        ("arg_out: 0 buffer int[2] 1", "expected 2 values, found 1"),
        ("arg_out: 0 buffer int3[1] 1 2 3 4", "expected 3 values, found 4"),
        ("arg_out: 0 buffer uchar[1] 256", "out of range"),
        ("arg_out: 0 buffer char[1] 128", "out of range"),
        ("arg_in: 0 uint -1", "out of range"),
        ("arg_in: 0 int 4294967296", "out of range"),
        ("arg_in: 0 float 1e39", "out of range"),
        ("arg_in: 0 double 1e999", "out of range"),
        ("arg_in: 0 int 1.5", "not an integer"),
        ("arg_in: 0 float 1,5", "not a number"),
        ("arg_in: 0 flaot 1", "did you mean 'float'"),
        ("arg_in: 0 buffer int[1] 1 tolerance 1", "only arg_out"),
        ("arg_out: 0 buffer int[1] 1 tolerance 1 ulp", "no meaning"),
        ("arg_out: 0 buffer float[1] 1 tolerance nan", "finite"),
        ("arg_out: 0 buffer int[1] random", "cannot be random"),
        ("arg_out: 0 int 1", "must be a buffer"),
        ("arg_out: 0 buffer long16[99999999999999] repeat 1", "1 GiB"),
        ("arg_out: 0 buffer int[0] repeat 1", "1 GiB"),
        ("arg_in: 0 sampler normalized_coords 0 filter_mode linear", "addressing_mode"),
        ("global_size: 4 4", "is invalid for dimensions"),
        ("local_size: 0 0 0", "is invalid for dimensions"),
        ("dimensions: 4", "1, 2 or 3"),
        ("[tset]", "unknown section"),
        ("[config]", "second"),
        ("arg_out 0 buffer int[1] 1", "neither"),
    ],
)
def test_invalid_line_is_reported(line, message):
    with pytest.raises(FormatError) as caught:
        parse_source(TEMPLATE.format(line))
    assert message in str(caught.value)
    assert caught.value.line == 5


@pytest.mark.parametrize(
    ("original", "replacement"), [("/*!", "/*"), ("/*!", "/* !"), ("!*/", "*/"), ("[test]", "!*/ /*")]
)
def test_mistyped_header_is_rejected(original, replacement):
    with pytest.raises(FormatError, match="header"):
        parse_source(VALID.replace(original, replacement))


def test_doxygen_comment_is_not_header():
    assert not parse_source("/*! Adds. */ kernel void k() {}").launches
    assert parse_source("/*! Adds. */\n" + VALID).launches


def test_literals():
    assert parse_output_buffer("int[3] 010 0xffffffff 4294967295").values.tolist() == [8, -1, -1]
    assert parse_output_buffer("float[4] 0 0.0 -0.0 +0").either_sign.tolist() == [True, True, False, False]
    # As a double this is the tie between 1 and the next float.
    assert parse_output_buffer("float[1] 1.00000005960464477539062500001").values[0] > 1


def test_out_of_range_output_requires_equal_input():
    copying_arguments = "arg_in: 1 buffer char[2] 0xdead 999\narg_out: 0 buffer char[1] "
    assert parse_source(TEMPLATE.format(copying_arguments + "0xdead")).launches[0].outputs[0].values[0] == -0x53
    with pytest.raises(FormatError, match="998 is out of range"):
        parse_source(TEMPLATE.format(copying_arguments + "998"))


def test_source_bytes_are_preserved_except_bom(tmp_path):
    data = VALID.replace("\n", "\r\n").encode() + b"// caf\xe9\r\n"
    (tmp_path / "t.cl").write_bytes(b"\xef\xbb\xbf" + data)
    assert parse_file(tmp_path / "t.cl").program == data


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (VALID.encode("utf-16"), ":1: .*UTF-16"),
        (b" \n", ":1: .*empty"),
        (b"[config]\nname: x", ":1: no program"),
        (b"[config]\nprogram_source_file: gone.cl", ":2: cannot read gone.cl"),
        (b"[config]\nname: a\nname: b", ":3: name: already set on line 2"),
    ],
)
def test_invalid_file_is_reported(tmp_path, content, message):
    (tmp_path / "t.program_test").write_bytes(content)
    with pytest.raises(TestError, match="t.program_test" + message):
        parse_file(tmp_path / "t.program_test")
