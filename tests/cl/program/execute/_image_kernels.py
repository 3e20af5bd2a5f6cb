"""The image types and formats that kernels can use, and the programs of the kernel image tests."""

import sys
from collections import defaultdict

import numpy as np

from piglit_cl.api import CL
from piglit_cl.core.errors import Skip
from piglit_cl.testing.batching import run_batched, split_into_cases
from piglit_cl.testing.images import image_types as types
from piglit_cl.testing.images.conversion import COLOR_DTYPES, get_suffixes
from piglit_cl.testing.images.formats import MODELED_FORMATS, list_supported_formats

#: The same in every launch, so that a driver compiles each kernel for one work-group size.
GLOBAL_SIZE = 256
SUFFIXES = list(COLOR_DTYPES)
#: By access qualifier.
MEMORY_FLAGS = {"read_only": CL.MEM_READ_ONLY, "write_only": CL.MEM_WRITE_ONLY, "read_write": CL.MEM_READ_WRITE}
#: The default size for each image type of OpenCL C. Each has slightly more than GLOBAL_SIZE pixels.
SIZES = {
    types.IMAGE_1D: (277,),
    types.IMAGE_1D_BUFFER: (277,),
    types.IMAGE_1D_ARRAY: (55, 5),
    types.IMAGE_2D: (21, 13),
    types.IMAGE_2D_ARRAY: (9, 6, 5),
    types.IMAGE_3D: (9, 5, 6),
    types.IMAGE_2D_DEPTH: (21, 13),
    types.IMAGE_2D_ARRAY_DEPTH: (9, 6, 5),
}
IMAGE_TYPES = list(SIZES)


def _supports_access(cl, image_type, access):
    try:
        types.require_image_type(cl, image_type)
    except Skip:
        return False
    if image_type == types.IMAGE_3D and not types.get_max_length(cl, image_type, "depth"):
        return False
    if access == "read_only":
        return True
    if access == "read_write" and "read_write_images" not in cl.info.features:
        return False
    if image_type == types.IMAGE_3D:
        return "3d_image_writes" in cl.info.features
    if image_type.memory_type == CL.MEM_OBJECT_IMAGE2D_ARRAY and cl.info.embedded and cl.info.version < (2, 0):
        return "cles_khr_2d_image_array_writes" in cl.info.extensions
    return True


def list_kernel_formats(cl, image_type, access):
    """Return the formats that the device supports for `image_type` with the qualifier `access`."""
    if not _supports_access(cl, image_type, access):
        return []
    flags = CL.MEM_KERNEL_READ_AND_WRITE if access == "read_write" else MEMORY_FLAGS[access]
    supported = set(list_supported_formats(cl, image_type, flags))
    return [
        image_format
        for image_format in MODELED_FORMATS
        if image_format.codes in supported
        and (image_format.order == "DEPTH") == image_type.is_depth
        and (access == "read_only" or not image_format.is_srgb)
    ]


def list_supported_suffixes(cl, image_format):
    return [suffix for suffix in get_suffixes(image_format) if suffix != "h" or "fp16" in cl.info.features]


def create_vector_buffer(cl, rows):
    """Return a buffer that has each of `rows`, padded with zeros, as a vector of four."""
    padded = np.zeros((len(rows), 4), rows.dtype)
    padded[:, : rows.shape[1]] = rows
    return cl.buffer(padded)


def create_color_buffer(cl, colors):
    """Return a buffer that has the bits of each color as a uint4."""
    return cl.buffer(colors.view(f"u{colors.itemsize}").astype(np.uint32))


def read_colors(output, image_type, suffix):
    """Return the colors whose bits the code of `render_read` stored in `output`."""
    colors = output.read().view(COLOR_DTYPES[suffix])
    # A half is in the low bits of its uint. The result is a view, so that a reproducer can locate each component.
    colors = colors[sys.byteorder == "big" :: 2] if suffix == "h" else colors
    return colors.reshape(-1, 4)[:, : 1 if image_type.is_depth else 4]


