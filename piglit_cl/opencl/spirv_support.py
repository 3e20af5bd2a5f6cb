"""The SPIR-V modules that a device must accept (OpenCL SPIR-V Environment specification, sections 3 and 5)."""

import ctypes
import re
from dataclasses import dataclass

from piglit_cl.core.device import DeviceInfo, Version, format_version
from piglit_cl.core.errors import Skip
from piglit_cl.opencl.queries import query_value
from piglit_cl.opencl.session import Session
from piglit_cl.opencl.spirv_module import SpirvModule

#: Stands for OpenCL 3.1 or later in the tables.
_CORE = "OpenCL 3.1"
_SUB_GROUPS = ("subgroups", "cl_khr_subgroups")
#: By value: the capability's name, and the features or extensions of which it needs one.
_CAPABILITIES: dict[int, tuple[str, ...]] = {
    4: ("Addresses",),
    5: ("Linkage",),
    6: ("Kernel",),
    7: ("Vector16",),
    8: ("Float16Buffer",),
    9: ("Float16", "fp16"),
    10: ("Float64", "fp64"),
    11: ("Int64", "int64"),
    12: ("Int64Atomics", "cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"),
    13: ("ImageBasic", "images"),
    14: ("ImageReadWrite", "read_write_images"),
    15: ("ImageMipmap", "cl_khr_mipmap_image"),
    17: ("Pipes", "pipes"),
    18: ("Groups", "work_group_collective_functions", *_SUB_GROUPS),
    19: ("DeviceEnqueue", "device_enqueue"),
    20: ("LiteralSampler", "images"),
    22: ("Int16",),
    38: ("GenericPointer", "generic_address_space"),
    39: ("Int8",),
    43: ("Sampled1D", "images"),
    44: ("Image1D", "images"),
    46: ("SampledBuffer", "images"),
    47: ("ImageBuffer", "images"),
    58: ("SubgroupDispatch", *_SUB_GROUPS),
    59: ("NamedBarrier", "cl_khr_subgroup_named_barrier"),
    61: ("GroupNonUniform", *_SUB_GROUPS),
    62: ("GroupNonUniformVote", "cl_khr_subgroup_non_uniform_vote"),
    63: ("GroupNonUniformArithmetic", "cl_khr_subgroup_non_uniform_arithmetic"),
    64: ("GroupNonUniformBallot", "cl_khr_subgroup_ballot"),
    65: ("GroupNonUniformShuffle", "cl_khr_subgroup_shuffle", _CORE),
    66: ("GroupNonUniformShuffleRelative", "cl_khr_subgroup_shuffle_relative", _CORE),
    67: ("GroupNonUniformClustered", "cl_khr_subgroup_clustered_reduce"),
}
#: The OpenCL extensions of which each SPIR-V extension needs one.
_EXTENSIONS = {
    "SPV_EXT_shader_atomic_float_add": ("cl_ext_float_atomics",),
    "SPV_EXT_shader_atomic_float16_add": ("cl_ext_float_atomics",),
    "SPV_EXT_shader_atomic_float_min_max": ("cl_ext_float_atomics",),
    "SPV_INTEL_subgroups": ("cl_intel_spirv_subgroups",),
    "SPV_KHR_bit_instructions": ("cl_khr_extended_bit_ops", _CORE),
    "SPV_KHR_expect_assume": ("cl_khr_expect_assume",),
    "SPV_KHR_integer_dot_product": ("cl_khr_integer_dot_product", _CORE),
    "SPV_KHR_linkonce_odr": ("cl_khr_spirv_linkonce_odr",),
    "SPV_KHR_no_integer_wrap_decoration": ("cl_khr_spirv_no_integer_wrap_decoration",),
    "SPV_KHR_shader_clock": ("cl_khr_kernel_clock",),
    "SPV_KHR_subgroup_rotate": ("cl_khr_subgroup_rotate", _CORE),
    "SPV_KHR_uniform_group_instructions": ("cl_khr_work_group_uniform_arithmetic",),
}


@dataclass(frozen=True)
class SpirvSupport:
    versions: frozenset[Version]
    address_bits: int
    #: What the device's features and extensions imply.
    implied_capabilities: frozenset[int]
    implied_extensions: frozenset[str]
    #: The values of the CL_DEVICE_SPIRV_* queries, or None if the device lacks them.
    listed_capabilities: frozenset[int] | None = None
    listed_extensions: frozenset[str] | None = None

    def require_module(self, module: SpirvModule) -> None:
        """Raise Skip if the device need not accept `module`.

        Without the queries, a vendor's capability or extension is assumed to be supported.
        """
        if module.version not in self.versions:
            raise Skip(f"needs SPIR-V {format_version(module.version)} in CL_DEVICE_IL_VERSION")
        if module.address_bits != self.address_bits:
            raise Skip(f"needs {module.address_bits}-bit addresses; the device has {self.address_bits}")
        for name in sorted(module.extensions - self.implied_extensions - (self.listed_extensions or frozenset())):
            if name in _EXTENSIONS or self.listed_extensions is not None:
                raise Skip(f"needs the SPIR-V extension {name}")
        for value in sorted(
            module.capabilities - self.implied_capabilities - (self.listed_capabilities or frozenset())
        ):
            if value in _CAPABILITIES or self.listed_capabilities is not None:
                raise Skip(f"needs the SPIR-V capability {_CAPABILITIES.get(value, [value])[0]}")


def get_spirv_support(session: Session) -> SpirvSupport:
    """Raise Skip if the device takes no SPIR-V."""
    session.require_il_entry_point()
    return session.get_cached("SPIR-V support", None, lambda: _query_support(session))


def _list_properties(info: DeviceInfo) -> frozenset[str]:
    return info.features | info.extensions | ({_CORE} if info.version >= (3, 1) else set())


def _query_support(session: Session) -> SpirvSupport:
    device, properties = session.device, _list_properties(session.info)
    versions = frozenset((int(a), int(b)) for a, b in re.findall(r"SPIR-V_(\d+)\.(\d+)", device.il_version))
    if not versions:
        raise Skip("needs SPIR-V in CL_DEVICE_IL_VERSION")
    listed_capabilities = listed_extensions = None
    if properties & {_CORE, "cl_khr_spirv_queries"}:
        listed_capabilities = frozenset(query_value("CL_DEVICE_SPIRV_CAPABILITIES", device))
        addresses = filter(None, query_value("CL_DEVICE_SPIRV_EXTENSIONS", device))
        listed_extensions = frozenset(ctypes.string_at(address).decode(errors="replace") for address in addresses)
    return SpirvSupport(
        versions,
        device.address_bits,
        frozenset(value for value, (_, *needs) in _CAPABILITIES.items() if not needs or properties.intersection(needs)),
        frozenset(name for name, needs in _EXTENSIONS.items() if properties.intersection(needs)),
        listed_capabilities,
        listed_extensions,
    )
