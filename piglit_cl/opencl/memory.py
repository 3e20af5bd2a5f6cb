"""Buffers between guard zones."""

import numpy as np

from piglit_cl.core.errors import Failure, Skip
from piglit_cl.core.failure import FailureDetail, FailureKind, Phase
from piglit_cl.numeric.compare import LegalValues
from piglit_cl.numeric.types import Array
from piglit_cl.opencl.session import Session
from piglit_cl.opencl.tracing import get_tracer

_MIN_GUARD_SIZE = 1024


class OutOfBoundsWrite(Failure):
    """A kernel wrote outside its buffer."""


class GuardedBuffer:
    """A sub-buffer in the middle of a larger one. OpenCL 1.0 has no sub-buffers, so only a rear guard."""

    def __init__(self, session: Session, data: Array) -> None:
        self._session, self._dtype, self._size = session, data.dtype, data.nbytes
        guard_size = max(_MIN_GUARD_SIZE, session.device.mem_base_addr_align // 8)
        self._guard = (np.arange(guard_size) * 37 + 0x5B).astype(np.uint8)
        #: The size of the front guard zone in bytes.
        self.front = guard_size if session.info.version >= (1, 1) else 0
        content = np.concatenate([self._guard[: self.front], data.reshape(-1).view(np.uint8), self._guard])
        if content.nbytes > session.device.max_mem_alloc_size:
            raise Skip(f"needs a buffer of {content.nbytes} bytes, more than the device allows")
        #: The parent buffer, with the guard zones.
        self.whole = session.create_buffer(content)
        self.memory = self.whole.create_sub_buffer(self.front, self._size) if self.front else self.whole
        self.int_ptr = self.memory.int_ptr
        get_tracer().note_guard_zones(self.whole, self.memory, self.front, data)

    def read(self) -> Array:
        front, data, rear = np.split(self._session.read(self.whole), [self.front, self.front + self._size])
        for zone, start in ((front, -self.front), (rear, self._size)):
            if (changed := np.flatnonzero(zone != self._guard[: len(zone)])).size:
                expected = self._guard[: len(zone)]
                get_tracer().note_wrong_values(zone, LegalValues(zone != expected, expected, expected))
                description = (
                    f"guard zone overwritten: bytes {start + changed[0]} to {start + changed[-1]}, "
                    f"outside the buffer's {self._size}"
                )
                raise OutOfBoundsWrite(FailureDetail(FailureKind.OUT_OF_BOUNDS_WRITE, description, Phase.CHECK))
        return data.view(self._dtype)
