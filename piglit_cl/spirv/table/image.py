"""Image instructions (SPIR-V 3.3.10, SPIR-V Environment 7), and the block accesses of SPV_INTEL_subgroups."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from piglit_cl.core.device import Version
from piglit_cl.numeric.types import Array
from piglit_cl.opencl.program_source import ProgramSource
from piglit_cl.spec import CL
from piglit_cl.spirv.case import CaseGroup, CustomCase
from piglit_cl.spirv.table.group import require_sub_groups
from piglit_cl.testing.images import Image, ImageFormat, PixelLayout, SamplerState, create_image, create_sampler
from piglit_cl.testing.images import image_types as types
from piglit_cl.testing.images.formats import require_format
from piglit_cl.testing.images.samplers import SAMPLER_STATES
from piglit_cl.testing.images.sampling import compute_sample_intervals
from piglit_cl.testing.kernel_fixture import KernelFixture
from piglit_cl.testing.operands import generate_values

SECTION = "SPIR-V 3.3.10"
_REGION = (8, 4, 2)
_FLOAT_FORMAT = ImageFormat("RGBA", "FLOAT")


@dataclass(frozen=True)
class _ImageKind:
    type: types.ImageType
    #: The operands Dim, Depth and Arrayed of OpTypeImage.
    operands: str
    capability: str = "ImageBasic"

    @property
    def format(self) -> ImageFormat:
        return ImageFormat("DEPTH", "FLOAT") if self.type.is_depth else _FLOAT_FORMAT

    @property
    def coordinate_width(self) -> int:
        return (1, 2, 4)[self.type.axis_count - 1]

    def get_variables(self, **others: Any) -> dict[str, Any]:
        suffix = str(self.coordinate_width) * (self.coordinate_width > 1)
        defaults = {"texel": "float" if self.type.is_depth else "float4", "operands": "", "access": "ReadOnly"}
        return defaults | {"kind": self, "suffix": suffix} | others


_2D = _ImageKind(types.IMAGE_2D, "2D 0 0")
_KINDS = [
    _ImageKind(types.IMAGE_1D, "1D 0 0", "Sampled1D"),
    _ImageKind(types.IMAGE_1D_ARRAY, "1D 0 1", "Sampled1D"),
    _ImageKind(types.IMAGE_1D_BUFFER, "Buffer 0 0", "SampledBuffer"),
    _2D,
    _ImageKind(types.IMAGE_2D_ARRAY, "2D 0 1"),
    _ImageKind(types.IMAGE_2D_DEPTH, "2D 1 0"),
    _ImageKind(types.IMAGE_2D_ARRAY_DEPTH, "2D 1 1"),
    _ImageKind(types.IMAGE_3D, "3D 0 0"),
]
_ADDRESSING = {
    "NONE": "None",
    "CLAMP_TO_EDGE": "ClampToEdge",
    "CLAMP": "Clamp",
    "REPEAT": "Repeat",
    "MIRRORED_REPEAT": "RepeatMirrored",
}


def _create_kernel(body: str) -> str:
    """`body` gets %image, %coordinate and a pointer %texel."""
    return "{% extends 'shapes/image.spvasm.j2' %}{% block body %}" + body + "\n{% endblock %}"


_READ = _create_kernel("%value = OpImageRead %{{ texel }} %image %coordinate {{ operands }}\nOpStore %texel %value")
_WRITE = _create_kernel("%value = OpLoad %{{ texel }} %texel\nOpImageWrite %image %coordinate %value {{ operands }}")
_SWAP = _create_kernel("""
    %new = OpLoad %{{ texel }} %texel
    %old = OpImageRead %{{ texel }} %image %coordinate
    OpImageWrite %image %coordinate %new
    OpStore %texel %old
""")
_SAMPLE = _create_kernel("""
    {% if literal %}%sampler = OpConstantSampler %sampler_type {{ literal }}{% endif +%}
    %sampled_type = OpTypeSampledImage %image_type
    %sampled = OpSampledImage %sampled_type %image %sampler
    %value = OpImageSampleExplicitLod %float4 %sampled %coordinate Lod %float_null
    OpStore %texel %value
