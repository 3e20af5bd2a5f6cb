"""Formats a program and its expected output as a program test."""

from collections.abc import Sequence

from piglit_cl.fuzz.evaluator import get_argument_scalar
from piglit_cl.fuzz.launch import PreparedKernel
from piglit_cl.fuzz.nodes import Argument
from piglit_cl.fuzz.printer import KERNEL_NAME
from piglit_cl.fuzz.types import Pointer, compute_layout
from piglit_cl.testing.ndrange import pad_size


def format_program_test(kernel: PreparedKernel, comment: str = "") -> str:
    """`comment` is one line."""
    requirements, ndrange, outputs = kernel.requirements, kernel.ndrange, kernel.outputs
    config = {
        "kernel_name": KERNEL_NAME,
        # OpenCL C 1.0 is not tested.
        "clc_version_min": "".join(map(str, requirements.language)) * (requirements.language > (1, 1)),
        "require_device_features": " ".join(requirements.features),
    }
    launch = {
        "dimensions": str(len(ndrange.global_size)) * (len(ndrange.global_size) > 1),
        "global_size": _join_values(pad_size(ndrange.global_size, 0)),
        "local_size": _join_values(pad_size(ndrange.local_size, 0)),
        "global_offset": _join_values(pad_size(ndrange.offset, 0)) if ndrange.offset else "",
    }
    lines = [f"/*! # {comment}" if comment else "/*!"]
    for section, keys in (("config", config), ("test", launch)):
        lines += [f"[{section}]", *(f"{key}: {value}" for key, value in keys.items() if value)]
    for index, argument in enumerate(kernel.arguments):
        lines.append(f"arg_in: {index} {_format_argument(argument, argument.values)}")
        if index in outputs:
            lines.append(f"arg_out: {index} {_format_argument(argument, outputs[index].tolist())}")
    return "\n".join([*lines, "!*/", kernel.source])


def _join_values(values: Sequence[float]) -> str:
    return " ".join(map(str, values))


def _format_argument(argument: Argument, values: Sequence[float]) -> str:
    """A struct that is passed by value has the layout of a vector."""
    type = argument.variable.type
    if not isinstance(type, Pointer):
        return f"{get_argument_scalar(argument).get_vector_name(type.cell_count)} {_join_values(values)}"
    if not values:
        size = argument.length * compute_layout(type.element)[0]
        return f"buffer uchar[{size}] {'NULL' if type.space == 'local' else 'repeat 0'}"
    values = values[:1] if len(set(map(repr, values))) == 1 else values
    is_repeated = len(values) < argument.length * type.element.cell_count
    return f"buffer {type.element}[{argument.length}] {'repeat ' * is_repeated}{_join_values(values)}"
