"""Digests for comparing the suite and the test files of two machines."""

import hashlib
from copy import copy
from dataclasses import replace
from functools import cache
from pathlib import Path

from piglit_cl.core.paths import PACKAGE, SUITE
from piglit_cl.core.version import VERSION
from piglit_cl.executor.jobs import Job
from piglit_cl.formats.program.test import SUFFIXES, ProgramTest
from piglit_cl.framework.run_request import Lookup
from piglit_cl.planning.digests import ContentDigests

#: The local directories of the suite's content and code.
ROOTS = (*(SUITE / name for name in ("profiles", "tests/cl", "gen", "generated_tests")), PACKAGE)
_CONTENT_SUFFIXES = (".py", ".json", ".txt", ".j2", ".inc", ".h", *SUFFIXES)


@cache
def compute_suite_version() -> str:
    """Include a digest of the files, since checkouts of one version differ."""
    digest, seen = hashlib.sha256(), set()
    for root in ROOTS:
        for path in sorted(root.rglob("*")):
            if path.suffix in _CONTENT_SUFFIXES and path not in seen and not path.name.startswith("."):
                seen.add(path)
                digest.update(path.read_bytes())
    return f"{VERSION}+{digest.hexdigest()[:12]}"


def get_job_file(job: Job) -> Path | None:
    test = job.request.test
    return test.file if isinstance(test, Lookup) else test.path if isinstance(test, ProgramTest) else None


def compute_job_digest(job: Job) -> str:
    """Hash the job's file and the files that it includes or imports."""
    test = job.request.test
    if isinstance(test, Lookup):
        return ContentDigests().compute_module_digest(test.file)
    return ContentDigests().compute_test_digest(test, Path())


def translate_job_path(job: Job, client_roots: tuple[Path, ...]) -> Job:
    """Map a path under `client_roots` to ROOTS, since the suite may be installed at different paths."""
    path, test = get_job_file(job), copy(job.request.test)
    for client_root, local_root in zip(client_roots, ROOTS):
        if path and path.is_relative_to(client_root):
            path = local_root / path.relative_to(client_root)
            if isinstance(test, ProgramTest):
                test.path = path
            elif isinstance(test, Lookup):
                test = replace(test, file=path)
            break
    return replace(job, request=replace(job.request, test=test))
