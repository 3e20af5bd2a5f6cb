"""Decides when a job runs again: to confirm a failure, to measure a reproducible signature, and to record a trace."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace

from piglit_cl.executor.attempt import Attempt
from piglit_cl.executor.jobs import Job
from piglit_cl.results.deqp_format import format_listed_name
from piglit_cl.results.merge import merge_retry_result
from piglit_cl.results.model import SEPARATOR, WHOLE_TEST, Outcome, Result, Status
from piglit_cl.results.recording import Recording, pack_recording
from piglit_cl.results.signature import CHECK_KIND, drop_measurements

#: Runs a job, without the subtests whose outcomes are given.
RunAttempt = Callable[[Job, dict[str, Outcome]], Awaitable[Attempt]]
StopWorker = Callable[[], Awaitable[None]]

#: Signatures describe how a test fails with this seed, whichever seed the run has.
_SIGNATURE_SEED = 0
#: Attempts in fresh workers for a failure whose signature differs from the baseline's.
_SIGNATURE_ATTEMPT_COUNT = 3
_NOT_RECURRING = pack_recording(Recording(reason="it did not recur in the attempt that recorded the calls"))


async def run_with_retries(job: Job, run_attempt: RunAttempt, stop_worker: StopWorker) -> Result:
    if not job.shares_worker:
        return (await run_attempt(job, {})).result
    retries = _Retries(job, run_attempt, stop_worker)
    first = await retries.run_attempt(job, {})
    result = await retries.update_signatures(first.result, first.result)
    if first.unconfirmed_failures and job.find_unexpected_failures(result):
        result = await retries.retry_failures(result, first.unconfirmed_failures)
    for _ in range(_SIGNATURE_ATTEMPT_COUNT):
        if not (changed_names := {row.name for row in job.find_unexpected_failures(result) if row.reason}):
            break
        await stop_worker()
        result = await retries.measure_signatures(result, changed_names)
    await retries.record_failures(result)
    return result


def _get_outcomes(result: Result) -> dict[str, Outcome]:
    """By full name, with the outcome outside subtests under both names that it can have."""
    return dict(result.iter_leaf_outcomes()) | {result.name: result.outcome}


def _copy_recordings(result: Result, source: Result) -> None:
    sources = _get_outcomes(source)
    for name, outcome in result.iter_leaf_outcomes():
        if outcome.needs_recording and name in sources and sources[name].status is outcome.status:
            outcome.recording = sources[name].recording


def _find_timeouts(result: Result) -> set[str]:
    return {
        format_listed_name(name) for name, outcome in result.iter_leaf_outcomes() if outcome.status is Status.TIMEOUT
    }


class _Retries:
    def __init__(self, job: Job, run_attempt: RunAttempt, stop_worker: StopWorker) -> None:
        self._job, self._run_attempt, self._stop_worker = job, run_attempt, stop_worker
        self._known_hangs = job.request.expected_timeouts
        #: By full name, the messages of the attempts that used _SIGNATURE_SEED.
        self._messages: dict[str, set[str]] = {}
        #: By full name, the signals and exit codes of the attempts that crashed.
        self._crash_causes: dict[str, set[str]] = {}

    async def run_attempt(self, job: Job, finished_subtests: dict[str, Outcome]) -> Attempt:
        """Use short timeouts for the hangs that the baseline expects, or that already exceeded the full timeout."""
        attempt = await self._run_attempt(
            job.with_request(expected_timeouts=self._known_hangs), dict(finished_subtests)
        )
        if self._known_hangs and _find_timeouts(attempt.result) - self._known_hangs:
            attempt = await self._run_attempt(job.with_request(expected_timeouts=frozenset()), dict(finished_subtests))
        self._known_hangs |= _find_timeouts(attempt.result)
        return attempt

    async def retry_failures(self, first: Result, subtests: Collection[str]) -> Result:
        """Retry only `subtests`. Unless all fail again, retry the whole job in a new worker, as with --isolate."""
        job = self._job.with_request(records_trace=bool(self._find_unrecorded_names(first)))
        if WHOLE_TEST not in subtests:
            await self._stop_worker()
            retry_result = await self._retry_subtests(job, first, subtests)
            _copy_recordings(first, retry_result)
            if all(
                name in retry_result.subtests and retry_result.subtests[name].status.is_driver_failure
                for name in subtests
            ):
                return await self.update_signatures(replace(first, end=retry_result.end), retry_result)
        await self._stop_worker()
        result = merge_retry_result(first, (await self.run_attempt(job, {})).result)
        return await self.update_signatures(result, result)

    def _find_unrecorded_names(self, result: Result) -> list[str]:
        """Return the full names of the unexpected failures that have no reproducer."""
        names = [name for name, outcome in result.iter_leaf_outcomes() if outcome.needs_recording]
        if not (names and self._job.needs_reproducers):
            return []
        unexpected_names = {row.name for row in self._job.find_unexpected_failures(result)}
        return [name for name in names if name in unexpected_names]

    async def record_failures(self, result: Result) -> None:
        """Record the failures that needed no confirmation, in a new worker. This attempt changes no status."""
        if names := self._find_unrecorded_names(result):
            await self._stop_worker()
            subtests = {name.removeprefix(result.name + SEPARATOR) for name in names}
            job = self._job.with_request(records_trace=True)
            _copy_recordings(result, await self._retry_subtests(job, result, subtests))
            outcomes = _get_outcomes(result)
            for name in names:
                outcomes[name].recording = outcomes[name].recording or _NOT_RECURRING

    async def update_signatures(self, result: Result, latest: Result) -> Result:
        """Give `result` the signatures of the `latest` attempt, or of one with _SIGNATURE_SEED if they need that."""
        outcomes = dict(latest.iter_leaf_outcomes())
        names = {name for name, outcome in outcomes.items() if outcome.signature}
        if self._job.request.settings.seed == _SIGNATURE_SEED:
            return self._copy_signatures(result, latest, names)
        seeded_names = {name for name in names if outcomes[name].signature.get("kind") == CHECK_KIND}
        result = self._copy_signatures(result, latest, names - seeded_names)
        return await self.measure_signatures(result, seeded_names) if seeded_names else result

    async def measure_signatures(self, result: Result, full_names: Collection[str]) -> Result:
        outcomes = _get_outcomes(result)
        is_seeded = any(outcomes[name].signature.get("kind") == CHECK_KIND for name in full_names)
        settings = self._job.request.settings
        job = self._job.with_request(settings=replace(settings, seed=_SIGNATURE_SEED)) if is_seeded else self._job
        subtests = {name.removeprefix(result.name + SEPARATOR) for name in full_names}
        return self._copy_signatures(result, await self._retry_subtests(job, result, subtests), full_names)

    async def _retry_subtests(self, job: Job, result: Result, subtests: Collection[str]) -> Result:
        finished_subtests = {name: outcome for name, outcome in result.subtests.items() if name not in subtests}
        return (await self.run_attempt(job, {} if WHOLE_TEST in subtests else finished_subtests)).result

    def _copy_signatures(self, result: Result, source: Result, full_names: Collection[str]) -> Result:
        """Measurements are dropped where attempts gave different wrong values, or the failure did not recur."""
        targets, sources = _get_outcomes(result), _get_outcomes(source)
        for name in targets.keys() & full_names:
            target, latest = targets[name], sources.get(name)
            messages = self._messages.setdefault(name, set())
            if has_recurred := latest is not None and latest.status is target.status:
                assert latest
                target.signature = latest.signature
                messages.add(latest.message)
            if target.signature.get("kind") == CHECK_KIND and (len(messages) > 1 or not has_recurred):
                target.signature = drop_measurements(target.signature)
            if "cause" in target.signature:  # Memory corruption can end a process in several ways.
                (causes := self._crash_causes.setdefault(name, set())).add(target.signature["cause"])
                if len(causes) > 1:
                    target.signature = {"kind": target.signature["kind"]}
        return result
