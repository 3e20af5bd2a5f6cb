"""The expected outcome of each canary."""

from dataclasses import replace
from pathlib import Path

from piglit_cl.core.settings import Settings
from piglit_cl.executor.jobs import Job, create_jobs
from piglit_cl.formats.program.test import ProgramTest
from piglit_cl.planning.profile import ProfileEntry
from piglit_cl.results.model import Status

PROFILE = Path(__file__).with_name("profile.py")

#: The status and a substring of the message. The control excludes an unrelated cause of the other failures.
EXPECTED = {
    "control": (Status.PASS, ""),
    "wrong value": (Status.FAIL, "expected 4"),
    "unwritten output": (Status.FAIL, "never written"),
    "write past the end": (Status.FAIL, "guard zone overwritten: bytes 32 to"),
    "build failure": (Status.FAIL, "BUILD_PROGRAM_FAILURE"),
    "crash": (Status.CRASH, "killed by SIGSEGV"),
    "hang": (Status.TIMEOUT, "no result after"),
    "exit with no result": (Status.CRASH, "exited with code 0"),
}


def create_canary_job(timeout: float, build_options: str) -> Job:
    """Return the first job of every run. It also stops the run if the driver rejects `build_options`."""
    test = ProgramTest(PROFILE.with_name("wrong-value.cl"))
    (job,) = create_jobs(
        ProfileEntry("wrong value", test, {}), test.path, Settings(build_options=build_options), timeout
    )
    return replace(job, shares_worker=False, uses_worker=False)
