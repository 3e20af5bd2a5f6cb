"""Runs each bug against the tests that can observe it, until one catches it."""

import asyncio
import re
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from faults import extension_bugs, kernel_bugs, limit_bugs, second_bugs, spirv_bugs
from faults.api_bugs import get_entry_point
from faults.api_hooks import get_injection_point
from faults.bug import KERNEL_KINDS, SWEEP_PREFIX, Bug, DeviceProperties, UnobservableFault
from faults.builtin_bugs import BuiltinFaultSite
from faults.device_properties import query_device_properties
from faults.injection import (
    FIELD_SEPARATOR,
    CallCounter,
    Injection,
    InjectionPointRecorder,
    LimitRecorder,
    SubtestLister,
    read_fields,
)
from faults.sample import create_injection
from faults.trial import BROKEN, MASKED, SURVIVED, Trial, TrialResult, create_trial_result, wrap_job
from piglit_cl.core.errors import UsageError
from piglit_cl.core.failure import Phase
from piglit_cl.core.settings import Settings
from piglit_cl.executor.jobs import Job, create_jobs
from piglit_cl.executor.pool import WorkerPool, open_pool
from piglit_cl.planning.loader import load_profile, resolve_source_path
from piglit_cl.results.deqp_format import format_listed_name
from piglit_cl.results.model import SEPARATOR, Outcome, Result, Status

_TIMEOUT = 120.0
#: API waits are derived from the request's timeout. This one applies where waits are known to expire: in the trials of
#: a lost callback, and in recordings, which include the driver's own hangs.
_SHORT_TIMEOUT = 24.0
_FIRST_BATCH_SIZE, _BATCH_GROWTH = 4, 8
#: The maximum number of subtests tried for a bug in a kernel function. It bounds the cost of a surviving bug.
_MAX_KERNEL_SUBTESTS = 256


def _create_jobs() -> dict[str, Job]:
    """At the default depth each test is one job."""
    source = resolve_source_path("all")
    entries = load_profile(source).list_entries()
    return {entry.name: job for entry in entries for job in create_jobs(entry, source, Settings(), _TIMEOUT)}


def _iter_batches(count: int) -> Iterator[slice]:
    """Yield growing slices of a list of `count` subtests. The first few catch most bugs."""
    start, size = 0, _FIRST_BATCH_SIZE
    while start < count:
        yield slice(start, start + size)
        start, size = start + size, size * _BATCH_GROWTH


def _split_words(text: str) -> set[str]:
    return set(re.findall("[a-z0-9]+", text.lower()))


async def _find_decisive_result(bug: Bug, trial_results: AsyncIterator[TrialResult | None]) -> TrialResult:
    """Run trials until one catches the bug or is broken."""
    masked = None
    async for trial_result in trial_results:
        if trial_result and trial_result.outcome != MASKED:
            return trial_result
        masked = masked or trial_result
    return masked or TrialResult(str(bug), SURVIVED)


