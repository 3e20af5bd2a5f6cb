"""The `debug` command."""

from pathlib import Path
from typing import Any

import click

from piglit_cl.cli.options import cl_version_option, create_settings, device_options, env_option, settings_options
from piglit_cl.core.device import Version
from piglit_cl.planning.plan import Selection, make_plan


@click.command()
@click.argument("name")
@click.argument("sources", nargs=-1, metavar="[PROFILE|FILE|DIRECTORY]...")
@click.option(
    "--dump",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIRECTORY",
    help="Write each program and its build options there.",
)
@click.option("--print-calls", is_flag=True, help="Print each OpenCL call to standard error.")
@device_options
@cl_version_option
@env_option
@settings_options
def debug(
    name: str,
    sources: tuple[str, ...],
    dump: Path | None,
    print_calls: bool,
    platform: str | None,
    device: tuple[str, ...],
    cl_version: Version | None,
    env: dict[str, str],
    **settings: Any,
) -> int:
    """Run the subtest or test NAME in this process, with no timeout, for gdb, valgrind or a sanitizer.

    NAME is as for `run -t`. The default source is the profile 'all'.
    """
    from piglit_cl.runner.debug import debug_test
    from piglit_cl.runner.start import DeviceTarget

    plan = make_plan(sources or ["all"], Selection(include=[name]))
    if exact_entries := [entry for entry in plan.entries if entry.name == name.lower()]:
        plan.entries[:] = exact_entries
    target = DeviceTarget(platform, device, cl_version)
    return debug_test(plan, target, create_settings(plan.depth, **settings), env, dump, print_calls)
