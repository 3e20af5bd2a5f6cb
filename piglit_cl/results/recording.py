"""The reproducers that a run makes from a failure's call trace. They are stored compressed, and unpacked on demand."""

import base64
import json
import zlib
from dataclasses import dataclass

from piglit_cl.core.errors import UsageError

_MAX_UNPACKED_SIZE = 1 << 28


@dataclass(frozen=True)
class Recording:
    #: Without the comment that describes the failure. Empty if there is none.
    c_program: str = ""
    program_test: str = ""
    #: Why the first of those that is empty does not exist. It completes "no reproducer, because".
    reason: str = ""


def pack_recording(recording: Recording) -> str:
    record = {"c": recording.c_program, "cl": recording.program_test, "reason": recording.reason}
    return base64.b64encode(zlib.compress(json.dumps(record).encode())).decode()


def unpack_recording(text: str) -> Recording:
    try:
        record = json.loads(zlib.decompressobj().decompress(base64.b64decode(text), _MAX_UNPACKED_SIZE))
        return Recording(str(record["c"]), str(record["cl"]), str(record["reason"]))
    except (ValueError, KeyError, TypeError, RecursionError, zlib.error) as error:
        raise UsageError(f"the stored reproducer is damaged ({error})") from error
