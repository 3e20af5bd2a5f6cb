"""The waits of API tests, on a simulated clock."""

import threading
from types import SimpleNamespace

import pytest

from piglit_cl.core.settings import Settings
from piglit_cl.framework.context import TestContext
from piglit_cl.framework.protocol import Idle
from piglit_cl.framework.run_request import RunTest
from piglit_cl.spec.requirements import Requires
from piglit_cl.testing import waiting


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    clock.monotonic = lambda: clock.now
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(waiting, "time", clock)
    return clock


def create_waiter(timeout, messages=None):
    request = RunTest("test", Requires(), Settings(), timeout=timeout, test=None)
    send = (messages if messages is not None else []).append
    return waiting.Waiter(TestContext(request, SimpleNamespace(info=None), send))


@pytest.mark.parametrize(
    ("timeout", "delay", "compiles", "expected"),
    [
        (120, 1.5, False, True),
        (120, 20, False, False),
        (3600, 20, False, True),
        (120, 80, True, True),
        (120, 100, True, False),
    ],
)
def test_wait_derives_from_timeout(clock, timeout, delay, compiles, expected):
    waiter = create_waiter(timeout)
    assert waiter.wait_until(lambda: clock.now >= delay, compiles=compiles) == expected
    assert waiter.has_expired != expected


def test_time_under_sigstop_does_not_count(clock):
    delays = [600, 0, 0]

    def wait_slice(seconds):
        clock.sleep(seconds + delays.pop(0))
        return not delays

    assert create_waiter(120).wait_in_slices(wait_slice)


def test_only_a_long_wait_in_the_main_thread_reports_idle(clock):
    messages = []
    waiter = create_waiter(120, messages)
    waiter.wait_until(lambda: clock.now >= 0.1)
    thread = threading.Thread(target=waiter.wait_until, args=[lambda: clock.now >= 2])
    thread.start()
    thread.join()
    assert messages == []
    waiter.wait_until(lambda: clock.now >= 4)
    assert messages == [Idle()]


@pytest.mark.parametrize(("timeout", "expected"), [(1, 0.02), (120, 0.02), (1200, 0.2), (1e9, 0.5)])
def test_pause_derives_from_timeout_within_limits(clock, timeout, expected):
    create_waiter(timeout).pause()
    assert clock.now == pytest.approx(expected)
