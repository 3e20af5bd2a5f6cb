"""The read-only commands: `list`, `devices` and `coverage`."""

import json
from pathlib import Path
from typing import Any

import click

from piglit_cl.cli.options import env_option, selection_options
from piglit_cl.core.device import format_version
from piglit_cl.core.printing import escape_control_characters
from piglit_cl.opencl.icd import find_embedded_library
from piglit_cl.planning.plan import Selection, make_plan
from piglit_cl.report.coverage import format_coverage, measure_coverage
from piglit_cl.results.layout import load_runs


@click.command("list")
@click.argument("sources", nargs=-1, metavar="[PROFILE|FILE|DIRECTORY]...")
@selection_options
def list_tests(sources: tuple[str, ...], **selection: Any) -> None:
    """Print the full names of tests (by default, of the profile 'all')."""
    plan = make_plan(sources or ["all"], Selection(**selection))
    click.echo(escape_control_characters("".join(f"{name}\n" for name in plan.list_names())), nl=False)


@click.command()
@env_option
def devices(env: dict[str, str]) -> None:
    """Print the devices, and the drivers that offer none and why."""
    import asyncio

    from piglit_cl.executor.target import EMBEDDED, Drivers, choose_device, find_drivers

    async def enumerate_drivers() -> Drivers:
        drivers = await find_drivers(env, None)
        drivers.worker.close()
        return drivers

    drivers = asyncio.run(enumerate_drivers())
    inventory = drivers.inventory
    default = None if inventory.devices and inventory.load_failures else choose_device(inventory, None, None)
    lines = [
        f"{device}: OpenCL {format_version(device.version)}, OpenCL C {format_version(device.language)}"
        + (" [default]" if device is default else "")
        for device in inventory.devices
    ]
    if inventory.library:
        lines.append(f"All OpenCL calls go to {inventory.library}.")
    if drivers.embedded_runtime_reason:
        lines.append(f"This is the embedded CPU runtime, because {drivers.embedded_runtime_reason}.")
    elif find_embedded_library():
        lines.append(f"{EMBEDDED}: Intel's CPU runtime, used only with --platform {EMBEDDED}")
    lines += [f"unusable: {problem}" for problem in inventory.problems]
    if default is None:
        lines.append("A registered driver failed to load, so a run needs --platform or --device.")
    click.echo(escape_control_characters("\n".join(lines)))


@click.command()
@click.argument("results", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="As JSON, with what is covered too.")
def coverage(results: tuple[Path, ...], as_json: bool) -> None:
    """Print what of the specification the runs exercised together, and what they did not."""
    measured = measure_coverage([run for path in results for run in load_runs(path)])
    click.echo(
        json.dumps(measured, indent=1) if as_json else escape_control_characters("\n".join(format_coverage(measured)))
    )