""")
_EXTRACT = _create_kernel("""
    %sampler = OpConstantSampler %sampler_type Repeat 1 Linear
    %sampled_type = OpTypeSampledImage %image_type
    %sampled = OpSampledImage %sampled_type %image %sampler
    %extracted = OpImage %image_type %sampled
    %value = OpImageRead %float4 %extracted %coordinate
    OpStore %texel %value
""")
_QUERY = """
    {% set count = kind.type.axis_count %}
    OpCapability ImageBasic
    OpCapability {{ kind.capability }}
    %image_type = OpTypeImage %void {{ kind.operands }} 0 0 Unknown ReadOnly
    OpEntryPoint Kernel %kernel "test"
    %kernel = OpFunction %void None %signature
    %image = OpFunctionParameter %image_type
    %out = OpFunctionParameter %global_uint
    %entry = OpLabel
    %sizes = {{ opcode }} %uint{{ count if count > 1 }} %image {{ "%uint_0" if opcode.endswith("Lod") }}
    %value0 = OpImageQueryOrder %uint %image
    %value1 = OpImageQueryFormat %uint %image
    {% for axis in range(count) %}
    %value{{ axis + 2 }} = {{ "OpCompositeExtract %uint %sizes " ~ axis if count > 1 else "OpCopyObject %uint %sizes" }}
    {% endfor %}
    {% for index in range(count + 2) %}
    %out{{ index }} = OpInBoundsPtrAccessChain %global_uint %out %uint_{{ index }}
    OpStore %out{{ index }} %value{{ index }}
    {% endfor %}
    OpReturn
    OpFunctionEnd
