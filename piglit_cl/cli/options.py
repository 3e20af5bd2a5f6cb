"""Options that several commands take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from piglit_cl.core.device import parse_version
from piglit_cl.core.settings import COMPILE_MODES, DEPTHS, MIN_VALUE_LIMIT, STRIDES, TIMEOUT, Settings
from piglit_cl.executor.wrapper import WRAPPER_VARIABLE
from piglit_cl.opencl.icd import LIBRARY_VARIABLE
from piglit_cl.opencl.il_compiler import check_il_compiler, normalize_command

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _combine_options(*options: Any) -> Callable[[Command], Command]:
    def apply_options(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return apply_options


#: The fields of `plan.Selection`.
selection_options = _combine_options(
    click.option(
        "-t",
        "--include-tests",
        "include",
        multiple=True,
        metavar="REGEX",
        help="Include only matching tests, or the subtest of this name.",
    ),
    click.option(
        "-x",
        "--exclude-tests",
        "exclude",
        multiple=True,
        metavar="REGEX",
        help="Exclude matching tests, or the subtest of this name.",
    ),
    click.option("--test-list", type=FILE, help="Only the tests and subtests that this file lists, one per line."),
    click.option(
        "--only-failed",
        type=click.Path(path_type=Path),
        metavar="RESULTS",
        help="Only the tests and subtests with unexpected results in that run.",
    ),
    click.option("--fraction", type=click.IntRange(1), metavar="N", help="Split the tests into N shards."),
    click.option("--fraction-start", type=click.IntRange(1), metavar="K", help="Take shard K.  [default: 1]"),
)

scheduling_options = _combine_options(
    click.option(
        "-j", "--jobs", type=click.IntRange(1), help="The number of parallel tests.  [default: the CPU count]"
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run on the nodes of this Dask cluster."),
    click.option("--max-fails", type=click.IntRange(1), metavar="N", help="Stop after N unexpected test results."),
)


class _DeviceName(click.types.StringParamType):
    #: The environment variable's value is one name, which may contain spaces.
    envvar_list_splitter = "\n"


device_options = _combine_options(
    click.option("--platform", envvar="PIGLIT_CL_PLATFORM", show_envvar=True, help="Name, index or 'embedded'."),
    click.option(
        "--device",
        envvar="PIGLIT_CL_DEVICE",
        show_envvar=True,
        multiple=True,
        type=_DeviceName(),
        help="Name, index, PLATFORM:DEVICE or 'all'. Repeatable.",
    ),
)

timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=TIMEOUT,
    show_default=True,
    metavar="SECONDS",
    help="The timeout for a test, or for each of its subtests.",
)

compile_options = _combine_options(
    click.option(
        "--compile-mode",
        type=click.Choice(COMPILE_MODES, case_sensitive=False),
        default=Settings.compile_mode,
        show_default=True,
        help="Build from source, through a binary round trip, by separate compile and link, or offline to SPIR-V.",
    ),
    click.option("--build-options", default="", metavar="OPTIONS", help="Add these to every kernel's build options."),
    click.option(
        "--il-compiler",
        default="",
        type=normalize_command,
        metavar="CMD",
        help="For --compile-mode spirv: run CMD OPTIONS INPUT -o OUTPUT.  [default: clang and llvm-spirv]",
    ),
)

#: The keyword arguments of `create_settings`.
settings_options = _combine_options(
    click.option("--depth", type=click.Choice(DEPTHS, case_sensitive=False), help="Inputs per builtin."),
    click.option(
        "--stride",
        type=click.IntRange(1, STRIDES[-1]),
        default=Settings.stride,
        metavar="N",
        help="At exhaustive depth, take one of every N 32-bit values. A power of two.",
    ),
    click.option(
        "--max-values",
        type=click.IntRange(MIN_VALUE_LIMIT),
        callback=lambda context, parameter, value: value or Settings.max_values,
        metavar="N",
        help="Send at most N values to each overload of a sweep, special values first. For simulators.",
    ),
    click.option("--seed", type=click.IntRange(0), default=Settings.seed, show_default=True, help="For random inputs."),
    compile_options,
)


def create_settings(default_depth: str, is_local: bool = True, *, depth: str | None, **values: Any) -> Settings:
    """`is_local` is false if the tests run on a cluster."""
    settings = Settings(depth=depth or default_depth, **values)
    if settings.stride not in STRIDES or (settings.stride > 1 and settings.depth != "exhaustive"):
        raise click.UsageError("--stride takes a power of two, and needs --depth exhaustive")
    check_il_compiler(settings, is_local=is_local)
    return settings


cl_version_option = click.option(
    "--cl-version",
    envvar="PIGLIT_CL_VERSION",
    show_envvar=True,
    type=parse_version,
    metavar="X.Y",
    help="Test as if the device had at most this OpenCL version.",
)

overwrite_option = click.option("-o", "--overwrite", is_flag=True, help="Replace the results in an existing directory.")


def _parse_variables(context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    for pair in pairs:
        if pair.find("=") < 1:
            raise click.BadParameter(f"'{pair}' is not NAME=VALUE")
    variables = dict(pair.split("=", 1) for pair in pairs)
    if library_path := context.meta.get(LIBRARY_VARIABLE):
        variables[LIBRARY_VARIABLE] = str(library_path.absolute())
    if wrapper := context.meta.get(WRAPPER_VARIABLE):
        variables[WRAPPER_VARIABLE] = wrapper
    return variables


def _store_library_path(context: click.Context, parameter: click.Parameter, path: Path | None) -> None:
    context.meta[LIBRARY_VARIABLE] = path


def _store_wrapper(context: click.Context, parameter: click.Parameter, command: str | None) -> None:
    context.meta[WRAPPER_VARIABLE] = command


#: Arrives in the `env` parameter of `env_option`.
wrapper_option = click.option(
    "--wrapper",
    metavar="CMD",
    is_eager=True,
    expose_value=False,
    callback=_store_wrapper,
    help=f"Start each worker under this command, such as valgrind. Also {WRAPPER_VARIABLE}.",
)

#: `main` looks for it in the arguments, since it also applies to an invalid command line.
BISECT_OPTION = "--bisect"

#: Both options arrive in the `env` parameter, so the library is recorded and passed on as any variable is.
env_option = _combine_options(
    click.option(
        "--env", multiple=True, metavar="NAME=VALUE", callback=_parse_variables, help="Set a variable for the driver."
    ),
    click.option(
        "--opencl-library",
        type=click.Path(dir_okay=False, path_type=Path),
        metavar="PATH",
        is_eager=True,
        expose_value=False,
        callback=_store_library_path,
        help=f"Call this libOpenCL.so instead of pyopencl's ICD loader. Also {LIBRARY_VARIABLE}.",
    ),
)
