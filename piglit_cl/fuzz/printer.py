"""Prints a program as OpenCL C."""

import math
from collections.abc import Iterable

from piglit_cl.fuzz import nodes
from piglit_cl.fuzz.nodes import Block, Expression, Program, Variable, get_numeric_type
from piglit_cl.fuzz.operations import get_row
from piglit_cl.fuzz.requirements import list_local_variables, list_used_types, uses_sub_groups
from piglit_cl.fuzz.types import ArrayType, Numeric, Pointer, Record, Type, compute_layout
from piglit_cl.numeric.types import FLOATS, HALF, Scalar
from piglit_cl.testing.ndrange import NDRange

KERNEL_NAME = "k"
_INDENT = "    "
_LITERAL_SUFFIXES = {"uint": "u", "long": "L", "ulong": "UL", "float": "f", "half": "f"}
_SUB_GROUP_PRAGMA = ("#ifdef cl_khr_subgroups", "#pragma OPENCL EXTENSION cl_khr_subgroups : enable", "#endif")
_SUB_GROUP_IDENTITIES = {
    "scan": "sub_group_scan_inclusive_add({0}) - sub_group_scan_exclusive_add({0})",
    "broadcast": "sub_group_broadcast({0}, 0)",
    "reduce_min": "sub_group_reduce_min({0})",
    "reduce_max": "sub_group_reduce_max({0})",
}


def format_program(program: Program) -> str:
    types, printer = list_used_types(program), _Printer(program.ndrange)
    floats = [scalar for scalar in FLOATS if any(isinstance(each, Numeric) and each.scalar == scalar for each in types)]
    lines = [scalar.pragma for scalar in floats if scalar.pragma] + ["#pragma OPENCL FP_CONTRACT OFF"] * bool(floats)
    lines += _SUB_GROUP_PRAGMA * uses_sub_groups(program)
    lines += [_format_record(each) for each in types if isinstance(each, Record)]
    lines += printer.format_block(program.constants)
    for function in program.functions:
        body = function.body + ((nodes.Jump("return", function.result),) if function.result else ())
        name = f"{function.specifiers} {function.result.type if function.result else 'void'} {function.name}".lstrip()
        lines += _format_function(name, function.parameters, printer.format_block(body))
    body_lines = [f"{_format_variable(each)};" for each in list_local_variables(program)]
    body_lines += printer.format_block(program.body)
    lines += _format_function(f"kernel void {KERNEL_NAME}", [each.variable for each in program.arguments], body_lines)
    return "\n".join(lines) + "\n"


def _indent_lines(lines: Iterable[str]) -> list[str]:
    return [_INDENT + line for line in lines]


def _format_function(name: str, parameters: Iterable[Variable], body_lines: list[str]) -> list[str]:
    return [f"{name}({', '.join(map(_format_variable, parameters)) or 'void'}) {{", *_indent_lines(body_lines), "}"]


def _format_alignment(alignment: int) -> str:
    return f" __attribute__((aligned({alignment})))" if alignment else ""


def _format_declarator(type: Type, name: str) -> str:
    if isinstance(type, ArrayType):
        return _format_declarator(type.element, f"{name}[{type.length}]")
    if not isinstance(type, Pointer):
        return f"{type} {name}"
    qualifiers = [type.space] * (type.space != "generic") + ["volatile"] * type.is_volatile
    qualifiers += ["const"] * (type.is_const and type.space != "constant")
    return " ".join([*qualifiers, f"{type.element} *{'restrict ' * type.is_restrict}{name}"])


def _format_variable(variable: Variable) -> str:
    qualifiers = f"{variable.space} " * (variable.space != "private") + "volatile " * variable.is_volatile
    return qualifiers + _format_declarator(variable.type, variable.name) + _format_alignment(variable.alignment)


def _format_record(record: Record) -> str:
    fields = " ".join(f"{_format_declarator(f.type, f.name)}{_format_alignment(f.alignment)};" for f in record.fields)
    attributes = " __attribute__((packed))" * record.is_packed + _format_alignment(record.alignment)
    return f"typedef {'union' if record.is_union else 'struct'}{attributes} {{ {fields} }} {record.name};"


