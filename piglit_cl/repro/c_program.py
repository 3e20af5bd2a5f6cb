"""Renders steps as a C program."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, singledispatchmethod
from pathlib import Path
from typing import cast

import jinja2
import numpy as np

from piglit_cl.numeric.types import Array, get_bits
from piglit_cl.opencl import raw
from piglit_cl.opencl.c_types import get_dtype, is_pointer
from piglit_cl.repro import c_data, steps
from piglit_cl.repro.c_expressions import (
    ExpressionFormatter,
    declare_name,
    format_string,
    format_type,
    negate_condition,
)
from piglit_cl.repro.expressions import Compound, Expression, Operation, Variable, iter_nodes
from piglit_cl.repro.slicing import BUILDS
from piglit_cl.repro.symbols import get_c_type
from piglit_cl.spec import CL, EntryPoint, get_constants, get_queries, get_structs
from piglit_cl.spec.revisions import unpack_revision

_LINE_WIDTH = 116
#: A comparison of more values checks only those that were wrong.
_MAX_LISTED_VALUES = 64
_CALLBACK_TYPES = {"p": "void *", "i": "cl_int ", "u": "cl_uint ", "z": "size_t "}
_NEWEST_HEADERS = (3, 0)
_EXTENSION_ENUMERANTS = range(0x2000, 0x10000)
#: By OpenCL version, the entry points that the next version deprecates.
_DEPRECATED = {
    "1_0": r"clSetCommandQueueProperty",
    "1_1": r"clCreateImage[23]D|clEnqueue(Marker|Barrier|WaitForEvents)|clUnloadCompiler|clGetExtensionFunctionAddress",
    "1_2": r"clCreateCommandQueue|clCreateSampler|clEnqueueTask",
    "2_2": r"clSetProgramReleaseCallback",
}


@cache
def _load_template() -> jinja2.Template:
    text = Path(__file__).with_name("program.c.j2").read_text(encoding="utf-8")
    return jinja2.Template(text, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True)


def render_c_program(
    program_steps: Sequence[steps.Step], repeats_observations: bool = False, is_interrupted: bool = False
) -> str:
    """With `is_interrupted`, the failure is a crash or hang that can also occur after the last call has returned."""
    renderer = _Renderer(program_steps)
    for step in program_steps:
        renderer.render_step(step)
    if is_interrupted:
        renderer.render_final_wait()
    texts = [
        f"static const char *{name} =" + "".join(f"\n    {format_string(line)}" for line in text.splitlines(True)) + ";"
        for text, name in renderer.formatter.texts.items()
    ]
    declarations, body = "\n".join([*texts, *renderer.declarations]), "\n".join(renderer.lines)
    code = re.sub(r'"(?:\\.|[^"\\])*"', "", f"{declarations}\n{body}")
    names = set(re.findall(r"\b[A-Za-z_]\w+", code))
    return _load_template().render(
        names=names,
        declarations=declarations,
        body=body,
        repeats_observations=repeats_observations,
        deprecated=[version for version, pattern in _DEPRECATED.items() if re.search(rf"\b({pattern})\(", code)],
        constants={name: get_constants()[name] for name in sorted(names) if _may_be_undefined(name)},
    )


def _may_be_undefined(name: str) -> bool:
    """Whether `name` is a constant that the OpenCL 3.0 header cl.h lacks."""
    if name not in get_constants():
        return False
    query = get_queries().get(name)
    is_new = (query and query.since > _NEWEST_HEADERS) or get_constants()[name] < CL.MAX_SIZE_RESTRICTION_EXCEEDED
    is_new = is_new or get_constants()[name] in _EXTENSION_ENUMERANTS
    return bool(is_new or re.search(r"_(KHR|EXT|INTEL|NV|ARM|AMD|QCOM|IMG|POCL|APPLE|ALTERA)$|^CL_GL_", name))


def _wrap_statement(text: str) -> str:
    """Break a long line after commas outside string literals."""
    lines = [""]
    for part in re.findall(r'(?:"(?:\\.|[^"\\])*"|[^",]|,(?! ))+(?:, )?', text):
        if lines[-1].strip() and len(lines[-1]) + len(part) > _LINE_WIDTH:
            lines[-1:] = lines[-1].rstrip(), " " * 8
        lines[-1] += part
    return "\n".join(lines)


class _Renderer:
    def __init__(self, program_steps: Sequence[steps.Step]) -> None:
        self._steps = program_steps
        uses = [
            node for step in program_steps for node in iter_nodes(step.get_expressions()) if isinstance(node, Variable)
        ]
        results = [step.result_variable for step in program_steps if isinstance(step, steps.Call)]
        self._used = set(uses)
        self.formatter = ExpressionFormatter(
            sorted({*uses, *filter(None, results), *self._list_query_results()}, key=lambda each: each.index)
        )
        self._format = self.formatter.format_expression
        #: At file scope, and in `main`.
        self.declarations: list[str] = []
        self.lines: list[str] = []
        self._declared: set[object] = set()
        self._name_counts = Counter(self.formatter.names.values())

    def _list_query_results(self) -> Iterator[Variable]:
        for step in self._steps:
            if isinstance(step, steps.Query | steps.BinaryQuery):
                yield step.variable
                yield from [step.size_variable] if isinstance(step, steps.BinaryQuery) else ()

    def _add_line(self, text: str) -> None:
        self.lines += _wrap_statement(text).split("\n")

    def render_step(self, step: steps.Step) -> None:
        if isinstance(step, steps.Write) and step.is_initial:
            self._declare_array(step.address.base, step.data or b"")
        for variable in sorted(
            step.variables - self._declared - step.get_defined_variables(), key=lambda each: each.index
        ):
            if variable.c_type == "callback":
                self._declare_callback(variable)
            elif variable.length:
                self._declare_array(variable, b"")
        self._declared |= step.variables
        self._render(step)

    def _declare_callback(self, callback: Variable) -> None:
        name = self.formatter.names[callback]
        names = ["status" if letter == "i" else f"argument_{index}" for index, letter in enumerate(callback.name)]
        parameters = ", ".join(_CALLBACK_TYPES[letter] + each for letter, each in zip(callback.name, names))
        body = f"{name}_status = status; " * ("i" in callback.name) + f"{name}_call_count++;"
        self.declarations += [
            f"static _Atomic int {name}_call_count" + f", {name}_status" * ("i" in callback.name) + ";",
            f"static void CL_CALLBACK {name}({parameters}) {{ {body} }}",
        ]

    def _declare_array(self, array: Variable, data: bytes) -> None:
        """Arrays are static, since a command can use one after `main` has returned."""
        self._declared.add(array)
        name, dtype = self.formatter.names[array], get_dtype(array.c_type)
        values = np.frombuffer(data, dtype, len(data) // dtype.itemsize)
        if array.length == 1:
            value = self._format(0 if is_pointer(array.c_type) or not len(values) else values[0].item())
            self._add_line(f"{declare_name(array.c_type, name)} = {'NULL' if is_pointer(array.c_type) else value};")
            return
        declaration = f"static {declare_name(array.c_type, name)}[{array.length}]"
        if array.page_offset:
            size = array.page_offset + (array.length or 0) * dtype.itemsize
            self._add_line(f"static _Alignas(4096) char {name}_pages[{size}];")
            self._add_line(f"{declare_name(array.c_type, '*' + name)} = (void *)&{name}_pages[{array.page_offset}];")
        elif is_pointer(array.c_type) or not get_bits(values).any():
            self._add_line(f"{declaration};")
            return
        elif c_data.find_period(values) or not c_data.has_exact_literals(values):
            self._add_line(f"{declaration};")
        else:
            self._add_declaration(
                f"{declaration} = {c_data.format_initializer(c_data.format_values(c_data.trim_zeros(values)))};"
            )
            return
        self._render_copy(name, values)

    def _add_declaration(self, text: str) -> None:
        """Data of several lines goes before `main`."""
        (self.declarations if "\n" in text else self.lines).append(text)

    def _declare_constant(self, stem: str, values: Array) -> str:
        values = values if c_data.has_exact_literals(values) else get_bits(values)
        name, items = self._create_name(stem), c_data.format_values(values)
        self._add_declaration(f"static const {get_c_type(values.dtype)} {name}[] = {c_data.format_initializer(items)};")
        return name

    def _render_copy(self, target: str, values: Array) -> None:
        data = values.tobytes()
        if not data:
            return
        if data.count(data[0]) == len(data):
            self._add_line(f"memset({target}, {data[0]:#x}, {len(data)});")
        elif period := c_data.find_period(values):
            name = self._declare_constant("pattern", values[:period])
            self._add_line(f"fill_memory({target}, {len(data)}, {name}, sizeof {name});")
        else:
            name = self._declare_constant("content", values)
            self._add_line(f"memcpy({target}, {name}, sizeof {name});")

    @singledispatchmethod
    def _render(self, step: steps.Step) -> None:
        raise TypeError(f"no C statement for {type(step).__name__}")

    @_render.register
    def _render_write(self, write: steps.Write) -> None:
        target = self._format(write.address)
        if not write.is_initial:
            self._render_copy(target, np.frombuffer(write.data or b"", np.uint8))
        for offset, pointer in write.pointers.items():
            self._add_line(f"((void **){target})[{offset // 8}] = {self._format(pointer, 'void*')};")

    @_render.register
    def _render_call(self, call: steps.Call) -> None:
        entry, names = call.signature or raw.get_entry_point(call.entry_point), self.formatter.names
        if call.revision and entry.extension not in self._declared:
            # Signatures differ between the provisional revisions, whose major version is 0.
            self._declared.add(entry.extension)
            major, minor, patch = unpack_revision(call.revision)
            comparison = f">= CL_MAKE_VERSION({major}, 0, 0)" if major else f"== CL_MAKE_VERSION(0, {minor}, {patch})"
            self._add_line(f'REQUIRE(get_extension_revision(device, "{entry.extension}") {comparison});')
        self._declare_function(entry)
        arguments = [self._format_argument(call, name, c_type) for name, c_type in entry.parameters.items()]
        text = f"{entry.name}({', '.join(arguments)})"
        code, result = call.code_variable, call.result_variable
        has_code = entry.returns == "cl_int" or bool(call.arguments.get("errcode_ret"))
        must_succeed = (
            has_code
            and not call.is_tested
            and (call.code == 0 or (call.code is None and call.is_valid_use and not call.is_explicit))
        )
        if code in self._used and entry.returns != "cl_int":
            self._add_line(f"cl_int {names[code]} = {1 if has_code else 0};")
        if call.is_tested and call.is_valid_use and entry.name in BUILDS and code:
            self._add_line(f"cl_int {names[code]} = {text};")
            self._add_line(f"print_build_log({arguments[0]}, device);")
        elif code in self._used and entry.returns == "cl_int":
            self._add_line(f"cl_int {names[code]} = {text};")
        elif result:
            self._add_line(
                f"{declare_name(result.c_type, names[result])} = {text};" if result in self._used else f"{text};"
            )
            if must_succeed and code not in self._used:
                self._check_creation(entry)
        else:
            self._add_line(f"CHECK({text});" if must_succeed else f"{text};")

    def _check_creation(self, entry: EntryPoint) -> None:
        if entry.name.startswith("clCreateImage"):
            self._add_line("REQUIRE(error != CL_IMAGE_FORMAT_NOT_SUPPORTED);")
        self._add_line("CHECK(error);")

    def _format_argument(self, call: steps.Call, name: str, c_type: str) -> str:
        value = call.arguments[name]
        if name == "errcode_ret":
            return (
                "NULL"
                if not value
                else f"&{self.formatter.names[call.code_variable]}"
                if call.code_variable in self._used
                else "&error"
            )
        if name == "arg_size" and isinstance(pointer := call.arguments.get("arg_value"), Operation) and value == 8:
            return f"sizeof {self._format(pointer.operands[0])}"
        if name == "binaries" and isinstance(value, Compound):
            return f"(const unsigned char *[]){{{', '.join(self._format(item, 'void*') for item in value.items)}}}"
        if isinstance(value, Compound) and value.names and format_type(value.c_type) == "void":
            members = ", ".join(self._format(item) for item in value.items)
            types = "".join(f"{declare_name(each, name)}; " for name, each in get_structs()[value.c_type].items())
            return f"&(struct {{ {types}}}){{{members}}}"
        if isinstance(value, Compound) and value.names:
            variable_name = self._create_name(name.removeprefix("buffer_create_"))
            self._add_line(f"{value.c_type} {variable_name} = {self._format(value).partition(')')[2]};")
            return f"&{variable_name}"
        # The registry does not say which of these pointers are const.
        return "(void *)" * (c_type == "void**" and value != 0) + self._format(value, c_type)

    def _create_name(self, stem: str) -> str:
        self._name_counts[stem] += 1
        return stem if self._name_counts[stem] == 1 else f"{stem}_{self._name_counts[stem]}"

    def _declare_function(self, entry: EntryPoint) -> None:
        """Declare an entry point that cl.h may lack."""
        if entry.name in self._declared or not (entry.extension or entry.since > _NEWEST_HEADERS):
            return
        self._declared.add(entry.name)
        types = [
            "const void *" if c_type.endswith("*") else format_type(c_type) for c_type in entry.parameters.values()
        ]
        pointer = f"{declare_name(entry.returns, f'(*{entry.name})')}({', '.join(types)})"
        lookup = f'clGetExtensionFunctionAddressForPlatform(platform, "{entry.name}")'
        self._add_line(f"{pointer} = " + (lookup if entry.extension else f'dlsym(NULL, "{entry.name}")') + ";")
        self._add_line(f"REQUIRE({entry.name} != NULL);")

    @_render.register
    def _render_query(self, query: steps.Query) -> None:
        entry = raw.get_entry_point(get_queries()[query.name].entry_point)
        self._declare_function(entry)
        variable, names, size_pointer = query.variable, self.formatter.names, "NULL"
        name = names[variable]
        self._add_line(
            f"static {declare_name(variable.c_type, name)}[{variable.length}];"
            if variable.length
            else f"{declare_name(variable.c_type, name)} = 0;"
        )
        if query.size_variable in self._used:
            self._add_line(f"size_t {names[query.size_variable]} = 0;")
            size_pointer = f"&{names[query.size_variable]}"
        arguments = [*map(self._format, query.arguments, entry.parameters.values()), query.name]
        arguments += ["0", "NULL"] * ("input_value" in entry.parameters)
        pointer = name if variable.length else f"&{name}"
        self._add_line(f"CHECK({entry.name}({', '.join(arguments)}, sizeof {name}, {pointer}, {size_pointer}));")

    @_render.register
    def _render_binary_query(self, query: steps.BinaryQuery) -> None:
        binary, size = (self.formatter.names[each] for each in (query.variable, query.size_variable))
        self._add_line(f"size_t {size};")
        self._add_line(f"unsigned char *{binary} = get_binary({self._format(query.program)}, &{size});")

    @_render.register
    def _render_condition(self, step: steps.Condition) -> None:
        difference = negate_condition(step.expression) if step.is_true else step.expression
        self._add_line(f"PASS_IF({self._format(difference)});")

    @_render.register
    def _render_requirement(self, requirement: steps.Requirement) -> None:
        self._add_line(f"REQUIRE({self._format(requirement.condition)});")

    @_render.register
    def _render_assertion(self, assertion: steps.Assertion) -> None:
        value = assertion.value
        if isinstance(value, Variable) and value.c_type == "char":
            call = cast(Operation, cast(Operation, assertion.condition).operands[0])
            self._add_line(f"EXPECT_TEXT({', '.join(map(self._format, call.operands))});")
            return
        text = f"(uintptr_t){self._format(value)}" if self.formatter.is_pointer(value) else self._format(value)
        self._add_line(f"EXPECT({self._format(assertion.condition)}, {text});")

    @_render.register
    def _render_wrong_values(self, step: steps.WrongValues) -> None:
        whole = step.whole
        is_short = (
            whole
            and whole.count > 1
            and whole.expected.is_ignored is None
            and len(whole.expected.values) <= _MAX_LISTED_VALUES
        )
        if whole and is_short and whole.expected.values.dtype.kind != "f" and not whole.expected.tolerance.amount:
            self._render(whole)
        else:
            for assertion in step.assertions:
                self._render(assertion)

    @_render.register
    def _render_array_assertion(self, assertion: steps.ArrayAssertion) -> None:
        """The comparison is of bit patterns."""
        values = assertion.expected.values
        values = get_bits(values) if values.dtype.kind == "f" else values
        values = values[: c_data.find_period(values)]
        actual, c_type = self._format(assertion.address), get_c_type(values.dtype)
        if assertion.address.base.c_type != c_type or not actual.isidentifier():
            actual = f"((const {c_type} *)({actual}))"
        expected = c_data.format_values(values)[0]
        if len(values) > 1:
            expected = self._declare_constant("expected", values) + (
                "[i]" if len(values) == assertion.count else f"[i % {len(values)}]"
            )
        self._add_line(f"for (size_t i = 0; i < {assertion.count}; i++)")
        self._add_line(f"    EXPECT_ELEMENT(i, {actual}[i], {expected});")

    @_render.register
    def _render_sleep(self, step: steps.Sleep) -> None:
        line = "sleep(1);" if step.is_poll else f"usleep({round(step.seconds * 1e6)});"
        if not (step.is_poll and self.lines and self.lines[-1] == line):
            self._add_line(line)

    @_render.register
    def _render_capture(self, capture: steps.Capture) -> None:
        name = self.formatter.names[capture.variable]
        self._add_line("start_capture();" if capture.text is None else f"finish_capture({name}, sizeof {name});")

    @_render.register
    def _render_callback_wait(self, wait: steps.CallbackWait) -> None:
        if not wait.count:
            return
        call_count = self._format(Operation(".call_count", (wait.callback,)))
        self._add_line(f"for (int i = 0; i < 500 && {call_count} < {wait.count}; i++)")
        self._add_line("    usleep(10000);")

    def render_final_wait(self) -> None:
        """Let the enqueued commands run. clFinish could block for ever on a user event, even on a correct driver."""
        calls = [step for step in self._steps if isinstance(step, steps.Call)]
        released = [
            each for call in calls if call.entry_point == "clReleaseCommandQueue" for each in call.arguments.values()
        ]
        queues: dict[Expression, None] = {}
        for call in calls:
            queue = call.arguments.get("command_queue", 0)
            if call.entry_point.startswith("clEnqueue") and queue != 0 and queue not in released:
                queues[queue] = None
            elif call.entry_point == "clFinish":
                queues.pop(queue, None)
        has_user_event = any(call.entry_point == "clCreateUserEvent" for call in calls)
        for queue in () if has_user_event else queues:
            self._add_line(f"clFinish({self._format(queue)});")
        if queues and has_user_event:
            self._add_line("sleep(1);")
