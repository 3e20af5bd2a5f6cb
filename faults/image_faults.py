"""Bugs in image reads, writes and queries (OpenCL C 6.15.15), by image type, format and sampler mode."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from faults.wrapper import KernelFault, Wrapper
from piglit_cl import spec
from piglit_cl.spec import CL
from piglit_cl.spec.image_layout import PACKED, PLAIN, ImageFormat

#: The query for the size along each coordinate of each image type.
_AXES = {
    "image1d_t": ("width",),
    "image1d_buffer_t": ("width",),
    "image1d_array_t": ("width", "array_size"),
    "image2d_t": ("width", "height"),
    "image2d_depth_t": ("width", "height"),
    "image2d_array_t": ("width", "height", "array_size"),
    "image2d_array_depth_t": ("width", "height", "array_size"),
    "image3d_t": ("width", "height", "depth"),
}
ACCESS_FLAGS = {
    "read_only": CL.MEM_READ_ONLY,
    "write_only": CL.MEM_WRITE_ONLY,
    "read_write": CL.MEM_KERNEL_READ_AND_WRITE,
}
_ORDERS = ("R", "A", "RG", "RA", "RGB", "RGBA", "BGRA", "ARGB", "ABGR", "INTENSITY", "LUMINANCE", "sRGBA", "sBGRA")
FORMATS = [ImageFormat(order, data_type) for order in (*_ORDERS, "DEPTH") for data_type in (*PLAIN, *PACKED)]
_COLOUR_SCALARS = {"f": "float", "h": "half", "i": "int", "ui": "uint"}
_WRONG_ADDRESSING = {
    "CLAMP": "CLAMP_TO_EDGE",
    "CLAMP_TO_EDGE": "CLAMP",
    "REPEAT": "MIRRORED_REPEAT",
    "MIRRORED_REPEAT": "REPEAT",
}


def _get_memory_type(image_type: str) -> str:
    return "MEM_OBJECT_" + image_type.removesuffix("_t").removesuffix("_depth").upper()


MEMORY_TYPES = sorted(set(map(_get_memory_type, _AXES)))


def list_functions() -> list[str]:
    """Multi-sample and mipmapped images need extensions that no CPU driver has."""
    return [name for name in spec.get_builtins()["6.15.15"] if not name.startswith("get_image_num_")]


@dataclass(frozen=True)
class _ImageFunction:
    """A function on one image type with one access qualifier."""

    function: str
    image_type: str
    access: str

    @property
    def suffix(self) -> str:
        return self.function.partition("_image")[2]

    @property
    def is_depth(self) -> bool:
        return "depth" in self.image_type

    @property
    def is_write(self) -> bool:
        return self.function.startswith("write")

    @property
    def colour_type(self) -> str:
        return _COLOUR_SCALARS[self.suffix] + ("" if self.is_depth else "4")

    def list_forms(self) -> list[str]:
        """Return the overloads, each named by its sampler and its coordinate type."""
        has_sampler = self.access == "read_only" and self.image_type != "image1d_buffer_t"
        return ["int", *(["sampler,int", "sampler,float"] if has_sampler else [])]

    def get_parameters(self, form: str) -> dict[str, str]:
        coordinate_type = form.rpartition(",")[2] + ("", "2", "4")[len(_AXES[self.image_type]) - 1]
        parameters = {"image": f"{self.access} {self.image_type}", "sampler": "sampler_t", "at": coordinate_type}
        if "sampler" not in form:
            del parameters["sampler"]
        return parameters | ({"colour": self.colour_type} if self.is_write else {})

    def iter_formats(self) -> Iterator[ImageFormat]:
        """Yield the formats on which the function is defined."""
        for image_format in FORMATS:
            suffixes = {"SIGNED": ["i"], "UNSIGNED": ["ui"]}.get(image_format.type.partition("_")[0], ["f", "h"])
            is_defined = self.suffix in suffixes or self.function.startswith("get")
            # Writing sRGB images from a kernel is a separate extension.
            is_accessible = self.access == "read_only" or not image_format.order.startswith("s")
            if is_defined and is_accessible and (image_format.order == "DEPTH") == self.is_depth:
                yield image_format

    def create_fault(
        self, mutation: str, wrappers: list[Wrapper], form: str = "", image_format: ImageFormat | None = None
    ) -> KernelFault:
        features = ["images", "read_write_images" * (self.access == "read_write"), "fp16" * (self.suffix == "h")]
        features.append("3d_image_writes" * (self.image_type == "image3d_t" and self.access != "read_only"))
        format_key = None
        if image_format:
            format_key = _get_memory_type(self.image_type), self.access, image_format.order, image_format.type
        return KernelFault(
            ",".join(filter(None, (self.image_type, self.access, form))),
            mutation,
            tuple(wrappers),
            features=" ".join(features),
            extensions="cl_khr_depth_images" * self.is_depth,
            language=(2, 0) if self.access == "read_write" else (1, 2),
            image_format=format_key,
            search_words="queries" if self.function.startswith("get") else self.suffix,
        )

    def create_access_fault(
        self, mutation: str, body: str, form: str = "", image_format: ImageFormat | None = None
    ) -> KernelFault:
        """Return a fault in the read or write overload `form`, or in all overloads if `form` is empty."""
        forms = [form] if form else self.list_forms()
        return_type = "void" if self.is_write else self.colour_type
        wrappers = [Wrapper(return_type, self.get_parameters(each), body) for each in forms]
        return self.create_fault(mutation, wrappers, form, image_format)

    def wrap_colour_statement(self, statement: str) -> str:
        """Return a body that applies `statement` to the colour that is read or about to be written."""
        return statement if self.is_write else f"{self.colour_type} colour = CALL; {statement}; return colour"


def _format_condition(image_format: ImageFormat) -> str:
    """The CLK_ names of newer formats are missing from OpenCL C 1.2. Clang gives them the values of the CL_ names."""
    order, data_type = getattr(CL, image_format.order), getattr(CL, image_format.type)
    return f"get_image_channel_order(image) == {order} && get_image_channel_data_type(image) == {data_type}"


def _iter_format_mutations(image_function: _ImageFunction, image_format: ImageFormat) -> Iterator[tuple[str, str]]:
    channel = "colour" if image_function.is_depth else f"colour.s{image_format.components[-1]}"
    data_type, bit_count = image_format.type, 8 * image_format.dtype.itemsize
    is_normalized = "NORM" in data_type and data_type in PLAIN and not image_format.order.startswith("s")
    yield "channel_zeroed", f"{channel} = 0"
    if image_function.is_write and is_normalized and image_function.suffix == "f":
        # The error is up to 1, and 8.3.1.1 allows 0.6.
        scale = f"{2 ** (bit_count - data_type.startswith('S')) - 1}.0f"
        yield "rounds_toward_zero", f"colour = trunc(colour * {scale}) / {scale}"
    elif image_function.is_write and image_function.suffix in ("i", "ui") and bit_count < 32:
        narrow_type = "u" * (image_function.suffix == "ui") + {8: "char4", 16: "short4"}[bit_count]
        yield "not_saturated", f"colour = convert_{image_function.colour_type}(convert_{narrow_type}(colour))"
    elif not image_function.is_write and is_normalized and image_function.suffix == "f":
        # The error is at least 8 ULP, and 8.3.1.1 allows 1.5.
        yield "inexact", f"{channel} *= 1 - 0x1p-20f"
    elif not image_function.is_write and image_function.suffix == "i" and bit_count < 32:
        yield "not_sign_extended", f"colour &= {2**bit_count - 1}"
    if not image_function.is_write and image_format.order in ("R", "RG", "RGB", "LUMINANCE"):
        yield "default_alpha_0", "colour.w = 0"


def _format_sampler(is_normalized: bool, addressing: str, filtering: str) -> str:
    return f"(CLK_NORMALIZED_COORDS_{str(is_normalized).upper()} | CLK_ADDRESS_{addressing} | CLK_FILTER_{filtering})"


def _iter_sampler_faults(image_function: _ImageFunction, form: str) -> Iterator[KernelFault]:
    has_float_coordinates = form.endswith("float")
    filters = ["NEAREST", *["LINEAR"] * (has_float_coordinates and image_function.suffix in ("f", "h"))]
    for is_normalized, addressing, filtering in product((False, True), ("NONE", *_WRONG_ADDRESSING), filters):
        if (is_normalized and not has_float_coordinates) or ("REPEAT" in addressing and not is_normalized):
            continue
        bodies = {}
        for mutation, wrong_mode in (
            ("wrong_addressing", (_WRONG_ADDRESSING.get(addressing, addressing), filtering)),
            ("wrong_filter", (addressing, "NEAREST")),
        ):
            if wrong_mode != (addressing, filtering):
                declaration = f"const sampler_t wrong = {_format_sampler(is_normalized, *wrong_mode)}"
                bodies[mutation] = f"{declaration}; return {image_function.function}(image, wrong, at)"
        # 8.2 defines no precision for most modes, so the offset is the whole half texel of its formulas. With
        # CLK_ADDRESS_NONE it could leave the image.
        if has_float_coordinates and addressing != "NONE":
            coordinate = "at" if len(_AXES[image_function.image_type]) == 1 else "at.x"
            bodies["half_texel_offset"] = f"{coordinate} += 0.5f" + " / get_image_width(image)" * is_normalized
        condition = (
            f"(uint)injected_get_sampler_bits(sampler) == {_format_sampler(is_normalized, addressing, filtering)}"
        )
        mode = f"{'normalised' if is_normalized else 'unnormalised'},{addressing},{filtering}"
        for mutation, body in bodies.items():
            yield image_function.create_access_fault(f"{mutation}={mode}", f"if ({condition}) {{ {body}; }}", form)


def _iter_access_faults(image_function: _ImageFunction) -> Iterator[KernelFault]:
    axes = _AXES[image_function.image_type]
    for form in image_function.list_forms():
        if not image_function.is_depth:
            yield image_function.create_access_fault(
                "channels_swapped", image_function.wrap_colour_statement("colour = colour.zyxw"), form
            )
        for index, axis in enumerate(axes):
            coordinate = "at" if len(axes) == 1 else f"at.s{index}"
            if form.endswith("int"):  # The coordinate stays within the image.
                body = f"if ({coordinate} > 0 && {coordinate} == (int)get_image_{axis}(image) - 1) {coordinate} -= 1"
                yield image_function.create_access_fault(f"last_index_off_by_one={axis}", body, form)
            elif axis == "array_size":
                yield image_function.create_access_fault(
                    "layers_rounded_down", f"{coordinate} = floor({coordinate})", form
                )
        if "sampler" in form:
            yield from _iter_sampler_faults(image_function, form)
    for image_format in image_function.iter_formats():
        for mutation, statement in _iter_format_mutations(image_function, image_format):
            body = image_function.wrap_colour_statement(f"if ({_format_condition(image_format)}) {statement}")
            yield image_function.create_access_fault(
                f"{mutation}={image_format.order},{image_format.type}", body, "", image_format
            )


def _iter_query_faults(image_function: _ImageFunction) -> Iterator[KernelFault]:
    query, axes = image_function.function.removeprefix("get_image_"), _AXES[image_function.image_type]
    parameters = {"image": f"{image_function.access} {image_function.image_type}"}
    if query in axes:
        return_type = "size_t" if query == "array_size" else "int"
        yield image_function.create_fault("off_by_one", [Wrapper(return_type, parameters, "return CALL - 1")])
        yield image_function.create_fault("size_truncated", [Wrapper(return_type, parameters, "return (uchar)CALL")])
        for axis in (axis for axis in axes if axis != query):
            body = f"return get_image_{axis}(image)"
            yield image_function.create_fault(f"wrong_axis={axis}", [Wrapper(return_type, parameters, body)])
    elif query == "dim" and "height" in axes:
        return_type, swizzle = ("int4", "yxzw") if "depth" in axes else ("int2", "yx")
        yield image_function.create_fault("axes_swapped", [Wrapper(return_type, parameters, f"return CALL.{swizzle}")])
    elif query.startswith("channel"):
        for image_format in image_function.iter_formats():
            value = image_format.order if query == "channel_order" else image_format.type
            wrapper = Wrapper("int", parameters, f"if (CALL == {getattr(CL, value)}) return CALL ^ 1")
            yield image_function.create_fault(f"wrong_constant={value}", [wrapper], image_format=image_format)


def iter_faults(function: str) -> Iterator[KernelFault]:
    for image_type, access in product(_AXES, ACCESS_FLAGS):
        image_function = _ImageFunction(function, image_type, access)
        if function.startswith("get"):
            yield from _iter_query_faults(image_function)
        elif access != ("read_only" if image_function.is_write else "write_only") and (
            image_function.suffix == "f" or not image_function.is_depth
        ):
            yield from _iter_access_faults(image_function)
