"""Reads the fields of stored JSON records, with their types checked."""

from collections.abc import Mapping
from typing import Any

NUMBER = (int, float)
_REQUIRED = object()


def get_field(
    record: Mapping[str, Any], key: str, expected_type: Any, default: Any = _REQUIRED, item_type: Any = None
) -> Any:
    """Raises ValueError naming `key`. `item_type` is that of a list's items or of an object's values."""
    value = record.get(key, default)
    if value is _REQUIRED:
        raise ValueError(f"the field '{key}' is missing")
    if not isinstance(value, expected_type):
        raise ValueError(f"the field '{key}' is {'null' if value is None else f'of type {type(value).__name__}'}")
    if item_type and value:
        for item in value.values() if isinstance(value, dict) else value:
            if not isinstance(item, item_type):
                raise ValueError(f"the field '{key}' has an item of type {type(item).__name__}")
    return value