class Campaign:
    """Runs bugs on the device of `pool`."""

    def __init__(self, properties: DeviceProperties, pool: WorkerPool, jobs: dict[str, Job]) -> None:
        self.properties, self._pool, self._jobs = properties, pool, jobs
        self._results: dict[tuple[type, str], Result] = {}
        self._locks: defaultdict[tuple[type, str], asyncio.Lock] = defaultdict(asyncio.Lock)

    async def run_bugs(
        self,
        bugs: Sequence[Bug],
        on_result: Callable[[TrialResult], None],
        on_unobservable: Callable[[Bug, UnobservableFault], None],
    ) -> None:
        """Call `on_result` or `on_unobservable` once for each bug. Data races run last, one at a time."""

        async def process_queue(queue: Iterator[Bug]) -> None:
            for bug in queue:
                start = time.monotonic()
                try:
                    trial_result = await self._run_bug(bug)
                except UnobservableFault as reason:
                    on_unobservable(bug, reason)
                else:
                    seconds = round(time.monotonic() - start, 2)
                    on_result(replace(trial_result, platform=self.properties.device.platform, seconds=seconds))

        races = [bug for bug in bugs if bug.kind in KERNEL_KINDS and kernel_bugs.get_fault(bug).is_race]
        remaining = (bug for bug in bugs if bug not in races)
        await asyncio.gather(*(process_queue(remaining) for _ in range(self._pool.slot_count)))
        await process_queue(iter(races))

    async def _run_bug(self, bug: Bug) -> TrialResult:
        injection = create_injection(bug, self.properties)
        if bug.kind == "second":
            return await self._run_second_bug(bug, injection)
        if bug.is_builtin:
            trial = self._create_sweep_trial(bug, injection)
            names = [overload.name for overload in BuiltinFaultSite.from_bug(bug).overloads]
            return await trial.evaluate_subtests(names) or TrialResult(str(bug), SURVIVED)
        run_trials = {
            **dict.fromkeys(KERNEL_KINDS, self._run_kernel_trials),
            "spirv": self._run_spirv_trials,
            "limit": self._run_limit_trials,
        }.get(bug.kind, self._run_api_trials)
        return await _find_decisive_result(bug, run_trials(bug, injection))

    async def _run_cached(
        self, name: str, wrapper: type[InjectionPointRecorder | LimitRecorder | SubtestLister]
    ) -> Result:
        async with self._locks[wrapper, name]:
            if (wrapper, name) not in self._results:
                job = self._jobs[name].with_request(timeout=_SHORT_TIMEOUT)
                self._results[wrapper, name] = await self._pool.run(wrap_job(job, wrapper))
        if (result := self._results[wrapper, name]).outcome.status is Status.ERROR:
            raise UsageError(f"cannot run {name} under {wrapper.__name__}: {result.outcome.message}")
        return result

    async def _list_subtests(self, name: str) -> list[str]:
        return [subtest for (subtest,) in read_fields(await self._run_cached(name, SubtestLister), "subtest")]

    def _create_sweep_trial(self, bug: Bug, injection: Injection) -> Trial:
        """The kernel holds only the overloads of the bug's signature. Their inputs do not depend on the others."""
        job = self._jobs[SWEEP_PREFIX + injection.bug.subject.replace("/", SEPARATOR)]
        batched_subtests = [overload.name for overload in BuiltinFaultSite.from_bug(injection.bug).signature.overloads]
        # Only an outcome with measurements comes from a kernel that was built and run.
        return Trial(self._pool, job, bug, injection, batched_subtests, lambda outcome: bool(outcome.measured))

    async def _run_kernel_trials(self, bug: Bug, injection: Injection) -> AsyncIterator[TrialResult | None]:
        """Tries the subtests of the bug's area whose names share the most words with the bug."""
        bug_words = _split_words(f"{bug} {kernel_bugs.get_fault(bug).search_words}")
        candidates = []
        for test in filter(kernel_bugs.TEST_PATTERNS[bug.kind].match, self._jobs):
            for subtest in await self._list_subtests(test):
                words = _split_words(f"{test} {subtest}")
                candidates.append((-len(words & bug_words), len(words), test, subtest))
        candidates = sorted(each for each in candidates if each[0])[:_MAX_KERNEL_SUBTESTS]
        for batch in _iter_batches(len(candidates)):
            subtests_by_test = defaultdict(list)
            for *_, test, subtest in candidates[batch]:
                subtests_by_test[test].append(subtest)
            for test, subtests in subtests_by_test.items():
                # The rewritten source may crash a compiler, which is no evidence that the test detects the bug.
                trial = Trial(
                    self._pool, self._jobs[test], bug, injection, (), lambda outcome: outcome.status is Status.FAIL
                )
                yield await trial.evaluate_subtests(subtests)

    async def _run_spirv_trials(self, bug: Bug, injection: Injection) -> AsyncIterator[TrialResult | None]:
        """Tries first the subtests that name the bug's types or modules. A failed build is no catch."""
        type_words, failed_builds = spirv_bugs.list_type_words(bug), []

        def is_evidence(outcome: Outcome) -> bool:
            if outcome.detail and outcome.detail.phase is Phase.BUILD:
                failed_builds.append(outcome)
            return outcome not in failed_builds

        for name, module_names in spirv_bugs.list_tests(bug, self.properties).items():
            words = type_words | _split_words(module_names)
            subtests = sorted(await self._list_subtests(name), key=lambda each: -len(_split_words(each) & words))
            job = self._jobs[name].with_request(timeout=_SHORT_TIMEOUT)
            trial = Trial(self._pool, job, bug, injection, (), is_evidence)
            for batch in _iter_batches(len(subtests)):
                trial_result = await trial.evaluate_subtests(subtests[batch])
                if trial_result and trial_result.outcome == BROKEN and failed_builds:
                    raise UnobservableFault("the driver cannot build the neighbour")
                yield trial_result

    async def _run_limit_trials(self, bug: Bug, injection: Injection) -> AsyncIterator[TrialResult | None]:
        """Tries every subtest of the limits group with a launch that the bug affects."""
        bug_words = _split_words(str(bug))
        tests = [name for name in self._jobs if name.startswith(limit_bugs.LIMIT_PREFIX)]
        for name in sorted(tests, key=lambda name: -len(_split_words(name) & bug_words)):
            clean = await self._run_cached(name, LimitRecorder)
            reaching = _list_reaching_subtests(clean, limit_bugs.get_injection_point(bug))
            for batch in _iter_batches(len(reaching)):
                yield await Trial(self._pool, self._jobs[name], bug, injection).evaluate_subtests(
                    reaching[batch], clean
                )

    async def _run_api_trials(self, named_bug: Bug, injection: Injection) -> AsyncIterator[TrialResult | None]:
        """Tries the entry point's own tests first, and then every other test of the API group or of the extension."""
        is_extension = named_bug.kind == "extension"
        bug = extension_bugs.get_api_bug(named_bug) if is_extension else named_bug
        entry = get_entry_point(bug).name
        groups = (extension_bugs.format_group_prefix(named_bug), f"api@{entry.lower()}") if is_extension else ("api@",)
        tests = [name for name in self._jobs if name.startswith(groups)]
        for name in sorted(tests, key=lambda name: (not name.startswith(groups[0]), entry.lower() not in name)):
            clean, job = await self._run_cached(name, InjectionPointRecorder), self._jobs[name]
            if bug.kind == "callback":
                job = job.with_request(timeout=_SHORT_TIMEOUT)
            reaching = _list_reaching_subtests(clean, get_injection_point(bug))
            failing = [subtest for subtest in reaching if clean.subtests[subtest].status.is_driver_failure]
            # A subtest that names the bug's subject is the likeliest to catch it. A skipping subtest can catch it too.
            remaining = [subtest for subtest in reaching if clean.subtests[subtest].status <= Status.WARN]
            remaining.sort(key=lambda subtest: bug.subject.lower() not in subtest)
            trial = Trial(self._pool, job, named_bug, injection)
            for batch in _iter_batches(len(remaining)):
                yield await trial.evaluate_subtests(remaining[batch])
            if failing:
                trial_result = await trial.evaluate_subtests(failing, clean)
                # A failing subtest that only receives the bug's error code does not mask the bug.
                yield None if trial_result and trial_result.outcome == MASKED and bug.kind == "error" else trial_result
            if bug.kind == "error" and (masking := _find_masking_subtest(bug, clean)):
                yield create_trial_result(named_bug, MASKED, clean, masking)

    async def _run_second_bug(self, bug: Bug, injection: Injection) -> TrialResult:
        """Only the baselined subtest may catch the bug, so a failure with the same signature is a miss."""
        test = next((name for name in self._jobs if bug.subject.startswith(format_listed_name(name) + SEPARATOR)), None)
        subtests = await self._list_subtests(test) if test else []
        subtest = next(
            (name for name in subtests if format_listed_name(f"{test}{SEPARATOR}{name}") == bug.subject), None
        )
        if test is None or subtest is None:
            raise UnobservableFault("the subtest does not fail on the clean driver")
        if injection.perturbation:
            trial = self._create_sweep_trial(bug, injection)
            clean = await trial.run_subtests([subtest], None)
        else:
            entry_points = second_bugs.list_entry_points(bug)
            clean = await self._pool.run(
                wrap_job(self._jobs[test], lambda each: CallCounter(each, subtest, entry_points))
            )
            call_index = len(read_fields(clean, "count")) - 1
            trial = Trial(self._pool, self._jobs[test], bug, replace(injection, call_index=call_index))
        if subtest not in clean.subtests or not clean.subtests[subtest].status.is_driver_failure:
            raise UnobservableFault("the subtest does not fail on the clean driver")
        if not (trial_result := await trial.evaluate_subtests([subtest], clean)):
            raise UnobservableFault("the second bug applies to no call of the subtest")
        return replace(trial_result, outcome=SURVIVED) if trial_result.outcome == MASKED else trial_result


def _list_reaching_subtests(clean: Result, injection_point: str) -> list[str]:
    recorded = set(clean.covered)
    return [subtest for subtest in clean.subtests if injection_point + FIELD_SEPARATOR + subtest in recorded]


def _find_masking_subtest(bug: Bug, clean: Result) -> str | None:
    """Return a subtest that fails on the clean driver while it expects the error code that `bug` replaces."""
    if f"error {bug.subject} {bug.details[0]}" not in clean.covered:
        return None
    candidates = (name for name in clean.subtests if bug.details[0].lower() in name)
    return next((name for name in candidates if clean.subtests[name].status.is_driver_failure), None)


@asynccontextmanager
async def open_campaign(driver: str, worker_count: int, baseline: Path | None) -> AsyncIterator[Campaign]:
    """`driver` is a value for OCL_ICD_VENDORS."""
    async with open_pool({"OCL_ICD_VENDORS": driver}, worker_count) as pool:
        if pool.device.kind != "CPU":
            raise UsageError(f"{pool.device} is not a CPU: injected bugs write out of bounds, which can hang a GPU")
        yield Campaign(await query_device_properties(pool, baseline), pool, _create_jobs())
