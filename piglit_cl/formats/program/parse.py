"""Parses a .cl or .program_test file into a ProgramFile."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from piglit_cl.core.device import Version, parse_version
from piglit_cl.core.errors import TestError, format_suggestion
from piglit_cl.formats.program.arguments import MAX_BYTES, parse_argument
from piglit_cl.formats.program.literals import parse_bool, parse_count
from piglit_cl.formats.program.loading import FILE_KEYS, decode_text, encode_text, load_program, read_file
from piglit_cl.formats.program.model import DataArgument, LaunchSection, ProgramFile, SamplerArgument, SweepSection
from piglit_cl.formats.program.sections import FormatError, Section, parse_header_sections, split_sections
from piglit_cl.opencl.program_source import SourceFormat
from piglit_cl.spec.requirements import Requires

_POSIX_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\s",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}


def _parse_regex(text: str) -> str:
    """Translate a POSIX extended regular expression for Python's `re`."""
    pattern = re.sub(rf"\[:({'|'.join(_POSIX_CLASSES)}):\]", lambda match: _POSIX_CLASSES[match[1]], text)
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from error
    return pattern


def _parse_sizes(text: str) -> tuple[int, ...]:
    if len(words := text.split()) > 3:
        raise ValueError(f"expected at most 3 sizes, found {len(words)}")
    return tuple(map(parse_count, words))


def _parse_dimensions(text: str) -> int:
    if (count := parse_count(text)) not in (1, 2, 3):
        raise ValueError("must be 1, 2 or 3")
    return count


def _parse_language(text: str) -> Version | None:
    return None if text == "0" else parse_version(text)


def _parse_identifier(text: str) -> str:
    if not re.fullmatch(r"\w+", text):
        raise ValueError(f"'{text}' is not a kernel's name")
    return text


