"""The limits of a `fuzz` campaign, as its journal records them, and the names of its kernels."""

from dataclasses import dataclass
from typing import Any

from piglit_cl.results.model import SEPARATOR, Run

_OPTION_KEY = "fuzz"
#: Each --seed has this many kernels of its own.
KERNELS_PER_SEED = 2**32


@dataclass(frozen=True)
class CampaignLimits:
    #: Seconds for each device, or None for no limit.
    time: float | None
    count: int | None
    #: The index of the first kernel.
    start: int = 0

    @property
    def indices(self) -> range:
        return range(self.start, self.start + self.count if self.count else KERNELS_PER_SEED)


def serialize_limits(limits: CampaignLimits) -> dict[str, Any]:
    """Return the keys for `Run.options`, in place of those of a selection of tests."""
    record = {"time": limits.time, "count": limits.count, "start": limits.start}
    return {
        "profile": [],
        "sources": [],
        "include_filter": [],
        "exclude_filter": [],
        "shard": None,
        _OPTION_KEY: record,
    }


def is_campaign(run: Run) -> bool:
    return _OPTION_KEY in run.options


def deserialize_limits(run: Run) -> CampaignLimits:
    record = run.options[_OPTION_KEY]
    return CampaignLimits(record["time"], record["count"], record["start"])


def format_kernel_name(seed: int, index: int) -> str:
    return SEPARATOR.join(("fuzz", f"seed {seed}", f"kernel {index}"))