"""


def _create_filled_image(
    cl: KernelFixture, kind: _ImageKind, flags: int, image_format: ImageFormat, dtype: Any = np.float32
) -> tuple[Image, Array]:
    """Return the image, and its content with a row per pixel."""
    require_format(cl, kind.type, image_format, flags)
    region = kind.type.fit_region(_REGION)
    content = generate_values(cl.rng, dtype, (int(np.prod(region)), 4 if image_format.order == "RGBA" else 1))
    layout = PixelLayout(kind.type, region, image_format=image_format)
    return create_image(cl, layout, content.view(np.uint8).ravel(), flags), content


def _list_coordinates(kind: _ImageKind) -> Array:
    """Return the coordinates of all pixels, in the order of their memory."""
    indices = np.indices(_REGION[: kind.type.axis_count][::-1]).reshape(kind.type.axis_count, -1)[::-1].T
    return np.pad(indices, [(0, 0), (0, kind.coordinate_width - kind.type.axis_count)]).astype(np.int32)


def _check_access(
    kind: _ImageKind, flags: int, image_format: ImageFormat, dtype: Any, cl: KernelFixture, source: ProgramSource
) -> None:
    image, content = _create_filled_image(cl, kind, flags, image_format, dtype)
    new_content = generate_values(cl.rng, dtype, content.shape)
    texel_type = np.float32 if np.dtype(dtype).kind == "f" else np.dtype(f"{np.dtype(dtype).kind}4")
    texels, coordinates = cl.guarded(new_content.astype(texel_type)), cl.create_buffer(_list_coordinates(kind))
    expected = (new_content if flags == CL.MEM_WRITE_ONLY else content).ravel()
    cl.launch(cl.build(source), "test", image, coordinates, texels, global_size=[len(content)], expected={2: expected})
    if flags != CL.MEM_READ_ONLY:
        cl.check_equal(image.read().ravel().view(dtype), new_content.ravel(), "the image")


def _require_kind(kind: _ImageKind, flags: int, cl: KernelFixture) -> None:
    types.require_image_type(cl, kind.type)
    if kind.type == types.IMAGE_3D and flags != CL.MEM_READ_ONLY:
        cl.require(extensions="cl_khr_3d_image_writes")


def _create_access(
    name: str,
    text: str,
    kind: _ImageKind = _2D,
    image_format: ImageFormat | None = None,
    dtype: Any = np.float32,
    version: Version = (1, 0),
    **variables: Any,
) -> CustomCase:
    access, flags = {_WRITE: ("WriteOnly", CL.MEM_WRITE_ONLY), _SWAP: ("ReadWrite", CL.MEM_READ_WRITE)}.get(
        text, ("ReadOnly", CL.MEM_READ_ONLY)
    )
    check = partial(_check_access, kind, flags, image_format or kind.format, dtype)
    variables = kind.get_variables(access=access, has_sampler_type=text == _EXTRACT, **variables)
    return CustomCase(name, [text], check, variables, version, partial(_require_kind, kind, flags))


def _iter_accesses(text: str) -> Iterator[CustomCase]:
    yield from (_create_access(kind.type.name, text, kind) for kind in _KINDS)
    for operand, channel, dtype in (("SignExtend", "SIGNED_INT8", np.int8), ("ZeroExtend", "UNSIGNED_INT8", np.uint8)):
        yield _create_access(
            operand, text, _2D, ImageFormat("RGBA", channel), dtype, (1, 4), operands=operand, texel="uint4"
        )
    yield _create_access("Nontemporal", text, version=(1, 6), operands="Nontemporal")


def _check_sampling(
    kind: _ImageKind, state: SamplerState, is_literal: bool, cl: KernelFixture, source: ProgramSource
) -> None:
    """The coordinates are exact in float, and never on the edge of a pixel."""
    image, _ = _create_filled_image(cl, kind, CL.MEM_READ_ONLY, _FLOAT_FORMAT)
    sizes, count = np.array(image.size), 64
    low, high = (0 * sizes + 1, 2 * sizes - 1) if state.addressing == "NONE" else (-3 * sizes, 5 * sizes)
    positions = (cl.rng.integers(low, high, (count, len(sizes))) + 0.5) / 2
    divisors = np.where(np.array(kind.type.fields) == "array_size", 1, sizes) if state.is_normalized else 1
    coordinates = (positions / divisors).astype(np.float32)
    padded = np.pad(coordinates, [(0, 0), (0, kind.coordinate_width - len(sizes))])
    texels, samplers = cl.output(np.float32, 4 * count), [] if is_literal else [create_sampler(cl, state)]
    cl.launch(cl.build(source), "test", image, cl.create_buffer(padded), texels, *samplers, global_size=[count])
    intervals = compute_sample_intervals(image, state, "f", coordinates, cl.info.embedded)
    actual = texels.read().reshape(count, 4)
    is_legal = (actual >= intervals.low) & (actual <= intervals.high)
    cl.check_equal(actual, np.where(is_legal, actual, (intervals.low + intervals.high) / 2), "the sampled colors")


def _create_sampling(name: str, kind: _ImageKind, state: SamplerState, is_literal: bool) -> CustomCase:
    literal = f"{_ADDRESSING[state.addressing]} {int(state.is_normalized)} {state.filtering.capitalize()}"
    variables = kind.get_variables(
        literal=literal * is_literal, is_float=True, has_sampler_type=True, has_sampler_argument=not is_literal
    )

    def require_sampling(cl: KernelFixture) -> None:
        _require_kind(kind, CL.MEM_READ_ONLY, cl)
        if cl.info.embedded and state.is_linear:
            cl.skip("the embedded profile does not filter float images")

    return CustomCase(
        name, [_SAMPLE], partial(_check_sampling, kind, state, is_literal), variables, require=require_sampling
    )


def _iter_samplings() -> Iterator[CustomCase]:
    for kind in _KINDS:
        if not (kind.type.is_from_buffer or kind.type.is_depth):
            yield _create_sampling(kind.type.name, kind, SamplerState(True, "REPEAT", "NEAREST"), False)
    for state in SAMPLER_STATES:
        name = f"literal {'normalized ' * state.is_normalized}{state.addressing} {state.filtering}"
        yield _create_sampling(name, _2D, state, True)
    yield _create_access("OpImage", _EXTRACT)


def _check_queries(kind: _ImageKind, cl: KernelFixture, source: ProgramSource) -> None:
    """SPIR-V numbers the channel orders and types from 0, in OpenCL's order (SPIR-V Environment 2.6 and 2.7)."""
    image, _ = _create_filled_image(cl, kind, CL.MEM_READ_ONLY, kind.format)
    order, channel_type = kind.format.codes
    expected = [order - CL.R, channel_type - CL.SNORM_INT8, *image.size]
    cl.launch(
        cl.build(source), "test", image, cl.output(np.uint32, len(expected)), global_size=[1], expected={1: expected}
    )


