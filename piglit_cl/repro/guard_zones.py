"""Replaces a guarded buffer, which is a sub-buffer between two guard zones, by a plain buffer."""

from dataclasses import replace
from typing import Any

from piglit_cl.opencl.c_types import get_dtype
from piglit_cl.repro.expressions import Address, Variable, replace_nodes
from piglit_cl.repro.steps import Call, Condition, GuardZones, Step, Write


def remove_guard_zones(steps: list[Step]) -> list[Step]:
    for zones in [step for step in steps if isinstance(step, GuardZones)]:
        steps = _remove_zones(steps, zones)
    return steps


def _remove_zones(steps: list[Step], zones: GuardZones) -> list[Step]:
    """Leave `steps` unchanged if they use the whole buffer for more than its creation and reading."""
    calls = [step for step in steps if isinstance(step, Call) and zones.whole in step.variables]
    names = {call.entry_point for call in calls}
    if not (zones.front_size and zones.size) or names - {"clCreateBuffer", "clCreateSubBuffer", "clEnqueueReadBuffer"}:
        return steps
    length = zones.size // get_dtype(zones.c_type).itemsize
    pointers = (call.arguments.get("host_ptr") or call.arguments.get("ptr") for call in calls)
    arrays = {
        pointer.base: replace(pointer.base, c_type=zones.c_type, length=length, page_offset=0)
        for pointer in pointers
        if isinstance(pointer, Address)
    }
    if any(isinstance(step, Condition) and step.variables & arrays.keys() for step in steps):
        return steps

    def replace_node(node: Any) -> Any:
        if isinstance(node, Address) and node.base in arrays and isinstance(node.offset, int):
            return Address(arrays[node.base], max(node.offset - zones.front_size, 0))
        return zones.whole if isinstance(node, Variable) and node == zones.inner else node

    result: list[Step] = []
    for step in steps:
        if isinstance(step, Call) and step in calls:
            if step.entry_point == "clCreateSubBuffer":
                continue
            step = replace(step, arguments=step.arguments | {"size": zones.size})
        elif isinstance(step, Write) and step.address.base in arrays and step.data:
            offsets = range(zones.front_size, zones.front_size + zones.size)
            inner_pointers = {key - offsets.start: value for key, value in step.pointers.items() if key in offsets}
            step = replace(step, data=step.data[offsets.start : offsets.stop], pointers=inner_pointers)
        result.append(replace_nodes(step, replace_node) if step.variables & {*arrays, zones.inner} else step)
    return result
