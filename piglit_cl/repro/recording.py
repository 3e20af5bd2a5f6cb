"""Makes the reproducers of a failure from its trace, in the form in which an outcome stores them."""

from dataclasses import replace

from piglit_cl.core.failure import FailureDetail, FailureKind
from piglit_cl.repro.c_program import render_c_program
from piglit_cl.repro.failure_analysis import analyze_failure
from piglit_cl.repro.program_test import render_program_test
from piglit_cl.repro.slicing import slice_steps
from piglit_cl.repro.steps import NoReproducerError, Trace
from piglit_cl.results.model import Outcome
from piglit_cl.results.recording import Recording, pack_recording


def attach_recording(outcome: Outcome, trace: Trace) -> Outcome:
    """Return `outcome` with its reproducers, if it is a driver's failure that has none."""
    if not (outcome.needs_recording and outcome.detail):
        return outcome
    return replace(outcome, recording=pack_recording(_create_recording(trace, outcome.detail)))


def _create_recording(trace: Trace, detail: FailureDetail) -> Recording:
    c_program = ""
    try:
        failure = analyze_failure(trace, detail)
        steps = slice_steps(failure, keeps_guard_zones=detail.kind is FailureKind.OUT_OF_BOUNDS_WRITE)
        is_interrupted = detail.kind in (FailureKind.CRASH, FailureKind.TIMEOUT)
        c_program = render_c_program(steps, failure.repeats_observations, is_interrupted)
        return Recording(c_program, render_program_test(steps, is_interrupted))
    except NoReproducerError as error:
        return Recording(c_program, reason=str(error))
    except Exception as error:  # A defect here must not end the run, or lose its result.
        return Recording(c_program, reason=f"of a defect in piglit-cl: {error!r}")
