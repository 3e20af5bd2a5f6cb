"""pyopencl objects for tests written in Python. Unlike test files, these use the driver in pytest's own process."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

import pytest

from piglit_cl.core.errors import UsageError
from piglit_cl.pytest_plugin.state import STATE_KEY, PluginState, SetupError

if TYPE_CHECKING:
    import pyopencl


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "_cl_id" in metafunc.fixturenames:
        metafunc.parametrize("_cl_id", list(metafunc.config.stash[STATE_KEY].devices), indirect=True)


def pytest_itemcollected(item: pytest.Item) -> None:
    if "_cl_find_device" in getattr(item, "fixturenames", ()):
        item.add_marker("opencl")


def _get_first_device_id(state: PluginState) -> str:
    return next(iter(state.devices))


@pytest.fixture(scope="session")
def _cl_id(request: pytest.FixtureRequest) -> str:
    state = request.config.stash[STATE_KEY]
    if not hasattr(request, "param") and len(state.devices) > 1:
        raise SetupError("to run on several devices, a pytest function must take the cl_* fixture as an argument")
    return getattr(request, "param", _get_first_device_id(state))


@pytest.fixture(scope="session")
def _cl_find_device(pytestconfig: pytest.Config) -> Callable[[str], "pyopencl.Device"]:
    state = pytestconfig.stash[STATE_KEY]

    @cache
    def find_device(name: str) -> "pyopencl.Device":
        device, env = state.get_device(name), state.env
        # The loader reads these once, at the first OpenCL call.
        with pytest.MonkeyPatch.context() as patch:
            for variable, value in env.items():
                patch.setenv(variable, value)
            if env.get("OCL_ICD_FILENAMES") == "":  # An empty list makes ocl-icd abort.
                patch.delenv("OCL_ICD_FILENAMES")
            import pyopencl

            from piglit_cl.opencl.discovery import find_pyopencl_device

            try:
                return find_pyopencl_device(device)
            except (LookupError, UsageError, pyopencl.Error) as error:
                raise SetupError(
                    f"pytest's own process cannot see {device}: {error}\n"
                    "If something used OpenCL before this fixture, or the driver needs LD_PRELOAD, set the "
                    f"variables before pytest starts: {' '.join(f'{k}={v}' for k, v in env.items() if v) or 'none'}"
                ) from error

    return find_device


@pytest.fixture(scope="session")
def _cl_open_context() -> Callable[["pyopencl.Device"], "pyopencl.Context"]:
    """A new context costs far more than a small test, so each device has one, in whatever order tests run."""

    @cache
    def open_context(device: "pyopencl.Device") -> "pyopencl.Context":
        import pyopencl

        return pyopencl.Context([device])

    return open_context


@pytest.fixture(scope="session")
def cl_device(_cl_id: str, _cl_find_device: Callable[[str], "pyopencl.Device"]) -> "pyopencl.Device":
    """A pyopencl.Device. The test runs once for each selected device."""
    return _cl_find_device(_cl_id)


@pytest.fixture(scope="session")
def cl_context(cl_device: "pyopencl.Device", _cl_open_context: Callable[..., "pyopencl.Context"]) -> "pyopencl.Context":
    """The pyopencl.Context of cl_device. All tests share it."""
    return _cl_open_context(cl_device)


@pytest.fixture
def cl_queue(cl_context: "pyopencl.Context") -> Iterator["pyopencl.CommandQueue"]:
    """A new pyopencl.CommandQueue in cl_context. Its work is finished before the next test starts."""
    import pyopencl

    queue = pyopencl.CommandQueue(cl_context)
    yield queue
    queue.finish()


@pytest.fixture(scope="session")
def cl_single_context(
    pytestconfig: pytest.Config,
    _cl_find_device: Callable[[str], "pyopencl.Device"],
    _cl_open_context: Callable[..., "pyopencl.Context"],
) -> "pyopencl.Context":
    """The pyopencl.Context of the first selected device. The test runs once."""
    return _cl_open_context(_cl_find_device(_get_first_device_id(pytestconfig.stash[STATE_KEY])))


@pytest.fixture(params=["float", "double"])
def cl_float(request: pytest.FixtureRequest, _cl_find_device: Callable[[str], "pyopencl.Device"]) -> Any:
    """numpy.float32, then numpy.float64, which skips if the test's device has no fp64."""
    import numpy as np

    if "cl_device" in request.fixturenames:
        device = request.getfixturevalue("cl_device")
    else:
        device = _cl_find_device(_get_first_device_id(request.config.stash[STATE_KEY]))
    if request.param == "float":
        return np.float32
    if "cl_khr_fp64" not in device.extensions.split():
        pytest.skip(f"{device.name.strip()} has no double precision (cl_khr_fp64)")
    return np.float64
