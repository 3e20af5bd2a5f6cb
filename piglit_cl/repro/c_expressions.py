"""Renders expressions as C, and names their variables."""

import math
import re
from collections import Counter
from collections.abc import Iterable

from piglit_cl.numeric.types import SCALARS
from piglit_cl.opencl.c_types import get_dtype, is_pointer
from piglit_cl.opencl.call_format import format_number
from piglit_cl.repro.expressions import Address, Compound, Derived, Expression, Load, Operation, Variable
from piglit_cl.spec import get_error_name, get_structs, get_underlying_type

#: Variables are named after parameters and queries, unless that reads badly or is a name of C or of the template.
_NAMES = {
    "host_ptr": "data",
    "ptr": "host_memory",
    "param_value": "value",
    "param_value_size_ret": "value_size",
    "error": "error_value",
    "platforms": "platform_list",
    "devices": "device_list",
    "default": "default_value",
}
_VENDOR_SUFFIX = re.compile(r"_(khr|ext|intel|nv|arm|amd|qcom|img|pocl)\b")
_ESCAPES = {ord("\n"): "\\n", ord("\t"): "\\t", ord('"'): '\\"', ord("\\"): "\\\\"}
_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
_ARITHMETIC = ("+", "-", "*", "/", "%")
_MAX_DECIMAL = 1 << 24


def format_type(c_type: str) -> str:
    """The types of extensions become their underlying types, since the installed headers may lack them."""
    base = c_type.rstrip("*")
    if _VENDOR_SUFFIX.search(base):
        base = "void" if base in get_structs() else get_underlying_type(base)
    text = base + c_type[len(c_type.rstrip("*")) :] if c_type != "callback" else "void*"
    return re.sub(r"(?<=\w)\*", " *", text)


def declare_name(c_type: str, name: str) -> str:
    text = format_type(c_type)
    return text + name if text.endswith("*") else f"{text} {name}"


