"""The features of random kernels: which ones a seed draws (swarm testing), and which ones a device has."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from piglit_cl.core.device import parse_version
from piglit_cl.core.errors import Skip
from piglit_cl.fuzz.random_source import RandomSource
from piglit_cl.testing.ndrange import has_non_uniform_groups

if TYPE_CHECKING:
    from piglit_cl.testing.fixture import Fixture

#: The probability of each feature. Those of _DATA_FEATURES are scaled by a factor that each kernel draws.
_DATA_FEATURES = {
    "narrow_integers": 0.7,
    "int64": 0.6,
    "bool": 0.4,
    "vectors": 0.7,
    "builtins": 0.6,
    "conversions": 0.5,
    "float": 0.4,
    "fp64": 0.25,
    "fp16": 0.15,
    "arrays": 0.6,
    "structs": 0.6,
    "unions": 0.4,
    "pointers": 0.6,
    "generic_address_space": 0.2,
    "constant_memory": 0.4,
    "struct_argument": 0.2,
    "restrict": 0.5,
    "volatile": 0.3,
    "inline": 0.5,
    "aligned": 0.5,
    "packed": 0.5,
}
_CONTROL_FEATURES = {
    "branches": 0.85,
    "loops": 0.65,
    "switch": 0.25,
    "goto": 0.25,
    "break_and_continue": 0.5,
    "early_return": 0.4,
    "calls": 0.3,
    "barriers": 0.75,
    "untaken_guards": 0.35,
    "untaken_loops": 0.2,
    "local_memory": 0.5,
    "global_exchange": 0.2,
    "atomics": 0.2,
    "subgroups": 0.12,
    "multiple_dimensions": 0.25,
    "odd_sizes": 0.4,
    "global_offset": 0.1,
    "non_uniform_groups": 0.12,
    "largest_group": 0.03,
    "large_array": 0.03,
    "barrier_chain": 0.003,
}
#: Builtins and keywords of that version.
_LANGUAGE_FEATURES = {"opencl_c_1_2": 0.7, "opencl_c_2_0": 0.1}
FEATURE_NAMES = frozenset(_DATA_FEATURES | _CONTROL_FEATURES | _LANGUAGE_FEATURES)
#: Those that a full-profile OpenCL 1.2 device may lack.
OPTIONAL_FEATURES = frozenset(
    {"fp16", "fp64", "generic_address_space", "non_uniform_groups", "opencl_c_2_0", "subgroups"}
)

_FLOAT_FEATURES = {"half": "fp16", "float": "float", "double": "fp64"}
#: With these options, floating-point results are not exact.
_INEXACT_OPTIONS = {
    "-cl-fast-relaxed-math",
    "-cl-unsafe-math-optimizations",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-single-precision-constant",
}
#: In bytes. Every full-profile device has that much.
LOCAL_MEMORY_SIZE = 32 << 10
#: Limits the interpreter's time and memory.
_MAX_GROUP_SIZE = 8192


@dataclass(frozen=True)
class FeatureSet:
    names: frozenset[str] = FEATURE_NAMES
    #: The largest work-group size. The feature "largest_group" uses exactly this size.
    max_group_size: int = 256

    def __contains__(self, name: str) -> bool:
        return name in self.names


def choose_features(seed: int, available: FeatureSet) -> FeatureSet:
    """Whether a feature is drawn does not depend on which others are available."""
    source = RandomSource(2 * seed + 1)
    scale = source.choose_item((0.1, 0.4, 1))
    probabilities = {name: scale * probability for name, probability in _DATA_FEATURES.items()}
    probabilities |= _CONTROL_FEATURES | _LANGUAGE_FEATURES
    names = {name for name, probability in probabilities.items() if source.choose_boolean(probability)}
    if "largest_group" in names and source.choose_boolean(0.3):
        names.add("large_array")
    return replace(available, names=available.names & names)


def find_available_features(cl: "Fixture", build_options: str) -> FeatureSet:
    """Return the features that the device has, and whose results `build_options` leave exact."""
    device, options = cl.info, build_options.split()
    if "-Werror" in options:
        raise Skip("with -Werror, a warning would reject a valid random kernel")
    forced_languages = [option[len("-cl-std=CL") :] for option in options if option.startswith("-cl-std=CL")]
    if not all(language[:1].isdigit() for language in forced_languages):
        raise Skip("random kernels are OpenCL C, and --build-options select another language")
    language = parse_version(forced_languages[-1]) if forced_languages else max(device.languages)
    if language < (1, 1) or "compiler" not in device.features:
        raise Skip("random kernels need a compiler for OpenCL C 1.1 or later")
    # A program test gets OpenCL C 3.0 in place of 2.0 only if it names a feature.
    has_language_2_0 = language >= (2, 0) and (2, 0) in device.languages
    is_available = {
        "int64": "int64" in device.features,
        "opencl_c_1_2": language >= (1, 2),
        "opencl_c_2_0": has_language_2_0,
        "local_memory": cl.limits.local_mem_size >= LOCAL_MEMORY_SIZE,
        "atomics": not device.embedded,
        "non_uniform_groups": language >= (2, 0)
        and has_non_uniform_groups(cl)
        and "-cl-uniform-work-group-size" not in options,
    }
    for name in ("subgroups", "generic_address_space"):
        is_available[name] = language >= (2, 0) and name in device.features
    for type_name, name in _FLOAT_FEATURES.items():
        rounds_to_nearest = "round_to_nearest" in device.float_support.get(type_name, ())
        is_available[name] = rounds_to_nearest and not _INEXACT_OPTIONS.intersection(options)
    names = frozenset(name for name in FEATURE_NAMES if is_available.get(name, True))
    return FeatureSet(names, min(cl.limits.max_work_group_size, cl.limits.max_work_item_sizes[0], _MAX_GROUP_SIZE))
