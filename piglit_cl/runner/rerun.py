"""The shell command that reruns one test of a run. `results.rerun` narrows it to a subtest."""

import shlex
from pathlib import Path

from piglit_cl.core.device import DeviceInfo
from piglit_cl.core.paths import SUITE
from piglit_cl.core.settings import TIMEOUT, Settings
from piglit_cl.executor.backend import Backend
from piglit_cl.executor.target import EMBEDDED
from piglit_cl.planning.loader import is_test_file
from piglit_cl.results.model import Run
from piglit_cl.results.patterns import escape_name
from piglit_cl.results.rerun import RERUN_DIRECTORY, get_portable_source, make_options_portable
from piglit_cl.runner.header import deserialize_options, serialize_settings


def format_rerun_options(device: DeviceInfo, backend: Backend, run: Run) -> str:
    """The shell expands the values of variables that were not recorded."""
    arguments = []
    if backend.embedded_runtime_reason:
        arguments += ["--platform", EMBEDDED]
    else:
        # The devices that the platform's name selects. Two drivers can have the same name.
        addresses = [other.address for other in backend.inventory.devices if other.platform == device.platform]
        arguments += ["--device", str(addresses.index(device.address))] if len(addresses) > 1 else []
    if run.options.get("cl_version"):
        arguments += ["--cl-version", run.options["cl_version"]]
    options, defaults = deserialize_options(run), serialize_settings(Settings())
    for key, value in serialize_settings(options.settings).items():
        if value != defaults.get(key) or key == "depth":  # A profile can have its own default depth.
            arguments.append(f"--{key.replace('_', '-')}={value}")
    if options.scheduling.timeout != TIMEOUT:
        arguments.append(f"--timeout={options.scheduling.timeout:g}")
    for name, value in run.info["environment"].items():
        arguments += ["--env", f"{name}={value}"]
    unrecorded = [name for name in run.options.get("env", ()) if name not in run.info["environment"]]
    references = (f'{name}="${name}"' if name.isidentifier() else shlex.quote(f"{name}=") for name in unrecorded)
    return " --env ".join([shlex.join(make_options_portable(arguments, run)), *references])


def format_test_command(name: str, source: Path, run: Run, options: str) -> str:
    """`source` is the profile, file or directory that defines the test `name`."""
    path = Path(portable_source := get_portable_source(str(source), run))
    if path.is_absolute() and path.is_relative_to(Path.cwd()):
        portable_source = f"./{path.relative_to(Path.cwd())}"
    elif path.parent == SUITE / "profiles":
        portable_source = path.stem
    arguments = [portable_source, RERUN_DIRECTORY, "-o"]
    if source.is_dir() or not is_test_file(source):
        arguments += ["-t", escape_name(name)]
    return f"{shlex.join(['piglit-cl', 'run', *arguments])} {options}"
