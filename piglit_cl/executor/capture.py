"""Captures the output of a worker and its driver."""

import asyncio
import mmap
import os

#: The number of bytes kept from the start of a test's output, and from its end.
_KEPT_BYTES = 1 << 16
_MAX_READS_PER_CALL = 32
_MAX_PIPE_CAPACITY = 16 * mmap.PAGESIZE
#: A worker writes this to standard error between subtests. Its messages cannot mark that point, since they are
#: on another descriptor. The write is atomic, and a read empties the pipe, so a read never splits the marker.
SCOPE_MARKER = b"\0piglit-cl scope\0"


class OutputCapture:
    """A pipe that is drained continuously, so that unbounded output neither blocks the worker nor exhausts memory."""

    def __init__(self) -> None:
        self._source, self.sink = os.pipe()
        self._data = bytearray()
        self._dropped_bytes = 0
        self._scope_data = b""
        os.set_blocking(self._source, False)
        asyncio.get_running_loop().add_reader(self._source, self._read_pipe)

    def _read_pipe(self) -> None:
        for _ in range(_MAX_READS_PER_CALL):
            try:
                chunk = os.read(self._source, _MAX_PIPE_CAPACITY)
            except BlockingIOError:
                return
            self._data += chunk.replace(SCOPE_MARKER, b"")
            self._scope_data = (self._scope_data + chunk).rpartition(SCOPE_MARKER)[2][-_KEPT_BYTES:]
            if (excess := len(self._data) - 2 * _KEPT_BYTES) > 0:
                del self._data[_KEPT_BYTES : _KEPT_BYTES + excess]
                self._dropped_bytes += excess

    def read_text(self) -> str:
        """Return the output since the previous call."""
        self._read_pipe()
        if self._dropped_bytes:
            self._data[_KEPT_BYTES:_KEPT_BYTES] = f"\n[{self._dropped_bytes} bytes left out]\n".encode()
        text = self._data.decode(errors="replace")
        self._data, self._dropped_bytes = bytearray(), 0
        return text

    def read_scope_text(self) -> str:
        """Return the end of the output since the last SCOPE_MARKER."""
        self._read_pipe()
        return self._scope_data.decode(errors="replace")

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._source)
        os.close(self._source)
        os.close(self.sink)
