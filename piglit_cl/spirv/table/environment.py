"""The versions, capabilities and extensions that a device supports, and those that it does not."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from piglit_cl.core.device import Version, format_version
from piglit_cl.core.errors import DriverError, Skip
from piglit_cl.core.failure import FailureDetail, Phase
from piglit_cl.core.settings import Settings
from piglit_cl.formats.python import FunctionTest
from piglit_cl.framework.context import TestContext
from piglit_cl.opencl.program_source import ProgramSource, SourceFormat
from piglit_cl.results.model import Outcome, Status
from piglit_cl.spirv.api_modules import ADD_MODULE, DEFAULT_ADDEND
from piglit_cl.spirv.environment import Environment, submit_module
from piglit_cl.spirv.grammar import OPENCL_CAPABILITIES, get_tokens
from piglit_cl.spirv.module import Module
from piglit_cl.spirv.source import ModuleSource
from piglit_cl.testing.kernel_fixture import KernelFixture

_VERSIONS = [(1, minor) for minor in range(7)]
#: A device that lists one of these capabilities must have the feature.
_CAPABILITY_FEATURES = {
    "Int64": "int64",
    "Float16": "fp16",
    "Float64": "fp64",
    "DeviceEnqueue": "device_enqueue",
    "GenericPointer": "generic_address_space",
    "Pipes": "pipes",
    "ImageBasic": "images",
    "ImageReadWrite": "read_write_images",
}


@dataclass(frozen=True)
class EnvironmentTest:
    """Its modules are one generated module with another version or more declarations."""

    name: str
    run_subtests: Callable[[TestContext, Environment], None]

    def list_sources(self, directory: str) -> Iterator[ModuleSource]:
        yield replace(ADD_MODULE, key=f"{directory}/add")

    def list_partitions(self, settings: Settings) -> Iterable[object]:
        return ()

    def run(self, context: TestContext, directory: str) -> None:
        self.run_subtests(context, Environment.from_context(context))


def _load_base(environment: Environment, name: str, version: Version) -> Module:
    return Module.load(f"environment/{name}/add", environment.support.address_bits).with_version(version)


def _run_with_fixture(section: str, body: Callable[[KernelFixture, Environment], None]) -> Callable[..., None]:
    def run_subtests(context: TestContext, environment: Environment) -> None:
        with context.describe_activity(FailureDetail(section=section)):
            FunctionTest(section, lambda cl: body(cl, environment)).run_in_worker(context)

    return run_subtests


def _check_module(cl: KernelFixture, module: Module) -> None:
    value = cl.guarded(np.array([1000], np.uint32))
    program = cl.build(submit_module(cl._context, module))
    cl.launch(program, "add", value, global_size=[1], expected={0: 3000 + DEFAULT_ADDEND})


def _check_versions(cl: KernelFixture, environment: Environment) -> None:
    def check_version(version: Version) -> None:
        environment.require_version(version)
        _check_module(cl, _load_base(environment, "versions", version))

    for version in sorted({*_VERSIONS, *environment.versions}):
        cl.subtest(format_version(version), check_version, version)


def declare_name(module: Module, name: str, supported: set[str]) -> Module:
    """Declare an extension, or a capability with the extension that it needs in the module's version."""
    if name not in get_tokens("capability"):
        return module.with_extension(name)
    token, module = (
        get_tokens("capability")[name],
        module if name in module.capabilities else module.with_capability(name),
    )
    if token.is_core_in(module.version):
        return module
    if not (extensions := [each for each in token.extensions if each in supported]):
        raise Skip(f"{name} needs a later SPIR-V version, or an extension that the device does not have")
    return module.with_extension(extensions[0])


def _check_declarations(kind: str, cl: KernelFixture, environment: Environment) -> None:
    def check_declaration(name: str) -> None:
        base = _load_base(environment, kind, environment.versions[-1])
        _check_module(cl, declare_name(base, name, environment.supported))

    names = [name for name in environment.supported if (name in get_tokens("capability")) == (kind == "capabilities")]
    if not names:
        cl.skip(f"the device has no SPIR-V {kind}")
    for name in sorted(names):
        cl.subtest(name, check_declaration, name)


def _check_queries(cl: KernelFixture, environment: Environment) -> None:
    if not environment.has_queries:
        cl.skip("needs OpenCL 3.1 or cl_khr_spirv_queries")
    for name in sorted(environment.required):
        message = f"{name} is not listed, but the device's version, features or extensions require it"
        cl.subtest(f"lists {name}", cl.check, name in environment.listed, message)
    for name, feature in _CAPABILITY_FEATURES.items():
        is_consistent = name not in environment.listed or feature in cl.info.features
        cl.subtest(
            f"{name} implies {feature}", cl.check, is_consistent, f"{name} is listed, but the device lacks {feature}"
        )


def _try_build(context: TestContext, module: Module) -> None:
    try:
        context.session.build(ProgramSource(module.binary, SourceFormat.SPIR_V), "")
    except DriverError:
        context.needs_context_check = True


def _check_unsupported(context: TestContext, environment: Environment) -> None:
    """Such a module is not valid for the device, so any error code is legal, and a crash is only a warning."""
    newest = environment.versions[-1]
    base, supported = _load_base(environment, "unsupported", newest), environment.supported
    optional = [name for name in OPENCL_CAPABILITIES if get_tokens("capability")[name].is_core_in(newest)]
    modules = {
        "extension": ("SPV_KHR_variable_pointers", base.with_extension),
        "unknown extension": ("SPV_PIGLIT_unknown", base.with_extension),
        "capability": (next((name for name in optional if name not in supported), ""), base.with_capability),
        "graphics capability": ("Geometry", base.with_capability),
        "version": (f"1.{newest[1] + 1}", lambda _: base.with_version((1, newest[1] + 1))),
    }
    activity = FailureDetail(
        phase=Phase.BUILD, subject="clCreateProgramWithIL", section="API 5.8.1", is_valid_use=False
    )
    with context.describe_activity(activity):
        for subtest, (name, create_module) in modules.items():
            if not context.is_pending(subtest):
                continue
            outcome = Outcome(Status.SKIP, f"the device has no unsupported {subtest} to try")
            if name and name not in supported:
                outcome = context.run_shared_step(subtest, partial(_try_build, context, create_module(name)))
            if outcome.status.is_driver_failure:
                message = f"a module that needs the unsupported {subtest} {name} gets no error code: {outcome.message}"
                outcome = Outcome(Status.WARN, message)
            context.report_subtest(subtest, outcome)


ROWS = [
    EnvironmentTest("versions", _run_with_fixture("SPIR-V Environment 2.1", _check_versions)),
    EnvironmentTest(
        "capabilities", _run_with_fixture("SPIR-V Environment 3", partial(_check_declarations, "capabilities"))
    ),
    EnvironmentTest(
        "extensions", _run_with_fixture("SPIR-V Environment 5", partial(_check_declarations, "extensions"))
    ),
    EnvironmentTest("queries", _run_with_fixture("SPIR-V Environment 3", _check_queries)),
    EnvironmentTest("unsupported", _check_unsupported),
]