def _format_number(value: float, scalar: Scalar, is_lane: bool) -> str:
    suffix = _LITERAL_SUFFIXES.get(scalar.name, "")
    if scalar.is_signed and scalar.size >= 4 and value == scalar.min:
        return f"({value + 1}{suffix} - 1)"
    has_cast = scalar == HALF or (scalar.size < 4 and not is_lane)
    return f"({scalar})" * has_cast + f"{float(value) if scalar.is_float else int(value)}{suffix}"


class _Printer:
    def __init__(self, ndrange: NDRange) -> None:
        self._ndrange = ndrange

    def format_block(self, block: Block) -> list[str]:
        return [line for statement in block for line in self._format_statement(statement)]

    def _format_body(self, head: str, body: Block) -> list[str]:
        """Omit the braces around a single line that is no declaration."""
        lines = self.format_block(body)
        if len(lines) == 1 and not isinstance(body[0], nodes.Declaration | nodes.If | nodes.Loop):
            return [head, *_indent_lines(lines)]
        return [f"{head} {{", *_indent_lines(lines), "}"] if lines else [f"{head} {{ }}"]

    def _format_statement(self, node: nodes.Statement) -> list[str]:
        match node:
            case nodes.If():
                lines = self._format_body(f"if ({self._format_expression(node.condition)})", node.body)
                if node.else_body:
                    lines += self._format_body(f"{lines.pop()} else" if lines[-1] == "}" else "else", node.else_body)
                return lines
            case nodes.Loop():
                return self._format_loop(node)
            case nodes.Switch():
                lines = [f"switch ({self._format_expression(node.selector)}) {{"]
                for case in node.cases:
                    head = "default:" if case.value is None else f"case {case.value}:"
                    if case.body and not any(isinstance(each, nodes.Declaration) for each in case.body):
                        lines += [head, *_indent_lines(self.format_block(case.body))]
                    else:
                        lines += self._format_body(head, case.body)
                return [*lines, "}"]
            case nodes.LabeledBlock():
                return [*self.format_block(node.body), f"{node.label}:;"]
            case nodes.Atomic(sub_group_form=form) if form:
                lane = "0" if form == "reduce" else "get_sub_group_size() - 1"
                call = f"sub_group_{form}_{node.operation}({self._format_expression(node.value)})"
                lines = [
                    f"{node.value.type} combined = {call};",
                    f"if (get_sub_group_local_id() == {lane})",
                    f"{_INDENT}atomic_{node.operation}(&{self._format_expression(node.target)}, combined);",
                ]
                return ["{", *_indent_lines(lines), "}"]
            case nodes.AlignmentCheck():
                update = f"{self._format_expression(node.target)} += address % {compute_layout(node.variable.type)[1]};"
                return [f"{{ volatile size_t address = (size_t)&{node.variable.name}; {update} }}"]
        return [self._format_simple_statement(node) + ";"]

    def _format_loop(self, node: nodes.Loop) -> list[str]:
        condition = self._format_expression(node.condition)
        if node.kind == "for":
            counter, step = (self._format_simple_statement(each) if each else "" for each in (node.counter, node.step))
            return self._format_body(f"for ({counter}; {condition}; {step})", node.body)
        if node.kind == "while":
            return self._format_body(f"while ({condition})", node.body)
        body = _indent_lines(self.format_block(node.body))
        if node.kind == "do":
            return ["do {", *body, f"}} while ({condition});"]
        return [f"{node.label}: {{", *body, f"}} if ({condition}) goto {node.label};"]

    def _format_simple_statement(self, node: nodes.Statement) -> str:
        match node:
            case nodes.Declaration():
                return f"{_format_variable(node.variable)} = {self._format_expression(node.value)}"
            case nodes.Assignment():
                symbol = get_row(node.key).expression.split()[1] if node.key else ""
                return f"{self._format_expression(node.target)} {symbol}= {self._format_expression(node.value)}"
            case nodes.Call():
                target = f"{node.target.name} = " if node.target else ""
                return f"{target}{node.function_name}({self._format_list(node.arguments)})"
            case nodes.Jump(destination="break" | "continue" | "return"):
                return node.destination + (f" {self._format_expression(node.value)}" if node.value else "")
            case nodes.Jump():
                return f"goto {node.destination}"
            case nodes.Barrier():
                flags = " | ".join(f"CLK_{fence.upper()}_MEM_FENCE" for fence in node.fences)
                return f"{'sub_group_' * node.is_sub_group}barrier({flags})"
        assert isinstance(node, nodes.Atomic)
        return (
            f"atomic_{node.operation}(&{self._format_expression(node.target)}, {self._format_expression(node.value)})"
        )

    def _format_list(self, expressions: Iterable[Expression]) -> str:
        return ", ".join(map(self._format_expression, expressions))

    def _format_operand(self, node: Expression) -> str:
        """Parenthesize an infix expression."""
        is_infix = isinstance(node, nodes.Operation) and node.key.startswith("operator/") and len(node.operands) > 1
        return (
            f"({self._format_expression(node)})"
            if is_infix or isinstance(node, nodes.SubGroupIdentity)
            else self._format_expression(node)
        )

    def _format_base(self, node: Expression) -> str:
        """Format the operand of a postfix operator."""
        is_postfix = isinstance(node, Variable | nodes.Member | nodes.Index | nodes.Swizzle)
        return self._format_expression(node) if is_postfix else f"({self._format_expression(node)})"

    def _format_expression(self, node: Expression) -> str:
        match node:
            case Variable():
                return node.name
            case nodes.Literal():
                type = get_numeric_type(node)
                numbers = ", ".join(_format_number(value, type.scalar, type.width > 1) for value in node.values)
                return f"({type})({numbers})" if type.width > 1 else numbers
            case nodes.Operation():
                row = get_row(node.key)
                is_operator = row.family == "operator" and "(" not in row.expression
                operands = [
                    self._format_operand(each) if is_operator else self._format_expression(each)
                    for each in node.operands
                ]
                return row.format_call(operands, node.type.cell_count)
            case nodes.WorkItemQuery():
                return self._format_query(node)
            case nodes.Cast():
                return f"({node.type}){self._format_operand(node.operand)}"
            case nodes.VectorLiteral():
                return f"({node.type})({self._format_list(node.parts)})"
            case nodes.Initializer():
                return f"{{{self._format_list(node.items)}}}"
            case nodes.Swizzle():
                return f"{self._format_base(node.base)}.{node.selector}"
            case nodes.Member(base=nodes.Dereference(base=pointer)):
                return f"{self._format_base(pointer)}->{node.name}"
            case nodes.Member():
                return f"{self._format_base(node.base)}.{node.name}"
            case nodes.Index():
                index = self._format_expression(node.index)
                if isinstance(node.index, nodes.WorkItemQuery):
                    index = index.removeprefix(f"({node.index.type})")
                return f"{self._format_base(node.base)}[{index}]"
            case nodes.Dereference():
                return f"*{self._format_operand(node.base)}"
            case nodes.AddressOf():
                return f"&{self._format_expression(node.target)}"
        assert isinstance(node, nodes.SubGroupIdentity)
        return _SUB_GROUP_IDENTITIES[node.form].format(self._format_expression(node.operand))

    def _format_query(self, node: nodes.WorkItemQuery) -> str:
        """The cast makes the result independent of the width of size_t."""
        ndrange = self._ndrange
        dimensions, enqueued_size = range(len(ndrange.global_size)), math.prod(ndrange.local_size)

        def format_linear_id(id_function: str, size_function: str) -> str:
            text = f"{id_function}({dimensions[-1]})"
            for dimension in reversed(dimensions[:-1]):
                text = f"({text} * {size_function}({dimension}) + {id_function}({dimension}))"
            return text

        local_index = format_linear_id("get_local_id", "get_local_size")
        if node.dimension is not None:
            text = f"{node.name}({node.dimension})"
        elif node.name == "enqueued_group_size":
            return _format_number(enqueued_size, get_numeric_type(node).scalar, is_lane=False)
        elif node.name == "local_index":
            text = local_index
        elif node.name == "group_size":
            text = " * ".join(f"get_local_size({dimension})" for dimension in dimensions)
            text = f"({text})" if len(dimensions) > 1 else text
        elif len(dimensions) == 1:
            text = "(get_global_id(0) - get_global_offset(0))" if ndrange.offset else "get_global_id(0)"
        else:
            text = f"({format_linear_id('get_group_id', 'get_num_groups')} * {enqueued_size} + {local_index})"
        return f"({node.type}){text}"