_QUERIES = [
    CustomCase(
        f"{opcode} {kind.type.name}",
        [_QUERY],
        partial(_check_queries, kind),
        {"kind": kind, "opcode": opcode},
        require=partial(_require_kind, kind, CL.MEM_READ_ONLY),
    )
    for kind in _KINDS
    for opcode in ("OpImageQuerySize", "OpImageQuerySizeLod")
    if opcode == "OpImageQuerySize" or not kind.type.is_from_buffer
]

#: Each sub-group of one work-group reads a block, adds each work-item's index to it, and writes it.
_BLOCK_COPY = """
    {% if is_image %}
    OpCapability ImageBasic
    %source_type = OpTypeImage %void 2D 0 0 0 0 Unknown ReadOnly
    %target_type = OpTypeImage %void 2D 0 0 0 0 Unknown WriteOnly
    {% endif %}
    OpEntryPoint Kernel %kernel "test"
    %kernel = OpFunction %void None %signature
    %source = OpFunctionParameter %{{ "source_type" if is_image else "global_uint" }}
    %target = OpFunctionParameter %{{ "target_type" if is_image else "global_uint" }}
    %out = OpFunctionParameter %global_uint
    %entry = OpLabel
    %group = OpLoad %uint %SubgroupId
    %lane = OpLoad %uint %SubgroupLocalInvocationId
    %count = OpLoad %uint %SubgroupMaxSize
    %first = OpIMul %uint %group %count
    %index = OpIAdd %uint %first %lane
    {% if is_image %}
    %byte = OpIMul %uint %first %uint_4
    %coordinate = OpCompositeConstruct %uint2 %byte %uint_0
    %value = OpSubgroupImageBlockReadINTEL %uint %source %coordinate
    %sum = OpIAdd %uint %value %index
    OpSubgroupImageBlockWriteINTEL %target %coordinate %sum
    {% else %}
    %from = OpInBoundsPtrAccessChain %global_uint %source %first
    %to = OpInBoundsPtrAccessChain %global_uint %target %first
    %value = OpSubgroupBlockReadINTEL %uint %from
    %sum = OpIAdd %uint %value %index
    OpSubgroupBlockWriteINTEL %to %sum
    {% endif %}
    %element = OpInBoundsPtrAccessChain %global_uint %out %index
    OpStore %element %value
    OpReturn
    OpFunctionEnd
"""


def _check_block_copy(is_image: bool, cl: KernelFixture, source: ProgramSource) -> None:
    program, count = cl.build(source), 64
    if cl.group_size(program, "test", count) < count:
        cl.skip(f"needs a work-group of {count} work-items")
    values, initial = generate_values(cl.rng, np.uint32, (2, count))
    objects: list[Any] = [cl.guarded(values), cl.guarded(initial)]
    if is_image:
        layout = PixelLayout(types.IMAGE_2D, (count, 1, 1), image_format=ImageFormat("RGBA", "UNSIGNED_INT8"))
        objects = [create_image(cl, layout, each.view(np.uint8), CL.MEM_READ_WRITE) for each in (values, initial)]
    out = cl.output(np.uint32, count)
    cl.launch(program, "test", *objects, out, global_size=[count], local_size=[count], expected={2: values})
    cl.check_equal(objects[1].read().ravel().view(np.uint32), values + np.arange(count, dtype=np.uint32), "the target")


_BLOCKS = [
    CustomCase(
        name, [_BLOCK_COPY], partial(_check_block_copy, is_image), {"is_image": is_image}, require=require_sub_groups
    )
    for name, is_image in (("buffer", False), ("image", True))
]

ROWS = [
    CaseGroup("OpImageRead", SECTION, list(_iter_accesses(_READ))),
    CaseGroup("OpImageWrite", SECTION, [*_iter_accesses(_WRITE), _create_access("ReadWrite", _SWAP)]),
    CaseGroup("OpImageSampleExplicitLod", SECTION, list(_iter_samplings())),
    CaseGroup("queries", SECTION, _QUERIES),
    CaseGroup("intel_blocks", "SPV_INTEL_subgroups", _BLOCKS),
]
