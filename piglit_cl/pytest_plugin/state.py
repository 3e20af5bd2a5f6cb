"""The plugin's state in one pytest process: the options, the selected devices and the broker."""

import re
from collections import Counter
from functools import cached_property
from pathlib import Path

import pytest

from piglit_cl.core.device import DeviceInfo
from piglit_cl.core.printing import escape_control_characters
from piglit_cl.pytest_plugin.client import BrokerClient
from piglit_cl.pytest_plugin.requests import DeviceSelection, ErrorResponse, FindDevices, PluginOptions, RunFile
from piglit_cl.results.model import Result
from piglit_cl.results.value_limit import find_value_limit

_SHORT_PLATFORMS = {"Portable Computing Language": "pocl"}
_IGNORED_TEXT = re.compile(r"\(.*?\)|@.*|\b(processor|\d+-core)\b")
_MAX_ID_WORDS = 6


class SetupError(Exception):
    """The test cannot evaluate the driver: its file is invalid, or no device is usable."""


class PluginState:
    def __init__(self, options: PluginOptions, working_directory: Path) -> None:
        self.options = options
        #: The .cl files that were not collected because they have no header.
        self.plain_files: set[Path] = set()
        #: None until a test needs a device. Nothing loads a driver before then.
        self.selection: DeviceSelection | ErrorResponse | None = None
        self._has_omitted_values = False
        self._client = BrokerClient(options, working_directory)

    @cached_property
    def devices(self) -> dict[str, DeviceInfo | None]:
        """By id. Without a device, a placeholder lets each test be collected and report an error."""
        selection = self.selection = self._client.send_request(FindDevices())
        if isinstance(selection, ErrorResponse):
            return {"no-device": None}
        # Duplicate ids are counted among all devices, so that an id does not change with the selection.
        id_counts = Counter(_create_device_id(device, selection) for device in selection.inventory.devices)
        names = [_create_device_id(device, selection) for device in selection.devices]
        return {
            f"{name}-{device.address.replace(':', '.')}" if id_counts[name] > 1 else name: device
            for name, device in zip(names, selection.devices)
        }

    def get_device(self, name: str) -> DeviceInfo:
        """`name` is a device id. Raise SetupError for the placeholder."""
        if (device := self.devices[name]) is None:
            assert isinstance(self.selection, ErrorResponse)
            raise SetupError(self.selection.message)
        return device

    @property
    def env(self) -> dict[str, str]:
        """The variables with which a process loads the selected devices."""
        return self.selection.env if isinstance(self.selection, DeviceSelection) else {}

    def run_file(self, path: Path, device_name: str) -> Result:
        response = self._client.send_request(RunFile(str(path), self.get_device(device_name).address))
        if isinstance(response, ErrorResponse):
            raise SetupError(response.message)
        self._has_omitted_values |= bool(find_value_limit(response))
        return response

    def format_summary(self) -> list[str]:
        """Return the lines of the terminal summary, which list the tested and untested devices."""
        lines = []
        if isinstance(selection := self.selection, ErrorResponse):
            lines.append(selection.message)
        elif selection:
            if selection.embedded_runtime_reason:
                lines.append(f"using the embedded CPU runtime (Intel's), because {selection.embedded_runtime_reason}")
            lines += [f"[{name}] is {device}" for name, device in self.devices.items()]
            selected = set(map(str, selection.devices))
            lines += [
                f"not selected: {device}" for device in selection.inventory.devices if str(device) not in selected
            ]
            lines += [f"unusable: {problem}" for problem in selection.inventory.problems]
        if self._has_omitted_values:
            lines.append(f"--cl-max-values {self.options.settings.max_values} omitted values of sweeps; -rP lists them")
        if self.plain_files:
            lines.append(f"left out {len(self.plain_files)} .cl file(s) with no header; --cl-build-plain builds them")
        return [escape_control_characters(f"piglit-cl: {line}") for line in lines]

    def close(self) -> None:
        self._client.close()


def _create_device_id(device: DeviceInfo, selection: DeviceSelection) -> str:
    """Return an id such as nvidia-h100-80gb-hbm3. It needs no quoting in a shell or in -k."""
    platform = (
        "embedded" if selection.embedded_runtime_reason else _SHORT_PLATFORMS.get(device.platform, device.platform)
    )
    vendor, name = (re.findall("[a-z0-9]+", _IGNORED_TEXT.sub(" ", text.lower())) for text in (platform, device.name))
    return "-".join(list(dict.fromkeys(vendor[:1] + name))[:_MAX_ID_WORDS]) or "device"


STATE_KEY = pytest.StashKey[PluginState]()
