"""The live report and the summary of a `fuzz` campaign."""

import statistics
import sys
import textwrap
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from tqdm import tqdm

from piglit_cl.core.printing import escape_control_characters, print_escaped
from piglit_cl.results.layout import get_reproducer_path
from piglit_cl.results.model import Result, Run

#: Seconds between the progress lines of a log.
_LOG_INTERVAL = 10
_MAX_MESSAGE_LINES = 6


class CampaignProgress:
    """A bar on a terminal, and a line at intervals in a log. `elapsed_time` and `results` precede a resumption."""

    def __init__(
        self, time_limit: float | None, count: int | None, elapsed_time: float, results: Iterable[Result]
    ) -> None:
        self._time_limit, self._count = time_limit, count
        self._last_log_time = time.monotonic()
        self._start_time = self._last_log_time - elapsed_time
        self._counts: Counter[str] = Counter(kernels=0)
        for result in results:
            self._count_result(result)

    def __enter__(self) -> "CampaignProgress":
        layout = "{percentage:3.0f}%|{bar}| {desc}"
        self._bar = tqdm(total=1, file=sys.stdout, bar_format=layout, leave=False, dynamic_ncols=True, disable=None)
        return self

    def __exit__(self, *exception: object) -> None:
        self._bar.close()

    def _count_result(self, result: Result) -> None:
        self._counts.update(
            kernels=1, findings=bool(result.outcome.reproducer), duplicates="duplicate_of" in result.outcome.measured
        )

    def show_result(self, result: Result, directory: Path) -> None:
        self._count_result(result)
        outcome = result.outcome
        if outcome.status.is_worse_than_pass and "duplicate_of" not in outcome.measured:
            lines = outcome.message.splitlines()[:_MAX_MESSAGE_LINES]
            lines += [f"reproducer: {get_reproducer_path(directory, result.name)}"] * bool(outcome.reproducer)
            details = textwrap.indent("\n".join([*lines, f"rerun: {result.command}"]), "    ")
            with tqdm.external_write_mode(file=sys.stdout):
                print_escaped(f"{outcome.status.value}: {result.name}\n{details}")

    def show_status(self) -> None:
        now = time.monotonic()
        elapsed_time = now - self._start_time
        status = f"{elapsed_time:.0f} s: " + ", ".join(f"{name} {count:d}" for name, count in self._counts.items())
        if not self._bar.disable:
            fractions = elapsed_time / (self._time_limit or 1e99), self._counts["kernels"] / (self._count or 1e99)
            self._bar.set_description_str(escape_control_characters(status), refresh=False)
            self._bar.update(min(1.0, max(fractions)) - self._bar.n)
        elif now - self._last_log_time >= _LOG_INTERVAL:
            self._last_log_time = now
            print_escaped(status)


def print_campaign_summary(run: Run, directory: Path) -> None:
    results = run.results.values()
    duplicate_counts = Counter(result.outcome.measured.get("duplicate_of") for result in results)
    if findings := [result for result in results if result.outcome.reproducer]:
        median = statistics.median(result.outcome.measured["reduced_lines"] for result in findings)
        print_escaped(f"\nFindings: {len(findings)}, with a median of {median:g} lines of OpenCL C")
    for result in findings:
        measured = result.outcome.measured
        size = f"{measured['original_lines']} to {measured['reduced_lines']} lines"
        print_escaped(
            f"  {get_reproducer_path(directory, result.name)}\n"
            f"    {result.outcome.reproducer.splitlines()[0].partition('# ')[2]} "
            f"{'Reduced' if measured['is_fully_reduced'] else 'Partly reduced'} from {size}. "
            f"Duplicates: {duplicate_counts[result.name]}."
        )
    if passed := [
        each for each in results if "host_seconds" in each.outcome.measured and not each.status.is_worse_than_pass
    ]:
        host_seconds = sum(result.outcome.measured["host_seconds"] for result in passed)
        share = host_seconds / sum(result.end - result.start for result in passed)
        print_escaped(f"Generating and interpreting took {share:.0%} of the time of the kernels that passed.")
