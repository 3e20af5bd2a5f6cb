"""Calls of clGetImageRequirementsInfoEXT."""

from piglit_cl.api import CL

ENTRY_POINT = "clGetImageRequirementsInfoEXT"


def make_query_arguments(layout, flags=CL.MEM_READ_ONLY, **fields):
    """`fields` override those of cl_image_desc."""
    return {"flags": flags, **layout.make_creation_arguments("clCreateImage", **fields)}


def query_requirement(cl, name, arguments):
    return cl.get(cl.context, f"CL_IMAGE_REQUIREMENTS_{name}_EXT", **arguments)


def query_alignment(cl, name, arguments):
    alignment = query_requirement(cl, f"{name}_ALIGNMENT", arguments)
    cl.check(alignment.bit_count() == 1, f"the {name} alignment is {alignment}, which is not a power of two")
    return alignment
