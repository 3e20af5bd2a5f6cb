"""The canaries. Only the host crashes or hangs, and no kernel leaves its buffer, so a shared GPU is safe."""

import ctypes
import os
import signal

import numpy as np

from piglit_cl import Group, ProgramTest, TestProfile, python_test
from piglit_cl.testing.kernel_fixture import KernelFixture

_FILL_SOURCE = "kernel void fill(global int *p, int first) { p[first + get_global_id(0)] = get_global_id(0); }"
_ELEMENT_COUNT = 8


def _check_fill(cl: KernelFixture, item_count: int) -> None:
    """The kernel's buffer includes the guard zones, so a write to them is defined."""
    out = cl.output(np.int32, _ELEMENT_COUNT)
    cl.launch(
        cl.build(_FILL_SOURCE), "fill", out.whole, np.int32(out.front // 4), global_size=(item_count,), local_size=(1,)
    )
    cl.check_equal(out.read(), np.arange(_ELEMENT_COUNT))


def _raise_segfault(cl: KernelFixture) -> None:
    signal.signal(signal.SIGSEGV, signal.SIG_DFL)
    os.kill(os.getpid(), signal.SIGSEGV)


def _wait_forever(cl: KernelFixture) -> None:
    """Block with the GIL held, as a driver call can."""
    while True:
        ctypes.PyDLL(None).pause()


_TESTS = [
    python_test("control")(lambda cl: _check_fill(cl, _ELEMENT_COUNT)),
    python_test("unwritten output")(lambda cl: _check_fill(cl, _ELEMENT_COUNT - 1)),
    python_test("write past the end")(lambda cl: _check_fill(cl, _ELEMENT_COUNT + 1)),
    python_test("build failure")(lambda cl: cl.check(cl.build("kernel void k(global int *p) { *p = absent; }"), "")),
    python_test("crash")(_raise_segfault),
    python_test("hang", timeout=2)(_wait_forever),
    python_test("exit with no result")(lambda cl: os._exit(0)),
]

profile = TestProfile(Group({"wrong value": ProgramTest("wrong-value.cl")} | {test.name: test for test in _TESTS}))
