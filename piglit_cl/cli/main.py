"""The `piglit-cl` command."""

import sys
import traceback
from contextlib import suppress
from typing import NoReturn

import click

from piglit_cl.cli.debug import debug
from piglit_cl.cli.fuzz import fuzz
from piglit_cl.cli.generate import generate
from piglit_cl.cli.inspect import coverage, devices, list_tests
from piglit_cl.cli.options import BISECT_OPTION
from piglit_cl.cli.repro import repro
from piglit_cl.cli.restart import ensure_utf8_mode, restart_in_checkout
from piglit_cl.cli.results import baseline, merge
from piglit_cl.cli.run import resume, run, selftest
from piglit_cl.cli.summary import summary
from piglit_cl.core.checkout import OtherCheckoutError
from piglit_cl.core.errors import UsageError
from piglit_cl.core.paths import MAX_DEPTH
from piglit_cl.core.printing import print_escaped, redirect_to_null
from piglit_cl.core.version import VERSION

#: Makes `git bisect run` skip the commit. It takes 2 for a bad commit.
_BISECT_SKIP_CODE = 125


@click.group(
    commands=[
        run,
        debug,
        fuzz,
        resume,
        selftest,
        list_tests,
        devices,
        generate,
        summary,
        coverage,
        repro,
        baseline,
        merge,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(VERSION, prog_name="piglit-cl")
def cli() -> None:
    """An OpenCL conformance suite."""


def main() -> NoReturn:
    """Exit code 1 means failed tests, so every other error must exit with 2."""
    _open_missing_streams()
    code = 2
    try:
        code = _run_command()
    except click.ClickException as error:
        with suppress(OSError):
            error.show()
    except click.Abort:
        print_escaped("piglit-cl: interrupted", sys.stderr)
    except (BrokenPipeError, SystemExit):  # click turns the first into the second.
        print_escaped("piglit-cl: standard output is closed", sys.stderr)
    except (UsageError, OSError) as error:
        print_escaped(f"piglit-cl: {error}", sys.stderr)
    except RecursionError:  # pathlib recurses once per directory level.
        print_escaped(
            f"piglit-cl: the input is nested too deeply; the limit for directories is {MAX_DEPTH} levels", sys.stderr
        )
    except Exception:
        print_escaped(traceback.format_exc().rstrip(), sys.stderr)
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
        try:
            stream.flush()
        except OSError:  # Python would flush again at exit, and change the exit code.
            redirect_to_null(stream.fileno())
    sys.exit(_BISECT_SKIP_CODE if code == 2 and BISECT_OPTION in sys.argv[1:] else code)


def _open_missing_streams() -> None:
    """Otherwise the next file opened, such as the journal, would get the descriptor of a closed standard stream."""
    if sys.stdin is None:
        redirect_to_null(0)
    if sys.stderr is None:
        redirect_to_null(2)
        sys.stderr = open(2, "w", errors="backslashreplace", closefd=False)  # noqa: SIM115


def _run_command() -> int:
    if sys.stdout is None:
        raise BrokenPipeError
    ensure_utf8_mode()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        code = cli.main(prog_name="piglit-cl", standalone_mode=False) or 0
    except OtherCheckoutError as error:
        restart_in_checkout(error)
    sys.stdout.flush()
    return code
