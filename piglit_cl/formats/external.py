"""Tests that are external programs."""

import difflib
import json
import os
import re
import select
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from piglit_cl.core import paths
from piglit_cl.core.errors import Failure, TestError
from piglit_cl.core.process_utils import count_oom_kills, describe_exit
from piglit_cl.formats.reaper import fork_under_reaper
from piglit_cl.framework.test import Test
from piglit_cl.opencl.icd import LIBRARY_VARIABLE
from piglit_cl.results.crash import create_exit_outcome
from piglit_cl.results.model import Outcome, Status

if TYPE_CHECKING:
    from piglit_cl.framework.context import TestContext

MAX_OUTPUT_BYTES = 64 << 20
#: A record can follow other output that has no final newline.
_RECORD_PREFIX = re.compile(r"^PIGLIT:\s*|PIGLIT:\s*(?=\{)")


class ExecTest(Test):
    """The status comes from the `PIGLIT: {...}` lines or, if either is given, from `exit_code` and `reference`.

    `reference` is a file that standard output must equal, ignoring line endings. It implies exit code 0.
    """

    shares_worker = False

    def __init__(
        self,
        command: str | Sequence[str | os.PathLike[str]],
        *,
        exit_code: int | None = None,
        reference: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.command = shlex.split(command) if isinstance(command, str) else [str(word) for word in command]
        if not self.command:
            raise ValueError("the command is empty")
        self.working_directory = paths.resolve_path(".")
        self.reference = None if reference is None else paths.resolve_path(reference)
        self.exit_code = 0 if exit_code is None and reference is not None else exit_code

    def __str__(self) -> str:
        return shlex.join(self.command)

    def run_in_worker(self, context: "TestContext") -> None:
        env, oom_kill_count = _create_environment(context), count_oom_kills()
        try:
            reference = self.reference.read_text("utf-8-sig", "replace") if self.reference else None
            process = subprocess.Popen(
                [_encode_text(word) for word in self.command],
                cwd=self.working_directory,
                env=env,
                stdout=subprocess.PIPE,
                preexec_fn=partial(fork_under_reaper, os.getpid()),
            )
        except OSError as error:
            raise TestError(f"{os.fsdecode(error.filename or self.command[0])}: {error.strerror}") from error

        report = _PiglitReport(context)
        output = []
        with process:
            try:
                for line in _iter_output_lines(process):
                    if text := report.extract_records(line):
                        sys.stdout.write(text)
                        output.append(text)
            finally:
                process.terminate()
        report.close()

        code = process.returncode
        context.has_summary_outcome = code >= 0 and report.status not in (None, Status.PASS)
        if code < 0:
            context.set_test_outcome(create_exit_outcome(code, oom_kill_count))
        elif self.exit_code is None and report.status is None:
            context.set_test_outcome(create_exit_outcome(code, oom_kill_count, " with no PIGLIT result line"))
        elif code != (self.exit_code or 0) and report.status in (None, Status.PASS):
            raise Failure(f"{describe_exit(code)}, expected {self.exit_code or 0}")
        elif report.status not in (None, Status.PASS):
            context.set_test_outcome(Outcome(report.status, "".join(output[-10:]).strip()))
        elif reference is not None:
            _compare_output(reference.splitlines(), "".join(output).splitlines(), str(self.reference))


def _encode_text(text: str) -> bytes:
    """Encode `text` as the locale does, or as UTF-8 if the locale cannot."""
    try:
        return os.fsencode(text)
    except UnicodeEncodeError:
        return text.encode(errors="surrogateescape")


def _create_environment(context: "TestContext") -> dict[str, bytes]:
    env = os.environ | {"PIGLIT_CL_PLATFORM": context.device.platform, "PIGLIT_CL_DEVICE": context.device.name}
    if library_path := env.get(LIBRARY_VARIABLE):
        if re.search("[ :]", library_path):
            raise TestError(
                f"cannot pass '{library_path}' to the program in LD_PRELOAD: it contains a space or a colon"
            )
        env["LD_PRELOAD"] = f"{os.path.abspath(library_path)} {env.get('LD_PRELOAD', '')}".strip()
    return {name: _encode_text(value) for name, value in env.items()}


class _PiglitReport:
    """Parses PIGLIT records. Subtests are reported immediately, so that a later hang does not lose them."""

    def __init__(self, context: "TestContext") -> None:
        self._context = context
        self._pending_subtests: dict[str, None] = {}
        self.status: Status | None = None

    def extract_records(self, line: str) -> str:
        """Process each record in `line`, and return the program's other output."""
        fragments, index = [], 0
        while match := _RECORD_PREFIX.search(line, index):
            fragments.append(line[index : match.start()])
            try:
                record, index = json.JSONDecoder().raw_decode(line, match.end())
                self._process_record(record)
            except (ValueError, AttributeError, TypeError, RecursionError) as error:
                raise TestError(f"cannot read the line {line.strip()[:1000]!r}: {error}") from error
        return "".join(text for text in [*fragments, line[index:]] if text.strip()) if fragments else line

    def _process_record(self, record: Any) -> None:
        self._pending_subtests.update(dict.fromkeys(record.get("enumerate subtests", ())))
        for name, word in record.get("subtest", {}).items():
            self._pending_subtests.pop(name, None)
            self._context.report_subtest(self._context.make_unique_name(name), Outcome(Status(word)))
        if "result" in record:
            status = Status(record["result"])
            self.status = max(status, self.status or status)

    def close(self) -> None:
        """Fail each subtest that was enumerated but not reported, or skip it if the test was skipped."""
        skipped = self.status is Status.SKIP
        for name in self._pending_subtests:
            outcome = Outcome(Status.SKIP) if skipped else Outcome(Status.FAIL, "announced, never reported")
            self._context.report_subtest(self._context.make_unique_name(name), outcome)


def _iter_output_lines(process: "subprocess.Popen[bytes]") -> Iterator[str]:
    """Yield the lines of standard output until `process` exits, even if its child keeps the pipe open."""
    assert process.stdout is not None
    pending, total = bytearray(), 0
    while True:
        ended = process.poll() is not None
        if select.select([process.stdout], [], [], 0 if ended else 0.1)[0]:
            if not (chunk := os.read(process.stdout.fileno(), 1 << 16)):
                break
            if (total := total + len(chunk)) > MAX_OUTPUT_BYTES:
                raise Failure(f"printed more than {MAX_OUTPUT_BYTES >> 20} MiB")
            pending += chunk
            if b"\n" in chunk:
                *complete_lines, pending = pending.split(b"\n")
                yield from (line.decode(errors="replace") + "\n" for line in complete_lines)
        elif ended:
            break
    process.wait()
    yield pending.decode(errors="replace")


def _compare_output(expected: list[str], actual: list[str], name: str) -> None:
    if expected != actual:
        mismatch_index = next((n for n, (a, b) in enumerate(zip(expected, actual)) if a != b), None)
        first_index = min(len(expected), len(actual)) if mismatch_index is None else mismatch_index
        window = slice(first_index, first_index + 20)
        diff = difflib.ndiff(expected[window], actual[window])
        lines = "\n".join(islice((line for line in diff if not line.startswith("?")), 20))
        raise Failure(f"output differs from {name} at line {first_index + 1} (- expected, + got):\n{lines}")
