"""The macros and pragmas of the extensions to OpenCL C (OpenCL C 6.2.2, 6.12.1)."""

from piglit_cl import python_test

from ._probes import Probe, get_newest_language, run_probes

#: Extensions that apply to every OpenCL C version, each with a statement that requires it.
ANY_LANGUAGE_EXTENSIONS = {
    "cl_khr_fp64": "*(global double *)p *= 3;",
    "cl_khr_fp16": "*(global half *)p *= (half)3;",
    "cl_khr_byte_addressable_store": "*(global char *)p = 1;",
    "cl_khr_global_int32_base_atomics": "atom_add(p, 2);",
    "cl_khr_global_int32_extended_atomics": "atom_xor(p, 2);",
    "cl_khr_local_int32_base_atomics": "*p = atom_add(shared, 2);",
    "cl_khr_local_int32_extended_atomics": "*p = atom_xor(shared, 2);",
    "cl_khr_int64_base_atomics": "atom_add((global long *)p, 2L);",
    "cl_khr_int64_extended_atomics": "atom_xor((global long *)p, 2L);",
    "cl_khr_3d_image_writes": "write_imagei(image, (int4)(0), (int4)(*p));",
}
#: Extensions that are tested only with the device's newest OpenCL C version.
NEWEST_LANGUAGE_EXTENSIONS = {
    "cl_khr_depth_images": "*p = get_image_width(image);",
    "cl_khr_extended_bit_ops": "*p = bit_reverse(*p);",
    "cl_khr_integer_dot_product": "*p = dot_4x8packed_ss_int((uint)p[0], (uint)p[1]);",
    "cl_khr_subgroups": "*p = sub_group_reduce_add(*p);",
    "cl_khr_subgroup_ballot": "*p = sub_group_ballot(*p).x;",
    "cl_khr_subgroup_clustered_reduce": "*p = sub_group_clustered_reduce_add(*p, 1u);",
    "cl_khr_subgroup_extended_types": "*p = sub_group_broadcast((int2)(*p), 0u).y;",
    "cl_khr_subgroup_non_uniform_arithmetic": "*p = sub_group_non_uniform_reduce_mul(*p);",
    "cl_khr_subgroup_non_uniform_vote": "*p = sub_group_elect();",
    "cl_khr_subgroup_rotate": "*p = sub_group_rotate(*p, 1);",
    "cl_khr_subgroup_shuffle": "*p = sub_group_shuffle(*p, 0u);",
    "cl_khr_subgroup_shuffle_relative": "*p = sub_group_shuffle_up(*p, 0u);",
} | dict.fromkeys(
    (
        "cl_ext_float_atomics",
        "cl_khr_async_work_group_copy_fence",
        "cl_khr_extended_async_copies",
        "cl_khr_gl_msaa_sharing",
        "cl_khr_kernel_clock",
        "cl_khr_mipmap_image",
        "cl_khr_mipmap_image_writes",
        "cl_khr_srgb_image_writes",
        "cl_khr_work_group_uniform_arithmetic",
    ),
    "",
)
IMAGE_PARAMETERS = {
    "cl_khr_3d_image_writes": ", write_only image3d_t image",
    "cl_khr_depth_images": ", image2d_depth_t image",
}


def is_core(cl, name):
    """Return whether extension `name` is core on the device, which may then define its macro without listing it."""
    if name == "cl_khr_subgroups":
        return "subgroups" in cl.info.features or cl.info.version >= (2, 1)
    if name in ("cl_khr_3d_image_writes", "cl_khr_depth_images"):
        return cl.info.version >= (2, 0) and "images" in cl.info.features
    return False


def check_macros(cl, names, language, prefix):
    probes = []
    for name in names:
        is_listed = name in cl.info.extensions
        if is_listed or not is_core(cl, name):
            probes.append(Probe(name, {f"#if defined({name})": is_listed}))
    run_probes(cl, probes, language, prefix)


def make_pragma_probe(name, statement):
    kernel = (
        f"kernel void use_{name}(global int *p, local int *shared{IMAGE_PARAMETERS.get(name, '')}) {{ {statement} }}"
    )
    declarations = f"#pragma OPENCL EXTENSION {name} : enable\n{kernel}\n#pragma OPENCL EXTENSION {name} : disable"
    return Probe(
        name,
        declarations=declarations,
        requirements={"extensions": name, "features": "images" if name in IMAGE_PARAMETERS else ()},
    )


@python_test("Extension macros")
def check_extension_macros(cl):
    """A macro is defined if and only if the device has the extension."""
    check_macros(cl, ANY_LANGUAGE_EXTENSIONS, None, "default language: ")
    check_macros(cl, ANY_LANGUAGE_EXTENSIONS | NEWEST_LANGUAGE_EXTENSIONS, get_newest_language(cl), "newest language: ")


@python_test("Extension pragmas")
def check_extension_pragmas(cl):
    """After its pragma, a program can use an extension."""
    any_language_probes = [make_pragma_probe(*row) for row in ANY_LANGUAGE_EXTENSIONS.items()]
    run_probes(
        cl, [*any_language_probes, Probe("all : disable", declarations="#pragma OPENCL EXTENSION all : disable")]
    )
    newest_language_probes = [
        make_pragma_probe(name, statement)
        for name, statement in NEWEST_LANGUAGE_EXTENSIONS.items()
        if name in cl.info.extensions
    ]
    run_probes(cl, newest_language_probes, get_newest_language(cl))