def format_string(data: bytes) -> str:
    """Any bytes as a C string literal. A second question mark is escaped, since "??" can start a trigraph."""
    characters = (_ESCAPES.get(byte) or (chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}") for byte in data)
    return '"' + re.sub(r"(?<=\?)\?", r"\\?", "".join(characters)) + '"'


def format_integer(value: int) -> str:
    if value == -(1 << 63):
        return "CL_LONG_MIN"
    if value >> 64 > 0:  # An operand such as 2^64, from which the test subtracts.
        return f"(cl_ulong){value % (1 << 64)}"
    return str(value) if value < _MAX_DECIMAL else hex(value)


def format_real(value: float) -> str:
    if math.isnan(value) or math.isinf(value):
        return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"
    return repr(value)


def negate_condition(condition: Expression) -> Expression:
    if isinstance(condition, Operation) and condition.operator in _OPPOSITES:
        return Operation(_OPPOSITES[condition.operator], condition.operands)
    if isinstance(condition, Operation) and condition.operator == "!":
        return condition.operands[0]
    return Operation("!", (condition,))


class ExpressionFormatter:
    def __init__(self, variables: Iterable[Variable]) -> None:
        """`variables` are in the order of their first use."""
        #: The texts that are too long for a call, by the name of their constant.
        self.texts: dict[bytes, str] = {}
        self.names: dict[Variable, str] = {}
        counts: Counter[str] = Counter(("platform", "device", "context", "queue"))
        for variable in variables:
            name = "callback" if variable.c_type == "callback" else _NAMES.get(variable.name, variable.name)
            counts[name] += variable.index >= 0
            self.names[variable] = name if counts[name] == 1 or variable.index < 0 else f"{name}_{counts[name]}"
        if self.names and not any(variable.name == "queue" and variable.index < 0 for variable in self.names):
            self.names |= {variable: "queue" for variable, name in self.names.items() if name == "queue_2"}

    def format_expression(self, value: Expression, c_type: str = "") -> str:
        """`c_type` is the type that the context expects. It selects the names of constants."""
        match value:
            case int():
                return self._format_number(value, c_type)
            case float():
                return format_real(value)
            case bytes():
                return self._format_text(value)
            case Variable():
                return f"(void *){self.names[value]}" if value.c_type == "callback" else self.names[value]
            case Derived():
                return self.format_expression(value.expression, c_type)
            case Address():
                return self._format_address(value, c_type)
            case Load():
                return self._format_load(value)
            case Compound():
                return self._format_compound(value)
        assert isinstance(value, Operation)
        return self._format_operation(value, c_type)

    def _format_number(self, value: int, c_type: str) -> str:
        if c_type == "error code":
            name = get_error_name(value)
            return name if name.startswith("CL_") else str(value)
        if c_type and is_pointer(c_type):
            return f"({format_type(c_type)}){value:#x}" if value else "NULL"
        if c_type == "size_t" and 0 < (distance := (1 << 64) - value) <= _MAX_DECIMAL:
            return "SIZE_MAX" if distance == 1 else f"SIZE_MAX - {distance - 1}"
        is_named = c_type.startswith("cl_") and c_type.removeprefix("cl_") not in SCALARS
        return format_number(c_type, value) if is_named and value >= 0 else format_integer(value)

    def _format_text(self, text: bytes) -> str:
        if len(text) <= 48 and b"kernel" not in text:
            return format_string(text)
        stem = "source" if b"(" in text or b"#" in text else "text"
        count = sum(name.startswith(stem) for name in self.texts.values())
        return self.texts.setdefault(text, f"{stem}_{count + 1}" if count else stem)

    def _format_address(self, address: Address, c_type: str) -> str:
        base, offset, name = address.base, address.offset, self.names[address.base]
        is_same_type = c_type in ("", "void*", f"{base.c_type}*") or not base.length
        cast = "" if is_same_type else "(void *)"
        if offset == 0:
            return cast + (f"&{name}" if base.length == 1 else name)
        item_size = get_dtype(base.c_type).itemsize
        if base.length and isinstance(offset, int) and offset % item_size == 0:
            return f"{cast}&{name}[{offset // item_size}]"
        text = f"(char *){'&' * (base.length == 1)}{name} + {self.format_expression(offset)}"
        return text if c_type in ("", "void*") else f"(void *)({text})"

    def _format_load(self, load: Load) -> str:
        base, offset = load.address.base, load.address.offset
        dtype = get_dtype(load.c_type)
        if base.length and isinstance(offset, int) and offset % dtype.itemsize == 0:
            name, index = self.names[base], offset // dtype.itemsize
            if dtype == get_dtype(base.c_type) and (load.c_type == base.c_type or not is_pointer(load.c_type)):
                return name if base.length == 1 else f"{name}[{index}]"
            if base.length > 1:
                return f"(({declare_name(load.c_type, '*')}){name})[{index}]"
        return f"*({declare_name(load.c_type, '*')})({self.format_expression(load.address)})"

    def _format_compound(self, compound: Compound) -> str:
        c_type, items = compound.c_type, compound.items
        if compound.names:
            members = get_structs()[c_type]
            texts = [
                f".{name} = {self.format_expression(item, members[name])}"
                for name, item in zip(compound.names, items)
                if item != 0
            ]
            return f"&({c_type}){{{', '.join(texts) or '0'}}}"
        texts = [self.format_expression(item, c_type) for item in items]
        if "propert" in c_type:
            texts = [
                self._format_property(c_type, texts[index - 1] if index else "", item)
                for index, item in enumerate(items)
            ]
        elif not is_pointer(c_type):
            texts = [f"(uintptr_t){text}" if self.is_pointer(item) else text for item, text in zip(items, texts)]
        # One handle or one named string needs no temporary array.
        is_handle = isinstance(items[0], Load | Variable) and not getattr(items[0], "length", None) if items else False
        if len(items) == 1 and is_pointer(c_type) and c_type != "void*" and (is_handle or items[0] in self.texts):
            return f"&{texts[0]}"
        return f"({'const char *' if c_type == 'char*' else format_type(c_type)}[]){{{', '.join(texts) or '0'}}}"

    def _format_property(self, c_type: str, key: str, item: Expression) -> str:
        if self.is_pointer(item):
            return f"({format_type(c_type)}){self.format_expression(item)}"
        return self.format_expression(item, "cl_command_queue_properties" if key == "CL_QUEUE_PROPERTIES" else c_type)

    def get_type(self, value: Expression) -> str:
        """Return the type of a variable, or of a bit test of one, and otherwise ""."""
        if isinstance(value, Variable):
            return "error code" if value.name == "code" else "void*" if value.length else value.c_type
        if isinstance(value, Operation) and value.operator in ("&", "|") and len(value.operands) == 2:
            return self.get_type(value.operands[0]) or self.get_type(value.operands[1])
        return value.c_type if isinstance(value, Load) else "void*" if isinstance(value, Address) else ""

    def is_pointer(self, value: Expression) -> bool:
        c_type = self.get_type(value)
        return c_type not in ("", "error code") and is_pointer(c_type)

    def _format_operation(self, operation: Operation, c_type: str) -> str:
        operator, operands = operation.operator, operation.operands
        if operator.startswith("."):
            assert isinstance(operands[0], Variable)
            return f"{self.names[operands[0]]}_{operator[1:]}"
        if operator[0].isalpha():
            return f"{operator}({', '.join(map(self.format_expression, operands))})"
        if len(operands) == 1:
            return operator + self._format_operand(operands[0], "")
        operand_type = next(filter(None, map(self.get_type, operands)), "")
        is_pointer_pair = all(self.is_pointer(each) or each == 0 for each in operands) and operator in ("==", "!=")
        if operator in _ARITHMETIC or (any(map(self.is_pointer, operands)) and not is_pointer_pair):
            operand_type = ""
        texts = [self._format_operand(each, operand_type, operator) for each in operands]
        if not is_pointer_pair and operator not in ("&&", "||"):
            texts = [
                f"(intptr_t){_parenthesize(text)}" if self.is_pointer(each) else text
                for each, text in zip(operands, texts)
            ]
        if operator == "-" and not c_type and not any(map(self.is_pointer, operands)):
            texts[0] = f"(cl_long){texts[0]}"  # In Python a difference can be negative.
        text = f" {operator} ".join(texts)
        return f"(void *)({text})" if c_type and is_pointer(c_type) else text

    def _format_operand(self, value: Expression, c_type: str, operator: str = "") -> str:
        text = self.format_expression(value, c_type if isinstance(value, int) else "")
        if isinstance(value, Derived):
            value = value.expression
        if isinstance(value, Operation) and len(value.operands) > 1 and not value.operator[0].isalpha():
            is_plain = (value.operator in _OPPOSITES and operator in ("&&", "||")) or (
                value.operator in _ARITHMETIC and operator in _OPPOSITES
            )
            return text if is_plain or (value.operator, operator) in (("*", "+"), ("+", "+")) else f"({text})"
        return _parenthesize(text) if isinstance(value, int | Address) else text


def _parenthesize(text: str) -> str:
    return f"({text})" if re.search(r" [-+|] ", text) and not text.startswith("((") else text
