"""Runs the canaries as an ordinary run, and checks their stored results."""

import tempfile
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

from piglit_cl.core.printing import print_escaped
from piglit_cl.core.settings import Settings
from piglit_cl.executor.supervisor import Scheduling
from piglit_cl.planning.plan import make_plan
from piglit_cl.results.layout import load_runs
from piglit_cl.results.model import Run
from piglit_cl.runner.canaries.table import EXPECTED, PROFILE
from piglit_cl.runner.header import RunOptions
from piglit_cl.runner.start import DeviceTarget, start_run


def run_selftest(target: DeviceTarget, env: dict[str, str], timeout: float) -> int:
    """Return the exit code."""
    options = RunOptions(Settings(), Scheduling(jobs=2, timeout=timeout), env)
    with tempfile.TemporaryDirectory(prefix="piglit-cl-") as results:
        with redirect_stdout(StringIO()):
            code = start_run(make_plan([str(PROFILE)]), target, options, {}, Path(results), "selftest", overwrite=False)
        misreported_count = sum(map(_count_misreported, load_runs(Path(results))))
    if code != 1:
        print_escaped(f"The canaries' run exited with {code}, and not with 1.")
    print_escaped(
        f"{misreported_count} canaries were misreported."
        if misreported_count
        else "Each canary has the expected outcome."
    )
    return 2 if misreported_count or code != 1 else 0


def _count_misreported(run: Run) -> int:
    print_escaped(f"On {run.info['platform']}: {run.info['device']}")
    misreported_count = 0
    for name, (status, substring) in EXPECTED.items():
        outcome = next(run.results[name].iter_leaf_outcomes())[1]
        if outcome.status is status and substring in outcome.message:
            print_escaped(f"  {name}: {status.value}, as expected")
        else:
            misreported_count += 1
            actual = f"{outcome.status.value}: {outcome.message}"
            print_escaped(f"  {name}: WRONG: expected {status.value} with '{substring}', got {actual}")
    return misreported_count