def _make_nullable(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    return lambda text: None if text.lower() == "null" else parse(text)


_KeyParsers = Mapping[str, Callable[[str], Any]]
_LAUNCH_KEYS: _KeyParsers = {
    "name": str,
    "kernel_name": _make_nullable(_parse_identifier),
    "expect_test_fail": parse_bool,
    "dimensions": _parse_dimensions,
    "global_size": _parse_sizes,
    "local_size": _make_nullable(_parse_sizes),
    "global_offset": _make_nullable(_parse_sizes),
}
_CONFIG_KEYS: _KeyParsers = {
    **_LAUNCH_KEYS,
    "clc_version_min": _parse_language,
    "clc_version_max": _parse_language,
    "platform_regex": _parse_regex,
    "device_regex": _parse_regex,
    "require_platform_extensions": str,
    "require_device_extensions": str,
    "require_device_features": str,
    "need_image_support": parse_bool,
    **dict.fromkeys(FILE_KEYS, lambda text: text.strip('"')),
    "build_options": str,
    "expect_build_fail": parse_bool,
}
_ARGUMENT_KEYS = ("arg_in", "arg_out")
# piglit's manual says that local_size defaults to NULL, but its tester uses 1, and files rely on that.
_DEFAULTS: dict[str, Any] = {
    "dimensions": 1,
    "global_size": (1, 1, 1),
    "local_size": (1, 1, 1),
    "global_offset": None,
}


def parse_file(path: Path) -> ProgramFile:
    """Raise TestError, with the file name and line number, if the file is invalid."""
    try:
        return parse_text(decode_text(read_file(path, 1)), path)
    except FormatError as error:
        raise TestError(f"{path}:{error.line}: {error}") from error


def parse_text(text: str, path: Path) -> ProgramFile:
    """Raise FormatError if `text` is invalid."""
    is_source = path.suffix.lower() == ".cl"
    sections = parse_header_sections(text) if is_source else split_sections(text)
    if sections is None:
        return ProgramFile(
            path, encode_text(text), source_directory=path.parent, requires=Requires(features="compiler")
        )
    if not sections or sections[0].name != "config":
        raise FormatError(sections[0].line if sections else 1, "the first section must be [config]")
    for name in ("config", "sweep"):
        if len(duplicates := [section for section in sections if section.name == name]) > 1:
            raise FormatError(duplicates[1].line, f"a second [{name}] section")

    config, lines = _parse_keys(sections[0], _CONFIG_KEYS)
    program, directory = load_program(path, text if is_source else None, sections, config, lines)
    tests = [section for section in sections if section.name == "test"]
    launches = tuple(_parse_launch(section, number, config) for number, section in enumerate(tests, 1))
    _reject_out_of_range(launches)
    sweep = next((_parse_sweep(section) for section in sections if section.name == "sweep"), None)
    if config.get("expect_build_fail") and (launches or sweep or config.get("kernel_name")):
        raise FormatError(lines["expect_build_fail"], "a program that must not build cannot have kernels to run")
    if sweep and launches:
        raise FormatError(launches[0].line, "a file with a [sweep] cannot have a [test]")
    lowest, highest = config.get("clc_version_min") or (1, 0), config.get("clc_version_max")
    if highest and highest < lowest:
        raise FormatError(lines["clc_version_max"], "clc_version_max is below clc_version_min")

    implied = {"compiler": program.format is not SourceFormat.BINARY, "images": config.get("need_image_support")}
    requires = Requires(
        extensions=config.get("require_device_extensions", ""),
        platform_extensions=config.get("require_platform_extensions", ""),
        features=config.get("require_device_features", "").split() + [k for k, on in implied.items() if on],
        device_regex=config.get("device_regex"),
        platform_regex=config.get("platform_regex"),
    )
    return ProgramFile(
        path=path,
        program=program.data,
        program_format=program.format,
        source_directory=directory,
        options=config.get("build_options", ""),
        requires=requires,
        requires_line=min((line for key, line in lines.items() if key.startswith("require_")), default=1),
        lowest_language=lowest,
        highest_language=highest,
        expect_build_fail=config.get("expect_build_fail", False),
        kernel=config.get("kernel_name"),
        launches=launches,
        sweep=sweep,
    )


@contextmanager
def _convert_value_errors(line: int, key: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise FormatError(line, f"{key}: {error}") from error


def _parse_keys(
    section: Section, keys: _KeyParsers, ignored_keys: tuple[str, ...] = ()
) -> tuple[dict[str, Any], dict[str, int]]:
    """Return the value and the line number of each key, except `ignored_keys`."""
    values: dict[str, Any] = {}
    lines: dict[str, int] = {}
    for entry in section.entries:
        if entry.key in ignored_keys:
            continue
        if entry.key not in keys:
            hint = format_suggestion(entry.key, [*keys, *ignored_keys])
            raise FormatError(entry.line, f"unknown key '{entry.key}' in [{section.name}]{hint}")
        with _convert_value_errors(entry.line, entry.key):
            if not entry.value:
                raise ValueError("no value")
            value = keys[entry.key](entry.value)
            if values.setdefault(entry.key, value) != value:
                raise ValueError(f"already set on line {lines[entry.key]}")
        lines[entry.key] = entry.line
    return values, lines


def _parse_sweep(section: Section) -> SweepSection:
    values, _ = _parse_keys(section, {"builtin": str, "overloads": str})
    if len(values) != 2:
        raise FormatError(section.line, "[sweep] needs the keys builtin and overloads")
    return SweepSection(section.line, **values)


def _parse_launch(section: Section, number: int, config: dict[str, Any]) -> LaunchSection:
    test_values, lines = _parse_keys(section, _LAUNCH_KEYS, _ARGUMENT_KEYS)
    values = _DEFAULTS | config | test_values
    if not values.get("kernel_name"):
        raise FormatError(section.line, "no kernel_name, in this [test] or in [config]")
    dimensions = values["dimensions"]

    def get_sizes(key: str, lowest: int) -> tuple[int, ...] | None:
        if (sizes := values[key]) is None:
            return None
        # piglit requires three numbers and ignores the unused ones.
        if len(sizes) not in (dimensions, 3) or min(sizes[:dimensions]) < lowest:
            message = f"{key} {' '.join(map(str, sizes))} is invalid for dimensions: {dimensions}"
            raise FormatError(lines.get(key, section.line), message)
        return sizes[:dimensions]

    inputs, outputs = _parse_arguments(section)
    return LaunchSection(
        name=test_values.get("name", f"test {number}"),
        line=section.line,
        kernel=values["kernel_name"],
        global_size=get_sizes("global_size", 1) or (),
        local_size=get_sizes("local_size", 1),
        offset=get_sizes("global_offset", 0),
        expect_fail=values.get("expect_test_fail", False),
        inputs=inputs,
        outputs=outputs,
    )


def _parse_arguments(section: Section) -> tuple[dict[int, DataArgument | SamplerArgument], dict[int, DataArgument]]:
    arguments: dict[str, dict[int, Any]] = {key: {} for key in _ARGUMENT_KEYS}
    sizes: dict[int, int] = {}
    total_size = 0
    for entry in section.entries:
        if entry.key in arguments:
            with _convert_value_errors(entry.line, entry.key):
                index, argument = parse_argument(entry.value, entry.line, output=entry.key == "arg_out")
                if arguments[entry.key].setdefault(index, argument) is not argument:
                    raise ValueError(f"argument {index} is already set on line {arguments[entry.key][index].line}")
                size = argument.size if isinstance(argument, DataArgument) else 0
                total_size += size - sizes.get(index, 0)
                sizes[index] = size
                if total_size > MAX_BYTES:
                    raise ValueError(f"the total size of the test's arguments exceeds {MAX_BYTES >> 30} GiB")
    inputs, outputs = arguments.values()
    for index in inputs.keys() & outputs.keys():
        initial, expected = inputs[index], outputs[index]
        if not isinstance(initial, DataArgument) or {initial.kind, expected.kind} != {"buffer"} or initial.is_null:
            raise FormatError(expected.line, f"argument {index}: only a filled buffer can be arg_in and arg_out")
        if initial.size != expected.size:
            raise FormatError(expected.line, f"arg_out has {expected.size} bytes, but its arg_in {initial.size}")
    return inputs, outputs


def _reject_out_of_range(launches: tuple[LaunchSection, ...]) -> None:
    """An out-of-range literal is an error, except in a file that only copies such values from input to output.

    piglit's load, store and shuffle tests do: each one that they expect is also an input of the same type,
    so the way in which it is narrowed cannot change the result.
    """
    inputs = [[data for data in launch.inputs.values() if isinstance(data, DataArgument)] for launch in launches]
    copied_types, invalid_literals = set(), []
    for launch, launch_inputs in zip(launches, inputs):
        supplied = {(data.scalar, word) for data in launch_inputs for word in data.narrowed}
        for data in launch.outputs.values():
            copied_types |= {data.scalar for _ in data.narrowed}
            invalid_literals += [(data, word) for word in data.narrowed if (data.scalar, word) not in supplied]
    invalid_literals += [
        (d, d.narrowed[0])
        for launch_inputs in inputs
        for d in launch_inputs
        if d.narrowed and d.scalar not in copied_types
    ]
    if invalid_literals:
        data, word = invalid_literals[0]
        raise FormatError(
            data.line, f"{word} is out of range for {data.scalar} ({data.scalar.min} to {data.scalar.max})"
        )
