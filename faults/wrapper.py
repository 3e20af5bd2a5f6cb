"""Injects a bug into a builtin that has no row in the builtin table, by routing calls of one overload to a wrapper."""

import re
from dataclasses import dataclass
from pathlib import Path

import jinja2

from piglit_cl.core.device import Version

_TEMPLATE = jinja2.Template(
    Path(__file__).with_name("wrapper.cl.j2").read_text(),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
#: Memory object type, access qualifier, channel order and channel data type, without the CL_ prefix.
FormatKey = tuple[str, str, str, str]


@dataclass(frozen=True)
class Wrapper:
    """One faulty overload of a builtin, in OpenCL C."""

    return_type: str
    #: C types by parameter name.
    parameters: dict[str, str]
    #: Statements that run before the real call. They may change the parameters or return. `CALL` is the real call.
    body: str

    @property
    def argument_count(self) -> int:
        """The preprocessor counts an empty argument list as one argument."""
        return max(1, len(self.parameters))

    @property
    def argument_list(self) -> str:
        return ", ".join(f"a{index}" for index in range(len(self.parameters)))

    @property
    def type_conditions(self) -> str:
        """The tests that the first argument and an image coordinate have exactly the parameters' types."""
        conditions = ""
        for index, (name, c_type) in enumerate(self.parameters.items()):
            if name == "at" or (index == 0 and name != "flags"):
                associations = "".join(f"{each}: 1, " for each in sorted({c_type, c_type.removeprefix("volatile ")}))
                conditions += f" && _Generic(a{index}, {associations}default: 0)"
        return conditions

    def format_arguments(self, condition: str) -> str:
        """Return the macro's arguments, each replaced by a value of the parameter's type if `condition` is false."""
        arguments = []
        for index, c_type in enumerate(self.parameters.values()):
            placeholder = f"__builtin_astype((size_t)0, {c_type})" if "image" in c_type else f"({c_type})0"
            choice = f"__builtin_choose_expr({condition}, a{index}, {placeholder})"
            arguments.append(f"a{index}" if c_type == "sampler_t" else choice)
        return ", ".join(arguments)


@dataclass(frozen=True)
class KernelFault:
    """A bug in an atomic, barrier, image or collective function, and what the device needs in order to have it."""

    overload: str
    #: The name of the mutation, and optionally `=` and its argument.
    mutation: str
    wrappers: tuple[Wrapper, ...]
    features: str = ""
    extensions: str = ""
    #: The lowest OpenCL C version that declares the wrappers' types and calls.
    language: Version = (1, 0)
    image_format: FormatKey | None = None
    #: `for` or `if`: only calls in the body of such a statement are faulty.
    enclosing_statement: str = ""
    #: Further words by which subtests are ranked. They affect the order of the search, never its result.
    search_words: str = ""
    #: Whether the bug is a data race, which is observable only while work-groups run in parallel.
    is_race: bool = False


class WrapperRewriter:
    def __init__(self, function: str, fault: KernelFault, is_enabled: bool) -> None:
        """With is_enabled=False, the wrappers are compiled and called, but their bodies do not run."""
        self._call_pattern = re.compile(rf"\b{function}(?=\s*\()".encode())
        self._prelude = _TEMPLATE.render(function=function, fault=fault, is_enabled=is_enabled).encode()

    def __call__(self, source: bytes) -> bytes | None:
        """Return the rewritten source, or None if `source` does not call the function."""
        rewritten, call_count = self._call_pattern.subn(b"INJECTED", source)
        return self._prelude + b"\n" + rewritten if call_count else None
