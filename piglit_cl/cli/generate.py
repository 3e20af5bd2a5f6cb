"""The `generate` command."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from piglit_cl.core.checkout import find_checkout, require_checkout_package
from piglit_cl.core.errors import UsageError
from piglit_cl.core.paths import PACKAGE, SUITE

_SOURCE_DIRECTORIES = (SUITE / "gen", PACKAGE / "builtins/table", PACKAGE / "spirv/table")


@click.command()
@click.argument("directory", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--check", is_flag=True, help="Write nothing; exit with 1 if any file would change.")
def generate(directory: Path | None, check: bool) -> int:
    """Render the builtin tests and the SPIR-V modules into the checkout's generated_tests/.

    With DIRECTORY, render only the builtin tests, into that. In a checkout, this uses the checkout's tables and
    templates. A SPIR-V module that has changed needs spirv-as and spirv-val.
    """
    require_checkout_package((directory and find_checkout(directory, "generated_tests")) or find_checkout(Path.cwd()))
    if not (directory or check) and SUITE.is_relative_to(PACKAGE):
        raise UsageError(
            f"generate does not modify the installed copy in {PACKAGE}; run it in a checkout, or give DIRECTORY"
        )
    with _convert_source_errors():
        from piglit_cl.builtins.sweep.generate import generate_tests
        from piglit_cl.spirv.generate import generate_modules
        from piglit_cl.spirv.module import MODULE_DIRECTORY
        from piglit_cl.spirv.table import iter_sources

        differences = generate_tests(directory or SUITE / "generated_tests/cl/builtin", write=not check)
        if not directory:
            differences += generate_modules(MODULE_DIRECTORY, not check, iter_sources())
    if check and differences:
        click.echo("\n".join([*differences, "Run `piglit-cl generate`."]))
        return 1
    directory = directory or SUITE / "generated_tests"
    click.echo(f"{directory} is up to date" + (f"; {len(differences)} files changed" if differences else ""))
    return 0


@contextmanager
def _convert_source_errors() -> Iterator[None]:
    """Report an exception from a table or a template as a UsageError with its file and line."""
    try:
        yield
    except SyntaxError as error:
        raise UsageError(f"{error.filename}:{error.lineno}: {error.msg}") from error
    except Exception as error:
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if any(map(Path(frame.filename).is_relative_to, _SOURCE_DIRECTORIES)):
                raise UsageError(f"{frame.filename}:{frame.lineno}: {type(error).__name__}: {error}") from error
        raise
