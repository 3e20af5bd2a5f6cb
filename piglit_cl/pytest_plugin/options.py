"""The --cl-* options and their ini keys, which mirror those of `piglit-cl run`."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pytest

from piglit_cl.core.device import parse_version
from piglit_cl.core.errors import UsageError
from piglit_cl.core.settings import COMPILE_MODES, DEPTHS, MIN_VALUE_LIMIT, TIMEOUT, Settings
from piglit_cl.opencl.icd import LIBRARY_VARIABLE
from piglit_cl.opencl.il_compiler import check_il_compiler, normalize_command
from piglit_cl.pytest_plugin.requests import PluginOptions


def _create_choice_parser(choices: Sequence[str]) -> Callable[[str], str]:
    def parse_choice(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"'{text}' is not one of {', '.join(choices)}")
        return text.lower()

    return parse_choice


def _parse_timeout(text: str) -> float:
    if not float(text) > 0:
        raise ValueError(f"{text} is not above 0")
    return float(text)


def _create_integer_parser(minimum: int) -> Callable[[str], int]:
    def parse_integer(text: str) -> int:
        if int(text) < minimum:
            raise ValueError(f"{text} is below {minimum}")
        return int(text)

    return parse_integer


def _parse_variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise ValueError(f"'{text}' is not NAME=VALUE")
    return name, value


@dataclass(frozen=True)
class _Option:
    metavar: str
    help: str
    parse: Callable[[str], Any] = str
    default: Any = None
    variable: str = ""
    #: A "linelist" holds all the values of an option that repeats.
    ini: Literal["string", "linelist", "int", "float"] = "string"


_OPTIONS = {
    "cl_platform": _Option("NAME", "Name, index or 'embedded'.", variable="PIGLIT_CL_PLATFORM"),
    "cl_device": _Option("NAME", "Name, index, P:D or 'all'. Repeatable.", str, (), "PIGLIT_CL_DEVICE", ini="linelist"),
    "cl_env": _Option("NAME=VALUE", "Set a variable for the driver. Repeatable.", _parse_variable, (), ini="linelist"),
    "cl_opencl_library": _Option("PATH", "Call this libOpenCL.so.", os.path.abspath, variable=LIBRARY_VARIABLE),
    "cl_version": _Option("X.Y", "Run files as if on at most this version.", parse_version, None, "PIGLIT_CL_VERSION"),
    "cl_timeout": _Option(
        "SECONDS", "The timeout for a file, or for each of its subtests.", _parse_timeout, TIMEOUT, ini="float"
    ),
    "cl_seed": _Option("N", "For random inputs.", _create_integer_parser(0), Settings.seed, ini="int"),
    "cl_depth": _Option("|".join(DEPTHS), "Inputs per builtin.", _create_choice_parser(DEPTHS), Settings.depth),
    "cl_max_values": _Option(
        "N", "The most values for an overload.", _create_integer_parser(MIN_VALUE_LIMIT), Settings.max_values, ini="int"
    ),
    "cl_compile_mode": _Option(
        "|".join(COMPILE_MODES), "How files are built.", _create_choice_parser(COMPILE_MODES), Settings.compile_mode
    ),
    "cl_build_options": _Option("OPTIONS", "Add these to every file's build options.", str, Settings.build_options),
    "cl_il_compiler": _Option(
        "CMD", "The offline compiler for the compile mode spirv.", normalize_command, Settings.il_compiler
    ),
}
_FLAGS = {
    "cl_isolate": "Run each file in a new process.",
    "cl_build_plain": "Also collect .cl files that have no header. They only have to build.",
}


def _format_flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("piglit-cl")
    for key, option in _OPTIONS.items():
        text = option.help + (f" Also {option.variable}." if option.variable else "")
        group.addoption(_format_flag(key), action="append", metavar=option.metavar, help=text)
        parser.addini(key, option.help, type=option.ini, default=[])
    for key, text in _FLAGS.items():
        group.addoption(_format_flag(key), action="store_true", help=text)
        parser.addini(key, text, type="bool", default=False)


def _read_value(config: pytest.Config, key: str) -> Any:
    """The command line takes precedence over the environment, and the environment over the ini file."""
    origin, given = _format_flag(key), config.getoption(key)
    try:
        if key in _FLAGS:
            origin = key
            return given or config.getini(key)
        option = _OPTIONS[key]
        if not given:
            origin, given = option.variable, os.environ.get(option.variable, "").splitlines()
        if not given:
            origin = key
            given = config.getini(key)
            if given and option.metavar == "PATH" and config.inipath:
                given = config.inipath.parent / given
        if given in ("", []):
            return option.default
        values = [option.parse(str(text)) for text in (given if isinstance(given, list) else [given])]
    except (TypeError, ValueError) as error:
        raise pytest.UsageError(f"{origin}: {error}") from error
    return tuple(values) if option.ini == "linelist" else values[-1]


def read_options(config: pytest.Config) -> PluginOptions:
    value = {key.removeprefix("cl_"): _read_value(config, key) for key in (*_OPTIONS, *_FLAGS)}
    settings = Settings(
        **{
            key: value.pop(key)
            for key in ("seed", "depth", "max_values", "compile_mode", "build_options", "il_compiler")
        }
    )
    try:
        check_il_compiler(settings)
    except UsageError as error:
        raise pytest.UsageError(str(error)) from error
    env = dict(value.pop("env"))
    if library_path := value.pop("opencl_library"):
        env[LIBRARY_VARIABLE] = library_path
    return PluginOptions(settings=settings, env=env, **value)
