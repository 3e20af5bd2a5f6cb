"""The messages between pytest and its broker. The first is a tuple of PluginOptions and DeviceSelection or None."""

from dataclasses import dataclass

from piglit_cl.core.device import DeviceInfo, Inventory, Version
from piglit_cl.core.settings import Settings


@dataclass(frozen=True)
class PluginOptions:
    platform: str | None
    device: tuple[str, ...]
    env: dict[str, str]
    version: Version | None
    timeout: float
    settings: Settings
    isolate: bool
    build_plain: bool


@dataclass(frozen=True)
class FindDevices:
    """The response is a DeviceSelection or an ErrorResponse."""


@dataclass(frozen=True)
class DeviceSelection:
    devices: tuple[DeviceInfo, ...]
    inventory: Inventory
    #: The variables with which a process loads these drivers.
    env: dict[str, str]
    embedded_runtime_reason: str


@dataclass(frozen=True)
class RunFile:
    """The response is a Result or an ErrorResponse."""

    path: str
    #: The address of a selected device.
    device: str


@dataclass(frozen=True)
class ErrorResponse:
    message: str
    #: Devices exist, but the options match none of them or are ambiguous.
    is_selection_error: bool = False
