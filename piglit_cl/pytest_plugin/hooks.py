"""Configures the plugin, and adjusts its reports."""

from collections.abc import Generator
from typing import Any

import pytest

from piglit_cl.core.errors import UsageError
from piglit_cl.core.printing import escape_control_characters
from piglit_cl.opencl.icd import LIBRARY_VARIABLE
from piglit_cl.pytest_plugin.options import add_options, read_options
from piglit_cl.pytest_plugin.requests import ErrorResponse
from piglit_cl.pytest_plugin.state import STATE_KEY, PluginState, SetupError

#: The summary lines that pytest-xdist's processes sent to their controller.
_XDIST_LINES_KEY = pytest.StashKey[list[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "opencl: needs an OpenCL device (set by piglit-cl)")
    state = config.stash[STATE_KEY] = PluginState(read_options(config), config.invocation_params.dir)
    config.stash[_XDIST_LINES_KEY] = []
    config.add_cleanup(state.close)
    # For the fixtures. This cannot be deferred, since importing a test module can initialize OpenCL.
    patch = pytest.MonkeyPatch()
    config.add_cleanup(patch.undo)
    for name, value in state.options.env.items():
        patch.setenv(name, value)
    if state.options.env.get(LIBRARY_VARIABLE):
        from piglit_cl.opencl.library import load_opencl_library

        try:
            load_opencl_library()
        except UsageError as error:
            raise pytest.UsageError(escape_control_characters(str(error))) from error


def pytest_collection_modifyitems(config: pytest.Config) -> None:
    """Under pytest-xdist, which cannot relay a usage error, each test reports the selection error instead."""
    state = config.stash[STATE_KEY]
    if (
        isinstance(selection := state.selection, ErrorResponse)
        and selection.is_selection_error
        and not hasattr(config, "workerinput")
    ):
        state.selection = None  # The summary must not repeat the error.
        raise pytest.UsageError(escape_control_characters(selection.message))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(call: pytest.CallInfo[None]) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """Report SetupError as a failed setup, which pytest shows as an error, regardless of an xfail mark."""
    report = yield
    if call.excinfo and call.excinfo.errisinstance(SetupError):
        report.outcome, report.longrepr = "failed", escape_control_characters(str(call.excinfo.value))
        report.when = "setup" if report.when == "call" else report.when
        vars(report).pop("wasxfail", None)
    return report


def pytest_sessionfinish(session: pytest.Session) -> None:
    if (output := getattr(session.config, "workeroutput", None)) is not None:
        output["piglit_cl"] = session.config.stash[STATE_KEY].format_summary()


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    node.config.stash[_XDIST_LINES_KEY] += getattr(node, "workeroutput", {}).get("piglit_cl", [])


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    for line in dict.fromkeys(config.stash[STATE_KEY].format_summary() + config.stash[_XDIST_LINES_KEY]):
        terminalreporter.write_line(line)
