"""Sampler states, and sampler objects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from piglit_cl.spec import CL

if TYPE_CHECKING:
    from piglit_cl.testing.fixture import Fixture

ADDRESSING_MODES = ("NONE", "CLAMP_TO_EDGE", "CLAMP", "REPEAT", "MIRRORED_REPEAT")
FILTER_MODES = ("NEAREST", "LINEAR")
#: The cl_sampler_properties name of each element of `SamplerState.codes`.
PROPERTY_NAMES = (CL.SAMPLER_NORMALIZED_COORDS, CL.SAMPLER_ADDRESSING_MODE, CL.SAMPLER_FILTER_MODE)


@dataclass(frozen=True)
class SamplerState:
    is_normalized: bool
    #: One of ADDRESSING_MODES.
    addressing: str
    #: One of FILTER_MODES.
    filtering: str

    @property
    def codes(self) -> tuple[int, int, int]:
        """The arguments of clCreateSampler after `context`."""
        addressing, filtering = getattr(CL, f"ADDRESS_{self.addressing}"), getattr(CL, f"FILTER_{self.filtering}")
        return int(self.is_normalized), addressing, filtering

    @property
    def literal(self) -> str:
        """The initializer of a sampler_t in OpenCL C."""
        coordinates = f"CLK_NORMALIZED_COORDS_{str(self.is_normalized).upper()}"
        return f"{coordinates} | CLK_ADDRESS_{self.addressing} | CLK_FILTER_{self.filtering}"

    @property
    def is_linear(self) -> bool:
        return self.filtering == "LINEAR"

    @property
    def is_exact(self) -> bool:
        """Whether addressing loses no precision. Only such samplers take integer coordinates."""
        return not self.is_normalized and not self.is_linear


#: Every state with defined behavior: the repeat modes need normalized coordinates.
SAMPLER_STATES = [
    SamplerState(is_normalized, addressing, filtering)
    for filtering in FILTER_MODES
    for is_normalized in (False, True)
    for addressing in ADDRESSING_MODES
    if is_normalized or "REPEAT" not in addressing
]


def make_property_list(codes: Sequence[int]) -> list[int]:
    """Return `codes` as cl_sampler_properties, in reverse order so that a driver must match them by name."""
    return [item for pair in reversed(list(zip(PROPERTY_NAMES, codes))) for item in pair] + [0]


def create_sampler(cl: "Fixture", state: SamplerState) -> int:
    """Create a sampler with the entry point that the device's OpenCL version does not deprecate."""
    cl.require(features="images")
    if cl.info.version >= (2, 0):
        return int(cl.clCreateSamplerWithProperties(cl.context, make_property_list(state.codes)))
    return int(cl.clCreateSampler(cl.context, *state.codes))
