"""Device descriptions, usable in a process that has not loaded OpenCL."""

import re
from dataclasses import dataclass, field, replace

Version = tuple[int, int]


def parse_version(text: str) -> Version:
    """Parse "1.2", or piglit's "12"."""
    match = re.fullmatch(r"([1-9])\.?([0-9])", text.strip())
    if not match:
        raise ValueError(f"'{text}' is not a version such as 1.2 or 12")
    return int(match[1]), int(match[2])


def format_version(version: Version) -> str:
    return f"{version[0]}.{version[1]}"


@dataclass(frozen=True)
class DeviceInfo:
    platform_index: int
    index: int
    platform: str
    name: str
    kind: str
    driver: str
    version_text: str
    version: Version
    #: The version in CL_DEVICE_OPENCL_C_VERSION, and all supported OpenCL C versions.
    language: Version
    languages: tuple[Version, ...]
    embedded: bool = False
    platform_extensions: frozenset[str] = frozenset()
    extensions: frozenset[str] = frozenset()
    #: OpenCL C features without their `__opencl_c_` prefix, and `compiler`.
    features: frozenset[str] = frozenset()
    #: For each floating-point type that the device has, its CL_FP_* capabilities in lower case.
    float_support: dict[str, frozenset[str]] = field(default_factory=dict)
    #: Identifies the build of the driver's libraries, which `driver` may not. Empty if unknown.
    build_id: str = ""

    @property
    def address(self) -> str:
        """The argument of --device that selects this device."""
        return f"{self.platform_index}:{self.index}"

    def __str__(self) -> str:
        return f"{self.address} {self.platform}: {self.name} ({self.kind}, {self.driver})"

    def limit_version(self, version: Version | None) -> "DeviceInfo":
        """Return a copy whose OpenCL and OpenCL C versions do not exceed `version`."""
        if version is None:
            return self
        languages = tuple(v for v in self.languages if v <= version)
        return replace(
            self,
            version=min(self.version, version),
            language=max((v for v in languages if v <= self.language), default=(1, 0)),
            languages=languages,
        )


@dataclass(frozen=True)
class Inventory:
    """The devices that the loader enumerates, and the reason why each other registered driver has none."""

    devices: tuple[DeviceInfo, ...]
    problems: tuple[str, ...]
    #: The `problems` of registered drivers that failed to load, as opposed to those that found no hardware.
    load_failures: tuple[str, ...] = ()
    #: The path of the library that receives the calls, unless that is pyopencl's ICD loader.
    library: str = ""
