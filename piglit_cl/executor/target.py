"""Chooses the driver and the device to test."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from piglit_cl.core.device import DeviceInfo, Inventory
from piglit_cl.core.errors import UsageError
from piglit_cl.executor.process import WorkerExitError, WorkerProcess
from piglit_cl.framework.protocol import ListDevices
from piglit_cl.opencl import icd

#: The value of --platform that selects the [cpu] extra's runtime.
EMBEDDED = "embedded"
#: The value of --device that selects every device.
ALL = "all"
START_TIMEOUT = 120.0


@dataclass(frozen=True)
class Drivers:
    inventory: Inventory
    #: The running worker that enumerated the devices. Other workers need its `env` to load the same drivers.
    worker: WorkerProcess
    #: Empty unless the embedded runtime is in use.
    embedded_runtime_reason: str = ""


async def find_drivers(env: Mapping[str, str], platform: str | None) -> Drivers:
    """Enumerate the registered drivers. The embedded runtime is the fallback only if none is registered."""
    reason, worker_env = "it was asked for", {**os.environ, **env}
    if (platform or "").lower() != EMBEDDED:
        inventory, worker = await _enumerate_devices({**env, **icd.get_loader_overrides(worker_env)})
        if inventory.devices or inventory.problems or icd.list_registrations(worker_env):
            return Drivers(inventory, worker)
        worker.close()
        reason = "no OpenCL driver is registered"
    elif worker_env.get(icd.LIBRARY_VARIABLE):
        raise UsageError(f"--platform {EMBEDDED} and --opencl-library contradict each other")
    inventory, worker = await _enumerate_devices({**env, **get_embedded_overrides()})
    if inventory.library and not any(device.platform.startswith("Intel") for device in inventory.devices):
        worker.close()
        raise UsageError(f"cannot use the embedded runtime: the preloaded {inventory.library} receives all calls")
    return Drivers(inventory, worker, reason)


def get_embedded_overrides() -> dict[str, str]:
    """Return the variables with which a process loads only the embedded runtime."""
    if (library := icd.find_embedded_library()) is None:
        raise UsageError(f"no OpenCL driver to test ([cpu] extra not installed): {icd.format_install_hint()}")
    return {"OCL_ICD_VENDORS": str(library), "OCL_ICD_FILENAMES": "", icd.LIBRARY_VARIABLE: ""}


async def _enumerate_devices(env: Mapping[str, str]) -> tuple[Inventory, WorkerProcess]:
    worker = WorkerProcess(env)
    try:
        await worker.send_request(ListDevices())
        try:
            response = await worker.receive_message(START_TIMEOUT)
        except WorkerExitError as error:
            raise UsageError(f"listing the devices failed: {error}\n{worker.err.read_text()}".strip()) from error
        if not isinstance(response, Inventory):
            raise UsageError(f"listing the devices failed: {response.outcome.message}")
    except BaseException:
        worker.close()
        raise
    return response, worker


def choose_devices(inventory: Inventory, platform: str | None, selectors: Sequence[str]) -> list[DeviceInfo]:
    """Return the devices that `selectors` match, without duplicates, or the default device if there is no selector."""
    expanded: list[str | None] = []
    for selector in selectors:
        is_all = selector.strip().lower() == ALL
        if is_all and not platform:
            choose_device(inventory, None, None)  # Raises if a driver failed to load, since its devices are missing.
        expanded += [device.address for device in _filter_by_platform(inventory, platform)] if is_all else [selector]
    devices = (choose_device(inventory, platform, selector) for selector in expanded or [None])
    return list({device.address: device for device in devices}.values())


def _filter_by_platform(inventory: Inventory, platform: str | None) -> list[DeviceInfo]:
    if not platform or platform.lower() == EMBEDDED:
        return list(inventory.devices)
    return _match_devices(list(inventory.devices), platform, lambda d: d.platform, lambda d: d.platform_index)


def choose_device(inventory: Inventory, platform: str | None, device: str | None) -> DeviceInfo:
    """`platform` and `device` are each an index, a name or a substring. The default device is the first GPU."""
    if not inventory.devices:
        reasons = inventory.problems or ("the loader gave no reason; OCL_ICD_DEBUG=7 enables its log",)
        raise UsageError(f"drivers are registered, but none offers a device:{_format_list(reasons)}")

    def create_error(problem: str, candidates: Iterable[DeviceInfo]) -> UsageError:
        others = [f"{EMBEDDED}: Intel's CPU runtime (--platform {EMBEDDED})"] if icd.find_embedded_library() else []
        unusable = [f"unusable: {reason}" for reason in inventory.problems]
        return UsageError(f"{problem}. The candidates:{_format_list([*candidates, *others, *unusable])}")

    if inventory.load_failures and not (platform or device):
        raise create_error(
            "a registered driver failed to load; repair it, or select another with --platform or --device",
            inventory.devices,
        )
    platform_devices = _filter_by_platform(inventory, platform)
    if platform and platform.lower() != EMBEDDED:
        if not platform_devices:
            raise create_error(f"no platform matches '{platform}'", inventory.devices)
        if len({d.platform_index for d in platform_devices}) > 1 and not device:
            raise create_error(f"platform '{platform}' is ambiguous", platform_devices)
    if not device:
        return next((d for d in platform_devices if d.kind == "GPU"), platform_devices[0])
    matches = [d for d in platform_devices if device == d.address]
    matches = matches or _match_devices(platform_devices, device, lambda d: d.name, platform_devices.index)
    if len(matches) != 1:
        raise create_error(
            f"device '{device}' is ambiguous" if matches else f"no device matches '{device}'",
            matches or platform_devices,
        )
    return matches[0]


def _match_devices(
    devices: list[DeviceInfo], selector: str, name: Callable[[DeviceInfo], str], index: Callable[[DeviceInfo], int]
) -> list[DeviceInfo]:
    selector = selector.strip().lower()
    if selector.isdecimal() and len(selector) < 3:
        return [d for d in devices if index(d) == int(selector)]
    return [d for d in devices if name(d).lower() == selector] or [d for d in devices if selector in name(d).lower()]


def _format_list(lines: Iterable[object]) -> str:
    return "".join(f"\n  {line}" for line in lines)
