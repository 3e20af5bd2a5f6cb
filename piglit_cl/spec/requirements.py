"""The device requirements of a test, and the choice of its OpenCL C version."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from piglit_cl import spec
from piglit_cl.core.device import DeviceInfo, Version, format_version, parse_version
from piglit_cl.core.errors import Skip, TestError, format_suggestion

FEATURE_PREFIX = "__opencl_c_"
FEATURES = frozenset(
    {
        "3d_image_writes",
        "atomic_order_acq_rel",
        "atomic_order_seq_cst",
        "atomic_scope_all_devices",
        "atomic_scope_device",
        "compiler",
        "device_enqueue",
        "fp16",
        "fp64",
        "generic_address_space",
        "images",
        "int64",
        "integer_dot_product_input_4x8bit",
        "integer_dot_product_input_4x8bit_packed",
        "kernel_clock_scope_device",
        "kernel_clock_scope_sub_group",
        "kernel_clock_scope_work_group",
        "pipes",
        "program_scope_global_variables",
        "read_write_images",
        "subgroups",
        "work_group_collective_functions",
    }
)

#: Names separated by spaces, or a list of names.
Names = str | Iterable[str]


def _split_names(names: Names) -> list[str]:
    return names.split() if isinstance(names, str) else list(names)


@dataclass(frozen=True)
class Requires:
    """The test is skipped on a device that does not satisfy every field."""

    version: str | None = None
    extensions: Names = ()
    features: Names = ()
    platform_extensions: Names = ()
    device_regex: str | None = None
    platform_regex: str | None = None

    def __post_init__(self) -> None:
        if self.version is not None:
            parse_version(str(self.version))

    def check_device(self, device: DeviceInfo) -> None:
        """Raise Skip if a requirement is not met, or TestError for a misspelt name, which every device would skip."""
        for required, supported, owner in (
            (self.extensions, device.extensions, "device"),
            (self.platform_extensions, device.platform_extensions, "platform"),
        ):
            for name in _split_names(required):
                if name not in supported:
                    _reject_misspelt_extension(name)
                    raise Skip(f"needs the {owner} extension {name}")
        for name in (name.removeprefix(FEATURE_PREFIX) for name in _split_names(self.features)):
            if name not in device.features:
                if name not in FEATURES and not name.startswith("ext_"):
                    raise TestError(f"unknown feature '{name}'{format_suggestion(name, FEATURES)}")
                raise Skip(f"needs the feature {name}")
        if self.version is not None and device.version < (version := parse_version(str(self.version))):
            raise Skip(f"needs OpenCL {format_version(version)}; the device has {format_version(device.version)}")
        for pattern, name in ((self.device_regex, device.name), (self.platform_regex, device.platform)):
            if pattern is not None and not re.search(pattern, name):
                raise Skip(f"'{name}' does not match '{pattern}'")


def _reject_misspelt_extension(name: str) -> None:
    registry = spec.get_extensions()
    if name not in registry and (hint := format_suggestion(name.lower(), registry, cutoff=0.9)):
        raise TestError(f"unknown extension '{name}'{hint}")


def choose_language(
    device: DeviceInfo, lowest: Version = (1, 0), highest: Version | None = None, or_3_0: bool = False
) -> Version:
    """Return the device's OpenCL C version, or the nearest supported version from `lowest` to `highest`.

    A device that reports 1.2 and also compiles 3.0 may lack 2.0 features. It gets 3.0 for `lowest` 2.0 only if
    `or_3_0` is true, which means that the caller has checked for the features that it uses.
    """
    supported = [v for v in device.languages if lowest <= v <= (highest or v)]
    if compatible := [v for v in supported if v <= device.language]:
        return max(compatible)
    if supported and (or_3_0 or lowest >= (3, 0) or min(supported) < (3, 0)):
        return min(supported)
    version_range = format_version(lowest) + (f" to {format_version(highest)}" if highest else "")
    raise Skip(f"needs OpenCL C {version_range}; the device has {format_version(device.language)}")


def with_language(options: str, language: Version) -> str:
    """Append -cl-std to `options` unless it is already present or `language` is 1.0, as piglit does."""
    if language == (1, 0) or "-cl-std" in options:
        return options
    return f"{options} -cl-std=CL{format_version(language)}".lstrip()
