"""The `info` and `options` of a run's header, and their deserialization for `resume`."""

from dataclasses import dataclass, field
from typing import Any

from piglit_cl.core.device import DeviceInfo, Inventory, format_version, parse_version
from piglit_cl.core.errors import UsageError
from piglit_cl.core.settings import Settings
from piglit_cl.core.version import VERSION
from piglit_cl.executor.backend import Backend
from piglit_cl.executor.supervisor import Scheduling
from piglit_cl.planning.digests import compute_suite_digest
from piglit_cl.results.model import Run


@dataclass(frozen=True)
class RunOptions:
    settings: Settings
    scheduling: Scheduling
    #: The variables of --env.
    env: dict[str, str] = field(default_factory=dict)
    scheduler: str | None = None
    max_fails: int | None = None


def serialize_settings(settings: Settings) -> dict[str, Any]:
    """Return the keys for `Run.info`. Each is the name of an option of `run`, with underscores."""
    return {
        "seed": settings.seed,
        "depth": settings.depth,
        "compile_mode": settings.compile_mode,
        "build_options": settings.build_options,
        "stride": settings.stride,
        "il_compiler": settings.il_compiler,
    } | ({"max_values": settings.max_values} if settings.max_values else {})


def _deserialize_settings(info: dict[str, Any]) -> Settings:
    record = serialize_settings(Settings()) | info
    return Settings(
        seed=record["seed"],
        depth=record["depth"],
        compile_mode=record["compile_mode"],
        build_options=record["build_options"],
        stride=record["stride"],
        il_compiler=record["il_compiler"],
        max_values=record.get("max_values", Settings.max_values),
    )


def serialize_options(options: RunOptions) -> dict[str, Any]:
    """Return the keys for `Run.options`. The settings and the values of driver variables are in `Run.info`."""
    return {
        "jobs": options.scheduling.jobs,
        "timeout": options.scheduling.timeout,
        "isolate": options.scheduling.isolate,
        "all_concurrent": options.scheduling.all_concurrent,
        "env": sorted(options.env),
        "scheduler": options.scheduler,
        "max_fails": options.max_fails,
    }


def deserialize_options(run: Run) -> RunOptions:
    """`env` has only the variables whose values were recorded."""
    record = run.options
    return RunOptions(
        settings=_deserialize_settings(run.info),
        scheduling=Scheduling(
            jobs=record["jobs"],
            timeout=record["timeout"],
            isolate=record["isolate"],
            all_concurrent=record["all_concurrent"],
        ),
        env={name: value for name, value in run.info["environment"].items() if name in record.get("env", ())},
        scheduler=record.get("scheduler"),
        max_fails=record.get("max_fails"),
    )


def _serialize_device(device: DeviceInfo) -> dict[str, str]:
    return {
        "platform": device.platform,
        "device": device.name,
        "device_type": device.kind,
        "device_version": device.version_text,
        "driver": device.driver,
    }


def build_run_info(device: DeviceInfo, backend: Backend, settings: Settings) -> dict[str, Any]:
    return {
        **_serialize_device(device),
        "driver_build": device.build_id,
        "device_index": device.address,
        "tested_version": format_version(device.version),
        "embedded_runtime": bool(backend.embedded_runtime_reason),
        "suite_version": VERSION,
        "suite_build": compute_suite_digest(),
        **serialize_settings(settings),
        "environment": backend.environment,
        "extensions": sorted(device.extensions),
    }


def find_run_device(run: Run, inventory: Inventory) -> DeviceInfo:
    """Return the device on which `run` started. Among identical devices, prefer the one with the same address."""
    info = run.info
    matches = [device for device in inventory.devices if _serialize_device(device).items() <= info.items()]
    if not matches:
        listing = "".join(f"\n  {line}" for line in (*inventory.devices, *inventory.problems))
        raise UsageError(
            f"the run began on {info['platform']}: {info['device']} ({info['device_version']}, {info['driver']}), "
            f"and cannot resume with another device or driver. Available devices:{listing}"
        )
    device = next((device for device in matches if device.address == info.get("device_index")), matches[0])
    if device.build_id != info.get("driver_build"):
        raise UsageError(
            f"the run began on the build {info.get('driver_build')} of the driver {info['driver']}, "
            f"and cannot resume with the build {device.build_id}"
        )
    version = parse_version(info["tested_version"])
    return device.limit_version(version if run.options.get("cl_version") or version < device.version else None)
