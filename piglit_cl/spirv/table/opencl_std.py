"""The extended instructions of OpenCL.std, except prefetch, which is in the family `memory`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from piglit_cl.builtins.builtin import Builtin
from piglit_cl.builtins.shapes import Signature
from piglit_cl.builtins.table import load_family
from piglit_cl.numeric.types import FLOATS, UINT, WIDTHS
from piglit_cl.spirv.instruction import (
    SIGNED,
    UNSIGNED,
    Instruction,
    create_instruction,
    filter_overloads,
    filter_signatures,
    find_builtin,
    select_types,
)
from piglit_cl.spirv.table.printf import PRINTF

_TYPES = UNSIGNED + FLOATS
_WITH_SIGN = "abs abs_diff add_sat sub_sat hadd rhadd clamp max min mad_hi mul_hi mad_sat upsample mad24 mul24"
_COMMON_NAMES = {"clamp": "fclamp", "max": "fmax_common", "min": "fmin_common"}
_FLOAT16_BUFFER = ("OpCapability Float16Buffer",)


def _iter_integer_rows() -> Iterator[Instruction]:
    for name in _WITH_SIGN.split():
        yield create_instruction(f"s_{name}", "2.2", select_types(find_builtin(f"int/{name}"), SIGNED))
        yield create_instruction(f"u_{name}", "2.2", select_types(find_builtin(f"int/{name}"), UNSIGNED))
    for name in ("clz", "ctz", "rotate", "popcount"):
        yield create_instruction(name, "2.2", select_types(find_builtin(f"int/{name}"), UNSIGNED))


def _limit_spaces(builtin: Builtin) -> Builtin:
    """Keep local and private memory for the widths 1, 3 and 16. Global memory has every width."""

    def iter_signatures() -> Iterator[Signature]:
        for signature in builtin.shape():
            overloads = (
                each
                for each in signature.overloads
                if each.space in ("", "global") or max(each.width, signature.width) in (1, 3, 16)
            )
            yield replace(signature, overloads=tuple(overloads))

    return replace(builtin, shape=iter_signatures)


def _has_rounding_mode(mode_index: int, signature: Signature) -> bool:
    """A scalar store has every rounding mode, and each vector type has one."""
    return signature.width == 1 or (WIDTHS.index(signature.width) + signature.type.size // 4) % 4 == mode_index


def _find_memory_builtin(name: str, spaces: tuple[str, ...] = ("global", "local", "private")) -> Builtin:
    """Loads from constant memory are in the family `memory`."""
    builtin = select_types(find_builtin(f"memory/{name}"), _TYPES)
    return _limit_spaces(filter_overloads(builtin, lambda overload: overload.space in spaces))


def _iter_memory_rows() -> Iterator[Instruction]:
    yield create_instruction("vloadn", "2.6", _find_memory_builtin("vloadn"), literals="{n}")
    yield create_instruction("vstoren", "2.6", _find_memory_builtin("vstoren"))
    for infix in ("_half", "_halfn", "a_halfn"):
        load, store = f"vload{infix}", f"vstore{infix}"
        rows = [
            create_instruction(load, "2.6", _find_memory_builtin(load), literals="{n}" * infix.endswith("n")),
            create_instruction(store, "2.6", _find_memory_builtin(store)),
        ]
        for index, mode in enumerate(("rte", "rtz", "rtp", "rtn")):
            builtin = _find_memory_builtin(f"{store}_{mode}", ("global",))
            builtin = filter_signatures(builtin, partial(_has_rounding_mode, index))
            rows.append(create_instruction(f"{store}_r", "2.6", builtin, mode, literals=mode.upper()))
        yield from (replace(row, declarations=_FLOAT16_BUFFER) for row in rows)


def _create_shuffle_row(name: str) -> Instruction:
    """uint has each pair of an input and a result width. Other types have each input and each result width once."""

    def is_tested(signature: Signature) -> bool:
        input_width, result_width = signature.args[0].lanes, signature.results[0].lanes
        return (
            signature.type == UINT
            or (input_width * result_width).bit_length() % 4 == signature.type.size.bit_length() % 4
        )

    return create_instruction(
        name, "2.7", filter_signatures(select_types(find_builtin(f"misc/{name}"), _TYPES), is_tested)
    )


_SELECT = filter_signatures(find_builtin("relational/select"), lambda each: not each.args[2].scalar.is_signed)

ROWS = [
    *(
        create_instruction(name, "2.1", _limit_spaces(select_types(row, FLOATS)))
        for name, row in load_family("math").items()
    ),
    *_iter_integer_rows(),
    *(
        create_instruction(_COMMON_NAMES.get(name, name), "2.3", select_types(row, FLOATS))
        for name, row in load_family("common").items()
    ),
    *(create_instruction(name, "2.4", row) for name, row in load_family("geometric").items() if name != "dot"),
    create_instruction("bitselect", "2.5", select_types(find_builtin("relational/bitselect"), _TYPES)),
    create_instruction("select", "2.5", select_types(_SELECT, _TYPES)),
    *_iter_memory_rows(),
    _create_shuffle_row("shuffle"),
    _create_shuffle_row("shuffle2"),
    PRINTF,
]
