"""Collects the properties of the device that decide which bugs it can have."""

from pathlib import Path

import numpy as np

from faults import image_faults
from faults.bug import SWEEP_PREFIX, DeviceProperties
from faults.injection import get_dispatch_table, read_fields, report_fields
from piglit_cl import spec
from piglit_cl.core.device import DeviceInfo, format_version
from piglit_cl.core.errors import DriverError, UsageError
from piglit_cl.core.lines import read_lines
from piglit_cl.core.settings import Settings
from piglit_cl.executor.jobs import Job
from piglit_cl.executor.pool import WorkerPool
from piglit_cl.framework.context import TestContext
from piglit_cl.framework.run_request import RunTest
from piglit_cl.framework.test import Test
from piglit_cl.opencl import raw
from piglit_cl.results.baseline import parse_baselines
from piglit_cl.results.model import Status
from piglit_cl.spec import CL
from piglit_cl.spirv.environment import Environment

_PROBE_TIMEOUT = 120.0
_BASELINE_DIRECTORY = Path(__file__).parents[1] / "baselines"
#: By platform name.
_DEFAULT_BASELINES = {"Intel(R) OpenCL": "intel-2026.2-fails.txt", "Portable Computing Language": "pocl-3.1-fails.txt"}


class DevicePropertiesProbe(Test):
    """Reports the dispatch slots, query results, SPIR-V support and image formats for DeviceProperties."""

    def run_in_worker(self, context: TestContext) -> None:
        device = context.session.device
        for name in get_dispatch_table(device.int_ptr).names:
            report_fields(context, "slot", name)
        handles = {"clGetPlatformInfo": device.platform, "clGetDeviceInfo": device}
        for query in (*spec.get_queries().values(), *spec.get_extension_queries().values()):
            if query.entry_point in handles:
                try:
                    value = raw.query_info(
                        query.entry_point, handles[query.entry_point], spec.get_constants()[query.name]
                    )
                except DriverError:
                    continue
                report_fields(context, "query", query.name, value.hex())
        environment = Environment.from_context(context)
        for name in (
            *map(format_version, environment.versions),
            *(environment.supported if environment.versions else ()),
        ):
            report_fields(context, "spirv", name)
        for access, flags in image_faults.ACCESS_FLAGS.items() if "images" in context.device.features else ():
            if access != "read_write" or "read_write_images" in context.device.features:
                _report_image_formats(context, access, flags)


def _report_image_formats(context: TestContext, access: str, flags: int) -> None:
    for memory_type in image_faults.MEMORY_TYPES:
        arguments, count = (context.session.context, flags, getattr(CL, memory_type)), np.zeros(1, np.uint32)
        raw.call_checked("clGetSupportedImageFormats", *arguments, 0, None, count)
        supported = np.zeros((int(count[0]), 2), np.uint32)
        if len(supported):
            raw.call_checked("clGetSupportedImageFormats", *arguments, len(supported), supported, None)
        codes = set(map(tuple, supported.tolist()))
        for image_format in image_faults.FORMATS:
            if image_format.codes in codes:
                report_fields(context, "format", memory_type, access, image_format.order, image_format.type)


def _read_baselined_subtests(device: DeviceInfo, baseline: Path | None) -> tuple[tuple[str, ...], ...]:
    if baseline is None and device.platform not in _DEFAULT_BASELINES:
        return ()
    path = baseline or _BASELINE_DIRECTORY / _DEFAULT_BASELINES[device.platform]
    lines = parse_baselines({str(path): read_lines(path)}).lines
    # A colon separates the fields of a bug's name.
    names = [name for name, line in lines.items() if not line.has_passed and ":" not in name]
    groups = (tuple(name for name in names if name.startswith(prefix)) for prefix in (SWEEP_PREFIX, "api@"))
    return tuple(filter(None, groups))


async def query_device_properties(pool: WorkerPool, baseline: Path | None) -> DeviceProperties:
    """`baseline` defaults to the platform's file in baselines/."""
    device = pool.device
    probe = await pool.run(
        Job(
            RunTest("probe", DevicePropertiesProbe.requires, Settings(), test=DevicePropertiesProbe()),
            {},
            _PROBE_TIMEOUT,
            False,
        )
    )
    if probe.status is not Status.PASS:
        raise UsageError(f"cannot intercept the calls to {device}: {probe.outcome.message}")
    return DeviceProperties(
        device,
        frozenset(name for (name,) in read_fields(probe, "slot")),
        {name: int.from_bytes(bytes.fromhex(data), "little") for name, data in read_fields(probe, "query")},
        frozenset(read_fields(probe, "format")),
        _read_baselined_subtests(device, baseline),
        frozenset(name for (name,) in read_fields(probe, "spirv")),
    )
