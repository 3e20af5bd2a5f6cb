"""Converts a profile's entries into jobs that any worker can run."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from piglit_cl.core.paths import OWN_TESTS
from piglit_cl.core.settings import Settings
from piglit_cl.formats.external import ExecTest
from piglit_cl.formats.program.test import ProgramTest
from piglit_cl.framework.run_request import Lookup, RunTest
from piglit_cl.framework.test import NamedTest, Test
from piglit_cl.planning.profile import ProfileEntry
from piglit_cl.results.deqp_format import Verdict
from piglit_cl.results.model import Result
from piglit_cl.results.verdict import Expectations, TestBaseline, VerdictRow
from piglit_cl.spirv.test import SpirvTest


@dataclass(frozen=True)
class Job:
    request: RunTest
    #: The variables that the test's groups add to the environment.
    env: dict[str, str]
    timeout: float
    shares_worker: bool
    #: False for a trivial job, after which the worker still counts as unused.
    uses_worker: bool = True
    baseline: TestBaseline = field(default_factory=TestBaseline)
    #: Whether unexpected failures are recorded, which can take one more attempt.
    needs_reproducers: bool = False

    def find_unexpected_failures(self, result: Result) -> list[VerdictRow]:
        rows = self.baseline.compute_verdicts(result)
        return [row for row in rows if row.status.is_worse_than_pass and not row.verdict.is_success]

    def with_request(self, **changes: Any) -> "Job":
        return replace(self, request=replace(self.request, **changes))


def create_jobs(
    entry: ProfileEntry, source: Path, settings: Settings, timeout: float, expectations: Expectations | None = None
) -> list[Job]:
    """Return one job per partition. `source` is the profile, file or directory that defines `entry`."""
    test, reference = entry.test, _create_test_reference(entry, source)
    skips = expectations.skips.get_expressions(entry.name) if expectations else ()
    baseline = expectations.get_test_baseline(entry.name) if expectations else TestBaseline()
    timeout = test.timeout or timeout
    timeouts = frozenset(
        name
        for name, line in baseline.lines.items()
        if line.expected is Verdict.TIMEOUT or line.signature.get("wait") == "expired"
    )
    requests = (
        RunTest(
            entry.name,
            test.requires,
            settings,
            partition,
            skips,
            timeout,
            timeouts,
            subtest_filter=entry.subtest_filter,
            test=reference,
        )
        for partition in test.get_partitions(settings)
    )
    return [Job(request, entry.env, timeout, test.shares_worker, baseline=baseline) for request in requests]


def _create_test_reference(entry: ProfileEntry, source: Path) -> Test | Lookup:
    """Return the test if a worker can unpickle it, or else a Lookup.

    The suite's own modules are looked up directly, so that a new worker does not load the whole profile.
    """
    test = entry.test
    if type(test) in (ProgramTest, ExecTest, SpirvTest):
        return test
    if isinstance(test, NamedTest) and test.file and test.file.is_relative_to(OWN_TESTS):
        return Lookup(test.file, test.name, is_module=True)
    return Lookup(source, entry.name, is_module=False)
