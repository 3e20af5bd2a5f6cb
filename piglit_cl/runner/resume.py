"""Resumes a run from its journals."""

import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from piglit_cl.core.errors import UsageError
from piglit_cl.core.version import VERSION
from piglit_cl.executor.backend import Backend
from piglit_cl.executor.target import EMBEDDED
from piglit_cl.opencl.il_compiler import check_il_compiler
from piglit_cl.planning.digests import compute_suite_digest
from piglit_cl.planning.plan import Plan, compute_tests_digest, make_plan
from piglit_cl.results import layout
from piglit_cl.results.journal import PartitionResults, read_journal
from piglit_cl.results.model import Outcome, Run, Status
from piglit_cl.results.ownership import check_no_foreign_files
from piglit_cl.results.subtest_filter import SubtestFilter, read_subtest_filters
from piglit_cl.results.writer import open_results
from piglit_cl.runner.connect import run_with_backend
from piglit_cl.runner.execute import DeviceRun, execute_runs
from piglit_cl.runner.fuzz_options import is_campaign
from piglit_cl.runner.header import RunOptions, deserialize_options, find_run_device

_NOT_RETRIED = Outcome(Status.INCOMPLETE, "was running when the run stopped, and `resume -n` excluded it")


def resume_run(
    results: Path, retry: bool, jobs: int | None, env: dict[str, str], scheduler: str | None, max_fails: int | None
) -> int:
    """Return the exit code. `jobs`, `env`, `scheduler` and `max_fails` override the recorded options."""
    if not layout.has_journal(results):
        raise UsageError(f"{results} has no {layout.JOURNAL}, so there is no run to resume")
    with ExitStack() as locks:
        root_writer = locks.enter_context(open_results(results))
        journals = []
        for path in layout.list_run_directories(results):
            writer = root_writer if path == results else locks.enter_context(open_results(path))
            partition_results: PartitionResults = {}
            journals.append((read_journal(path / layout.JOURNAL, partition_results), writer, partition_results))
            check_no_foreign_files(path)
        first_run = journals[0][0]
        # Before the build is compared: loading a checkout's profile restarts with that checkout's package.
        sources = first_run.options.get("sources", first_run.options["profile"])
        plan = Plan([], {}, "", {}) if is_campaign(first_run) else make_plan(sources)
        if (version := first_run.info["suite_version"]) != VERSION:
            raise UsageError(f"the run began with piglit-cl {version}, and cannot resume with {VERSION}")
        if first_run.info.get("suite_build") != compute_suite_digest():
            raise UsageError(
                f"the run began with another build of piglit-cl {VERSION}, and cannot resume with this one"
            )
        plan = plan if is_campaign(first_run) else _restore_plan(first_run, plan)
        recorded = deserialize_options(first_run)
        scheduler = recorded.scheduler if scheduler is None else scheduler
        scheduling = replace(recorded.scheduling, jobs=jobs or recorded.scheduling.jobs)
        variables = _restore_variables(first_run, recorded.env | env, is_local=not (scheduler or recorded.scheduler))
        options = RunOptions(recorded.settings, scheduling, variables, scheduler, max_fails or recorded.max_fails)
        check_il_compiler(options.settings, is_local=not scheduler)

        async def resume_on_backend(backend: Backend) -> int:
            runs = [
                DeviceRun(run, find_run_device(run, backend.inventory), writer, partitions)
                for run, writer, partitions in journals
            ]
            for run in runs:
                await backend.select_device(run.device)
            for run in runs:
                _repair_results_directory(run, retry)
            return await execute_runs(runs, plan, options, backend)

        return run_with_backend(
            resume_on_backend, variables, EMBEDDED if first_run.info["embedded_runtime"] else None, scheduler
        )


def _restore_plan(run: Run, plan: Plan) -> Plan:
    entries = {entry.name: entry for entry in plan.entries}
    if missing := [name for name in run.results if name not in entries]:
        raise UsageError(f"the run's sources no longer have {len(missing)} of its tests, such as '{missing[0]}'")
    filters = read_subtest_filters(run)
    planned = [replace(entries[name], subtest_filter=filters.get(name, SubtestFilter())) for name in run.results]
    plan = replace(plan, entries=planned)
    if compute_tests_digest(plan.entries, plan.sources) != run.options.get("tests_digest"):
        raise UsageError("the content of the run's tests has changed since it began; restore them, or start a new run")
    return plan


def _restore_variables(run: Run, variables: dict[str, str], is_local: bool) -> dict[str, str]:
    """A new shell may lack the driver variables that the run inherited."""
    if unrecorded := [name for name in run.options.get("env", ()) if name not in variables]:
        raise UsageError(
            f"the value of {unrecorded[0]} was not recorded, since it may be secret; give it again with --env"
        )
    inherited = run.info["environment"] if is_local else {}
    return {name: value for name, value in inherited.items() if name not in os.environ} | variables


def _repair_results_directory(device_run: DeviceRun, retry: bool) -> None:
    """Make the directory consistent with the journal, whichever write was interrupted."""
    device_run.writer.remove_final_files()
    device_run.writer.journal.terminate_last_record()
    for result in device_run.run.results.values():
        if not retry and result.outcome.status is Status.INCOMPLETE and not result.is_finished:
            result.outcome = _NOT_RETRIED
            device_run.writer.journal.write_result(result)
        device_run.writer.write_reproducers(result)
