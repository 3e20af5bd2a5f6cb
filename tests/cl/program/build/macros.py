"""The predefined macros that describe the device and the OpenCL C version."""

import re

from piglit_cl import python_test
from piglit_cl.core.device import format_version
from piglit_cl.spec.requirements import FEATURE_PREFIX, FEATURES

from ._probes import Probe, make_macro_probe, run_probes

VERSIONS = ((1, 0), (1, 1), (1, 2), (2, 0), (3, 0), (3, 1))
#: `compiler` and `fp16` are the suite's own names, and have no macro.
FEATURE_MACROS = {FEATURE_PREFIX + name for name in FEATURES - {"compiler", "fp16"}}
FEATURE_DEPENDENCIES = (
    ("3d_image_writes", "images"),
    ("read_write_images", "images"),
    ("pipes", "generic_address_space"),
    ("device_enqueue", "generic_address_space"),
    ("device_enqueue", "program_scope_global_variables"),
)


def encode_version(version):
    return version[0] * 100 + version[1] * 10


def extract_version(text):
    return tuple(map(int, re.search(r"(\d+)\.(\d+)", text).groups()))


def iter_predefined_probes(cl, language):
    device_version = extract_version(cl.limits.version)
    if device_version > (2, 0):
        yield Probe("__OPENCL_VERSION__", {"#if __OPENCL_VERSION__ > 200": 1})
    else:
        yield make_macro_probe("__OPENCL_VERSION__", encode_version(device_version))
    yield make_macro_probe("__ENDIAN_LITTLE__", 1 if cl.limits.endian_little else None)
    yield make_macro_probe("__IMAGE_SUPPORT__", 1 if cl.limits.image_support else None)
    if language >= (1, 1):
        known = [version for version in VERSIONS if version <= language]
        yield Probe("CL_VERSION_x_y", {f"#if CL_VERSION_{x}_{y} == {encode_version((x, y))}": 1 for x, y in known})
    if language >= (1, 2):
        yield make_macro_probe("__OPENCL_C_VERSION__", encode_version(language))
        yield Probe("__func__", {"sizeof(__func__)": 6, "__func__[in[3]]": ord("b")})
    if language >= (2, 0):
        body = "global const int *null_pointer = in[1] ? NULL : in;"
        yield Probe("NULL", {"#if defined(NULL)": 1, "null_pointer == 0": 1, "in == NULL": 0}, body=body)
    if language >= (3, 0):
        yield Probe("rgba components", {"colour.b": 3, "colour.ar.x": 5}, body="int4 colour = vload4(0, in + 1);")
        declarations = "#define SECOND(first, ...) max(__VA_ARGS__)"
        yield Probe("variadic macros", {"SECOND(in[7], in[2], in[4])": 5}, declarations=declarations)


def iter_feature_probes(cl):
    listed = {name for name, _ in cl.limits.opencl_c_features}
    for name in sorted(FEATURE_MACROS):
        yield make_macro_probe(name, 1 if name in listed else None)
    if others := sorted(listed - FEATURE_MACROS):
        yield Probe("other listed features", {f"#if defined({name})": 1 for name in others})
    yield Probe(
        "features bring those that they depend on",
        {f"#if defined({FEATURE_PREFIX}{a}) && !defined({FEATURE_PREFIX}{b})": 0 for a, b in FEATURE_DEPENDENCIES},
    )
    has_core_int64 = not cl.info.embedded or cl.limits.address_bits == 64
    yield Probe(
        "features agree with the older queries",
        {
            "#if defined(__opencl_c_images)": bool(cl.limits.image_support),
            "#if defined(__opencl_c_fp64)": bool(cl.limits.double_fp_config),
            "#if defined(__opencl_c_int64)": has_core_int64 or "cles_khr_int64" in cl.info.extensions,
        },
    )


@python_test("Predefined macros")
def check_predefined_macros(cl):
    """OpenCL C 6.12. Without -cl-std the language is the device's highest 1.x (API specification 5.8.6.5)."""
    device_language = extract_version(cl.limits.opencl_c_version) if cl.info.version >= (1, 1) else (1, 0)
    run_probes(cl, list(iter_predefined_probes(cl, min(device_language, (1, 2)))))


def create_language_test(language):
    @python_test(f"-cl-std=CL{format_version(language)}")
    def check_language_macros(cl):
        """The predefined macros (OpenCL C 6.12) and the feature macros (6.2.1) of a version that the device lists."""
        if language not in cl.info.languages:
            cl.skip(f"needs OpenCL C {format_version(language)}")
        run_probes(
            cl,
            [*iter_predefined_probes(cl, language), *(iter_feature_probes(cl) if language >= (3, 0) else ())],
            language,
        )

    return check_language_macros


# -cl-std has no value for 1.0.
c_1_1, c_1_2, c_2_0, c_3_0, c_3_1 = map(create_language_test, VERSIONS[1:])
