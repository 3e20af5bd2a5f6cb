"""Captures what a driver writes to the process's real standard output."""

import os
import tempfile
from collections.abc import Callable

from piglit_cl.core.process_utils import flush_output
from piglit_cl.opencl.tracing import get_tracer


def capture_stdout(body: Callable[[], object]) -> str:
    get_tracer().note_capture_start()
    flush_output()
    with tempfile.TemporaryFile() as file:
        original = os.dup(1)
        os.dup2(file.fileno(), 1)
        try:
            body()
        finally:
            flush_output()
            os.dup2(original, 1)
            os.close(original)
        file.seek(0)
        data = file.read()
    return get_tracer().trace_captured_text(data, data.decode(errors="replace"))