def get_function_index(suffix):
    """Return the kernel argument `function` that selects `suffix`."""
    return np.int32(SUFFIXES.index(suffix))


def get_swizzle(image_type):
    """Return the swizzle that selects the type's coordinate from a vector of four."""
    return {1: ".x", 2: ".xy", 3: ""}[image_type.axis_count]


def _render_switch(statements):
    """One kernel serves every format: it runs the one of `statements`, by suffix, that `function` selects."""
    cases = "".join(f"    case {get_function_index(suffix)}: {code}; break;\n" for suffix, code in statements.items())
    return f"switch (function) {{\n{cases}    }}"


def render_read(target, image_type, suffixes, arguments):
    """Return code that stores the bits of a color in the uint4 `target`."""
    templates = dict.fromkeys(SUFFIXES, "(uint4)(as_uint({}))" if image_type.is_depth else "as_uint4({})")
    templates["h"] = "convert_uint4(as_ushort4({}))"
    return _render_switch(
        {suffix: f"{target} = " + templates[suffix].format(f"read_image{suffix}({arguments})") for suffix in suffixes}
    )


def render_write(source, image_type, suffixes, arguments):
    """Return code that writes the color whose bits are in the uint4 `source`."""
    colors = {
        "f": f"as_float({source}.x)" if image_type.is_depth else f"as_float4({source})",
        "h": f"as_half4(convert_ushort4({source}))",
        "i": f"as_int4({source})",
        "ui": source,
    }
    return _render_switch({suffix: f"write_image{suffix}({arguments}, {colors[suffix]})" for suffix in suffixes})


def collect_suffixes(cases):
    """Return the distinct suffixes of `cases`, in the order of SUFFIXES."""
    return sorted({case.suffix for case in cases}, key=SUFFIXES.index)


def build_image_program(cl, image_type, source, uses_half=False, language=None):
    """Build `source` once, with the pragmas and the OpenCL C version that `image_type` needs."""
    is_3d = image_type == types.IMAGE_3D
    is_used = {"cl_khr_fp16": uses_half, "cl_khr_depth_images": image_type.is_depth, "cl_khr_3d_image_writes": is_3d}
    extensions = [name for name in is_used if is_used[name] and name in cl.info.extensions]
    pragmas = "".join(f"#pragma OPENCL EXTENSION {name} : enable\n" for name in extensions)
    # Without their extensions, depth images and 3D writes are OpenCL C 2.0 features.
    has_core_depth = image_type.is_depth and "cl_khr_depth_images" not in extensions
    has_core_3d_writes = is_3d and "3d_image_writes" in cl.info.features and "cl_khr_3d_image_writes" not in extensions
    return cl.build_once(pragmas + source, language="2.0" if has_core_depth or has_core_3d_writes else language)


def _group_by(items, get_key):
    groups = defaultdict(list)
    for item in items:
        groups[get_key(item)].append(item)
    return list(groups.values())


def run_image_cases(cl, cases, build, check, require=lambda case: None):
    """Run `check(cl, case, program)` as the subtest `case.name` for each of `cases`.

    Cases with the same `program_key` share the program `build(cl, cases)`. If its build fails, each distinct
    `code_key` gets a program of its own, so that only the subtests that need the rejected code fail.
    """

    def run_group(group):
        def split_by_code(batch):
            parts = _group_by(batch, lambda index: group[index].code_key)
            return [tuple(part) for part in parts] if len(parts) > 1 else split_into_cases(batch)

        run_batched(
            cl,
            group,
            lambda batch_cases: build(cl, batch_cases),
            lambda case, program, _index: check(cl, case, program),
            get_name=lambda case: case.name,
            require=require,
            split=split_by_code,
        )

    for group in _group_by(cases, lambda case: case.program_key):
        run_group(group)
