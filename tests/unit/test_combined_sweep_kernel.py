"""A failure of a sweep's combined kernel is reported unless a smaller kernel fails in the same way."""

import pytest
from test_sweep_run import get_failed_statuses, write_mutated_sweep

COMBINED = "all overloads in one kernel"
SCALAR_CALL = "r[i] = mul24(x[i], y[i]);"
#: Replaces the build of the combined kernel in each worker.
HOOK = """
import os, signal, time
from piglit_cl.framework.context import TestContext

build = TestContext.build

def build_or_fail(self, source, options):
    if "-DS0 -DS1" in options:
        {action}
    return build(self, source, options)

TestContext.build = build_or_fail
"""


def run_with_hook(cli, action, changes, *options):
    cli.write("site/sitecustomize.py", HOOK.format(action=action))
    cli.env["PYTHONPATH"] = f"{cli.folder / 'site'}:{cli.env.get('PYTHONPATH', '')}"
    skips = cli.write("skips", "@u?int[0-9]")
    return get_failed_statuses(
        cli.run(write_mutated_sweep(cli, "int/mul24", *changes), "--depth", "quick", "--skips", skips, *options)
    )


def test_a_build_that_never_finishes_is_a_timeout(cli):
    assert run_with_hook(cli, "time.sleep(999)", [], "--timeout", "15") == {COMBINED: "timeout"}


@pytest.mark.parametrize(
    ("action", "call", "combined", "overload"),
    [
        ("os.kill(os.getpid(), signal.SIGSEGV)", "((global volatile int *)(size_t)(n & 1))[0] = 1;", "crash", "crash"),
        ("source = type(source)(b'#error too large')", "r[i] = 1;", "fail", "fail"),
    ],
)
def test_an_overload_that_fails_at_run_time_does_not_hide_a_failed_build(cli, action, call, combined, overload):
    assert run_with_hook(cli, action, [(SCALAR_CALL, call)]) == {COMBINED: combined, "int": overload, "uint": overload}
