"""Rows that test another family's builtin under a build option."""

from dataclasses import replace
from typing import Any

from piglit_cl.builtins.builtin import Builtin
from piglit_cl.builtins.table import find_row
from piglit_cl.numeric.types import FLOAT


def create_variant(key: str, family: str, options: str, **changes: Any) -> Builtin:
    """Copy the row `key` with only its float signatures, since the options affect float."""
    builtin = find_row(key)
    assert builtin is not None, key
    signatures = [signature for signature in builtin.signatures if signature.type == FLOAT]
    return replace(builtin, family=family, options=options, shape=lambda: iter(signatures), **changes)
