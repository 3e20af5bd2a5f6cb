"""Describes a device to the offline compiler, so that a kernel sees the macros that the driver's compiler defines."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from piglit_cl import spec
from piglit_cl.core.device import Version, format_version
from piglit_cl.core.errors import TestError
from piglit_cl.spec.requirements import FEATURE_PREFIX, FEATURES

#: The suite's own feature names, which have no macro.
FEATURES_WITHOUT_MACRO = frozenset({"compiler", "fp16"})
_FLOAT_ATOMIC_FEATURES = [
    f"ext_{width}_{space}_atomic_{operation}"
    for width in ("fp16", "fp32", "fp64")
    for space in ("global", "local")
    for operation in ("load_store", "add", "min_max")
]
#: The build options that affect the translation of OpenCL C. All options also go to clBuildProgram.
_FRONT_END_OPTION = re.compile(
    r"-[DI].+|-w|-Werror|-cl-std=.+|-cl-(single-precision-constant|fp32-correctly-rounded-divide-sqrt|mad-enable"
    r"|no-signed-zeros|unsafe-math-optimizations|finite-math-only|fast-relaxed-math|uniform-work-group-size"
    r"|kernel-arg-info)",
    re.DOTALL,
)
#: In clang's header NAN is not a constant expression, which OpenCL C 6.15.2.1 requires.
_CONSTANT_NAN = '#ifdef __clang__\n#undef NAN\n#define NAN __builtin_nanf("")\n#endif'
_OPTION_OF_3_1, _OPTION_OF_3_0 = "-cl-std=CL3.1", "-cl-std=CL3.0"


@dataclass(frozen=True)
class IlTarget:
    address_bits: int = 64
    #: The highest that the device accepts.
    spirv_version: Version = (1, 0)
    spirv_extensions: tuple[str, ...] = ()
    opencl_version: Version = (1, 2)
    extensions: tuple[str, ...] = ()
    #: Without FEATURE_PREFIX.
    features: tuple[str, ...] = ("int64",)
    is_embedded: bool = False

    @property
    def macro_names(self) -> list[str]:
        """The extension and feature macros of OpenCL C 3.0."""
        return [*self.extensions, *(FEATURE_PREFIX + name for name in self.features)]

    def get_environment(self) -> dict[str, str]:
        """Return the variables from which --il-compiler can read the target."""
        return {
            "PIGLIT_CL_IL_ADDRESS_BITS": str(self.address_bits),
            "PIGLIT_CL_IL_VERSION": format_version(self.spirv_version),
            "PIGLIT_CL_IL_EXTENSIONS": " ".join(self.spirv_extensions),
            "PIGLIT_CL_IL_FEATURES": " ".join(self.macro_names),
        }

    def render_prologue(self, options: list[str]) -> bytes:
        """Return directives that replace the compiler's idea of the device. Line numbers restart after them."""
        known_features = sorted({*FEATURES, *_FLOAT_ATOMIC_FEATURES, *self.features} - FEATURES_WITHOUT_MACRO)
        macros: dict[str, object] = {
            **{name: name in self.extensions for name in sorted({*spec.get_extensions(), *self.extensions})},
            **{FEATURE_PREFIX + name: False for name in known_features if name not in self.features},
            "__OPENCL_VERSION__": self.opencl_version[0] * 100 + self.opencl_version[1] * 10,
            "__IMAGE_SUPPORT__": "images" in self.features,
            "__EMBEDDED_PROFILE__": self.is_embedded,
        }
        if _OPTION_OF_3_1 in options:
            macros |= {"CL_VERSION_3_1": 310, "__OPENCL_C_VERSION__": 310}
        features = {FEATURE_PREFIX + name: True for name in self.features}
        lines = [*_list_directives(macros), "#if __OPENCL_C_VERSION__ >= 200", *_list_directives(features), "#endif"]
        return "\n".join([*lines, _CONSTANT_NAN, "#line 1", ""]).encode()


def _list_directives(macros: Mapping[str, object]) -> list[str]:
    """A macro whose value is false is undefined. A name from the driver is used only if it is an identifier."""
    return [
        f"#undef {name}" + (f"\n#define {name} {value:d}" if value else "")
        for name, value in macros.items()
        if name.isascii() and name.isidentifier()
    ]


def select_front_end_options(options: str) -> list[str]:
    """Split `options`, and keep those that the offline compiler needs. A vendor's options are for the driver alone."""
    lexer = shlex.shlex(options, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.quotes, lexer.escape = True, "", '"', ""
    try:
        words = iter(list(lexer))
    except ValueError as error:
        raise TestError(f"cannot split the build options '{options}': {error}") from error
    joined = (word + next(words, "") if word in ("-D", "-I") else word for word in words)
    return [word for word in joined if _FRONT_END_OPTION.fullmatch(word)]


def replace_language_option(options: list[str]) -> list[str]:
    """Offline compilers do not know OpenCL C 3.1, which has the syntax of 3.0."""
    return [_OPTION_OF_3_0 if word == _OPTION_OF_3_1 else word for word in options]
