"""The SPIR-V capabilities and extensions that a device must accept, by name (SPIR-V Environment 3 and 5)."""

from dataclasses import dataclass
from functools import cached_property

from piglit_cl.core.device import Version, format_version
from piglit_cl.core.errors import Skip
from piglit_cl.framework.context import TestContext
from piglit_cl.opencl.program_source import ProgramSource, SourceFormat
from piglit_cl.opencl.session import Session
from piglit_cl.opencl.spirv_support import SpirvSupport, get_spirv_support
from piglit_cl.spirv.grammar import OPENCL_CAPABILITIES, get_token_names, get_tokens
from piglit_cl.spirv.module import Module


def _is_float_atomic(name: str) -> bool:
    """These follow from the capability bits of cl_ext_float_atomics, which the tests that use them check."""
    return name.startswith(("AtomicFloat", "SPV_EXT_shader_atomic_float"))


@dataclass(frozen=True)
class Environment:
    session: Session
    support: SpirvSupport

    @classmethod
    def from_context(cls, context: TestContext) -> "Environment":
        """Skip if the device takes no SPIR-V. The result is cached for the worker's session."""
        session = context.session
        return session.get_cached("SPIR-V environment", None, lambda: cls(session, get_spirv_support(session)))

    @property
    def versions(self) -> list[Version]:
        return sorted(self.support.versions)

    @property
    def has_queries(self) -> bool:
        return self.support.listed_capabilities is not None

    @cached_property
    def listed(self) -> set[str]:
        """The extensions, and the capabilities that the grammar knows, from the CL_DEVICE_SPIRV_* queries."""
        names = get_token_names("capability")
        capabilities = {names[number] for number in self.support.listed_capabilities or () if number in names}
        return capabilities | set(self.support.listed_extensions or ())

    @cached_property
    def required(self) -> set[str]:
        """What the device's version, features and OpenCL extensions require."""
        info, tokens, extensions = self.session.info, get_tokens("capability"), self.support.implied_extensions
        names = {get_token_names("capability")[number] for number in self.support.implied_capabilities}
        names |= {name for name in OPENCL_CAPABILITIES if extensions.intersection(tokens[name].extensions)}
        # SpirvSupport also has what an offline compiler declares for a feature, which need not be listed.
        conditions = {
            "ImageBuffer": False,
            "ImageMipmap": "cl_khr_mipmap_image_writes" in info.extensions,
            "GroupNonUniform": "cl_khr_subgroup_non_uniform_vote" in info.extensions,
            "SubgroupDispatch": info.version >= (2, 2),
            "DotProductInput4x8Bit": "integer_dot_product_input_4x8bit" in info.features,
        }
        names = {name for name in names if conditions.get(name, True)} | (
            {"PipeStorage"} if info.version == (2, 2) else set()
        )
        names = {name for name in names if tokens[name].extensions or tokens[name].is_core_in(self.versions[-1])}
        return {name for name in names | extensions if not _is_float_atomic(name)}

    @cached_property
    def supported(self) -> set[str]:
        return self.listed | self.required

    def require_version(self, version: Version) -> None:
        if version not in self.support.versions:
            raise Skip(f"needs SPIR-V {format_version(version)}")

    def load_module(self, key: str) -> Module:
        """Return the generated module for the device's address width. Skip if the device need not accept it."""
        module = Module.load(key, self.support.address_bits)
        self.require_version(module.version)
        for kind, names in (("extension", module.extensions), ("capability", module.capabilities)):
            for name in names:
                if name not in self.supported and not _is_float_atomic(name):
                    raise Skip(f"needs the SPIR-V {kind} {name}")
        return module


def submit_module(context: TestContext, module: Module) -> ProgramSource:
    """Record the coverage of a module that a test is about to build and check, and return it as a source."""
    for item in set(module.iter_coverage_items()):
        context.record_coverage(item)
    return ProgramSource(module.binary, SourceFormat.SPIR_V)
