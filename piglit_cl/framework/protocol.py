"""The messages between the supervisor and a worker: pickles, each after its length."""

import pickle
import struct
from dataclasses import dataclass, field
from typing import Any

from piglit_cl.core.device import DeviceInfo
from piglit_cl.core.failure import FailureDetail
from piglit_cl.core.settings import TIMEOUT, Settings
from piglit_cl.framework.selection import SharingMode
from piglit_cl.results.model import Outcome, Status
from piglit_cl.results.subtest_filter import SubtestFilter
from piglit_cl.spec.requirements import Requires

LENGTH = struct.Struct("!I")


def encode_message(message: object) -> bytes:
    data = pickle.dumps(message)
    return LENGTH.pack(len(data)) + data


# From the supervisor.


@dataclass(frozen=True)
class ListDevices:
    """Answered by an Inventory."""


@dataclass(frozen=True)
class Open:
    """Answered by Done."""

    device: DeviceInfo


@dataclass(frozen=True)
class CheckHealth:
    """Answered by Done."""


@dataclass(frozen=True)
class TestParameters:
    """What a RunTest request tells the test's context."""

    __test__ = False  # Not for pytest to collect.

    name: str
    requires: Requires
    settings: Settings
    partition: object = None
    #: The patterns of --skips, for subtests.
    skips: tuple[str, ...] = ()
    #: Seconds for each subtest, and the listed full names for which the baseline expects a timeout.
    timeout: float = TIMEOUT
    expected_timeouts: frozenset[str] = frozenset()
    #: False under a debugger, which can stop a call for any time.
    has_wait_timeouts: bool = True
    #: After a worker exit: the statuses of the finished subtests, and the outcome of each step that ended a worker.
    finished: dict[str, Status] = field(default_factory=dict)
    fatal_steps: dict[str, Outcome] = field(default_factory=dict)
    #: The supervisor discards the outcomes of the subtests that this does not select.
    subtest_filter: SubtestFilter = field(default_factory=SubtestFilter)
    sharing_mode: SharingMode = SharingMode.SHARED
    #: Whether to send TraceSteps. The trace is complete only in a worker that has run no other test.
    records_trace: bool = False


# From a worker.


@dataclass(frozen=True)
class ScopeEntered:
    """Names the subtest or step that gets the outcome if the worker exits now. Restarts the timeout."""

    subtest: str | None = None
    step: str | None = None


@dataclass(frozen=True)
class ActivityChanged:
    """What the test is doing, for the detail of a crash or timeout."""

    activity: FailureDetail


@dataclass(frozen=True)
class Idle:
    """The test waits for a call that may hang, so the supervisor may start another job meanwhile."""


@dataclass(frozen=True)
class SubtestDone:
    name: str
    outcome: Outcome


@dataclass(frozen=True)
class Covered:
    """An item of the specification that the test exercises. It is sent before the call, so a crash cannot lose it."""

    item: str


@dataclass(frozen=True)
class TraceSteps:
    """The next steps of the test's trace. See `repro.steps`."""

    steps: list[Any]


@dataclass(frozen=True)
class WorkerAborted:
    """The worker cannot continue. The supervisor replaces it, and gives `outcome` to the current scope."""

    outcome: Outcome


@dataclass(frozen=True)
class Done:
    outcome: Outcome
    #: The worker's memory or context may be damaged, so it must run no other test.
    needs_worker_restart: bool = False
