"""The supervisor's end of the pipe on which a worker's CrashHandler and faulthandler report."""

import json
import re
import signal
from contextlib import suppress

from piglit_cl.core.failure import FailureDetail
from piglit_cl.executor.capture import OutputCapture

#: Starts a line that has a JSON object. All other text is faulthandler's.
RECORD_PREFIX = "\x1e"
#: After this time, a crash handler counts as deadlocked.
HANDLER_TIMEOUT_SECONDS = 10
_SIGNALS_BY_DESCRIPTION = {
    "Segmentation fault": signal.SIGSEGV,
    "Bus error": signal.SIGBUS,
    "Illegal instruction": signal.SIGILL,
    "Floating point exception": signal.SIGFPE,
    "Floating-point exception": signal.SIGFPE,
    "Aborted": signal.SIGABRT,
}
_FATAL_ERROR = re.compile(f"Fatal Python error: ({'|'.join(_SIGNALS_BY_DESCRIPTION)})")


class CrashMonitor(OutputCapture):
    def __init__(self) -> None:
        super().__init__()
        self._text = ""

    def discard_reports(self) -> None:
        self.read_text()
        self._text = ""

    def _read_lines(self) -> list[str]:
        self._text += self.read_text()
        return self._text.replace(RECORD_PREFIX, "\n" + RECORD_PREFIX).split("\n")

    def get_detail(self) -> FailureDetail:
        """Return the latest call and backtrace."""
        fields: dict[str, str] = {}
        for line in self._read_lines():
            if line.startswith(RECORD_PREFIX):
                with suppress(ValueError):  # The worker died while it wrote the line.
                    fields |= json.loads(line[1:])
        return FailureDetail(call=fields.get("call", ""), backtrace=fields.get("backtrace", ""))

    def get_python_traceback(self) -> str:
        return "".join(f"{line}\n" for line in self._read_lines() if line and not line.startswith(RECORD_PREFIX))

    def get_unhandled_signal(self) -> int | None:
        """Return the fatal signal whose handler has started and not finished."""
        self._text += self.read_text()
        match = _FATAL_ERROR.search(self._text.rpartition(RECORD_PREFIX + '{"backtrace"')[2])
        return _SIGNALS_BY_DESCRIPTION[match[1]] if match else None
