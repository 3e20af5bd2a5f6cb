"""`python -m faults`: injects bugs one at a time, and prints the fraction that the default depth catches."""

import asyncio
import json
import os
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, TextIO

import click
from tqdm import tqdm

from faults import sample
from faults.bug import Bug, DeviceProperties, UnobservableFault
from faults.campaign import open_campaign
from faults.trial import BROKEN, CAUGHT, MASKED, SURVIVED, TrialResult
from piglit_cl.core.errors import UsageError
from piglit_cl.opencl.icd import SYSTEM_VENDORS, find_embedded_library

_OUTCOMES = (CAUGHT, SURVIVED, MASKED, BROKEN)
#: The percentage of a kind's bugs that must be caught, where it is not _DEFAULT_TARGET.
_TARGETS, _DEFAULT_TARGET = dict.fromkeys(("spirv", "extension", "limit"), 98), 99
#: One more than the core count, since some trials wait without using a core.
_DEFAULT_JOBS = (os.cpu_count() or 1) + 1


def _find_default_drivers() -> list[str]:
    candidates = (find_embedded_library(), Path(SYSTEM_VENDORS, "pocl.icd"))
    return [str(path) for path in candidates if path and path.exists()]


def _parse_bug(name: str, properties: DeviceProperties) -> Bug:
    try:
        bug = Bug.parse_name(name)
        sample.create_injection(bug, properties)
    except (ValueError, LookupError):
        raise UsageError(f"no bug is named '{name}'") from None
    except UnobservableFault as reason:
        raise UsageError(f"'{name}' is not an observable bug: {reason}") from None
    return bug


async def _run_campaigns(
    names: Sequence[str],
    drivers: Sequence[str],
    jobs: int,
    results_file: TextIO | None,
    baseline: Path | None,
    **sample_options: Any,
) -> tuple[list[TrialResult], Counter[str]]:
    """Run the bugs on each driver in order. Each later driver gets only the bugs that are still masked."""
    trial_results: dict[str, TrialResult] = {}
    excluded: Counter[str] = Counter()

    def record_result(trial_result: TrialResult) -> None:
        trial_results[trial_result.bug] = trial_result
        progress.update()
        if results_file:
            print(json.dumps(asdict(trial_result)), file=results_file, flush=True)

    def record_exclusion(bug: Bug, reason: UnobservableFault) -> None:
        progress.update()
        if str(bug) not in trial_results:
            excluded[str(reason)] += 1

    for driver in drivers:
        bugs = [Bug.parse_name(name) for name, trial_result in trial_results.items() if trial_result.outcome == MASKED]
        if trial_results and not bugs:
            break
        async with open_campaign(driver, jobs, baseline) as campaign:
            if not trial_results:
                named_bugs = [_parse_bug(name, campaign.properties) for name in names]
                bugs, excluded = (
                    (named_bugs, excluded) if named_bugs else sample.sample_bugs(campaign.properties, **sample_options)
                )
            with tqdm(desc=campaign.properties.device.platform, total=len(bugs), disable=None, leave=False) as progress:
                await campaign.run_bugs(bugs, record_result, record_exclusion)
    return list(trial_results.values()), excluded


def _print_report(trial_results: Sequence[TrialResult], excluded: Counter[str]) -> int:
    """Print the uncaught bugs, the counts and the score, and return the exit code."""
    for trial_result in trial_results:
        if trial_result.outcome != CAUGHT:
            print(trial_result.outcome, trial_result.bug, trial_result.subtest)
    for reason, count in excluded.most_common():
        print(f"excluded {count}: {reason}")
    by_kind = Counter((Bug.parse_name(trial_result.bug).kind, trial_result.outcome) for trial_result in trial_results)
    print(*(f"{heading:>10}" for heading in ("kind", *_OUTCOMES)))
    for kind in dict.fromkeys(kind for kind, _ in by_kind):
        print(*(f"{cell:>10}" for cell in (kind, *(by_kind[kind, outcome] for outcome in _OUTCOMES))))
    totals = Counter(trial_result.outcome for trial_result in trial_results)
    # Masked bugs are not scored: their subtests fail in the same way with and without the bug.
    scored_count = len(trial_results) - totals[MASKED]
    score = totals[CAUGHT] / max(1, scored_count)
    print(f"caught {totals[CAUGHT]} of {scored_count} ({score:.1%}); {totals[MASKED]} more are masked")
    targets = (_TARGETS.get(kind, _DEFAULT_TARGET) for kind, outcome in by_kind.elements() if outcome != MASKED)
    return 2 if totals[BROKEN] else int(not scored_count or 100 * totals[CAUGHT] < sum(targets))


@click.command(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.argument("names", nargs=-1)
@click.option("--seed", default=0, help="Selects the bugs. The tests keep their own default seed.")
@click.option("-n", "--size", type=click.IntRange(1), help="Approximate sample size. Default: each kind's quota.")
@click.option("-k", "--kind", "kinds", multiple=True, type=click.Choice(list(sample.QUOTAS)), help="Only these kinds.")
@click.option("-j", "--jobs", default=_DEFAULT_JOBS, type=click.IntRange(1), help="Number of bugs to run concurrently.")
@click.option("--driver", "drivers", multiple=True, help="A CPU driver's library or .icd file. Repeatable.")
@click.option(
    "--baseline",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The first driver's baseline, for second bugs. Default: the platform's file in baselines/.",
)
@click.option(
    "--results", "results_file", type=click.File("w", lazy=False), help="Write one line of JSON for each bug."
)
def main(drivers: Sequence[str], kinds: Sequence[str], **options: Any) -> None:
    """Inject a sample of driver bugs, or those with these NAMES.

    The exit code is 1 if under 99% are caught (98% of the kinds spirv, extension and limit), and 2 if any bug is
    broken or the arguments are invalid.
    """
    try:
        if not (drivers := drivers or _find_default_drivers()):
            raise UsageError("no CPU driver: install the [cpu] extra, or give --driver")
        kinds = [kind for kind in sample.QUOTAS if kind in kinds or not kinds]
        sys.exit(_print_report(*asyncio.run(_run_campaigns(drivers=drivers, kinds=kinds, **options))))
    except UsageError as error:
        raise click.UsageError(str(error)) from None


if __name__ == "__main__":
    main()
