"""Marks an invalid call that a test makes without `cl.expect`, which marks its own."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from piglit_cl.core.failure import FailureDetail, Phase
from piglit_cl.testing.activity import describe_activity

if TYPE_CHECKING:
    from piglit_cl.testing.fixture import Fixture


def mark_invalid_use(cl: "Fixture", entry_point: str) -> AbstractContextManager[None]:
    """Attribute any failure, crash or timeout in the block to an invalid call of `entry_point`."""
    return describe_activity(cl._context, FailureDetail(phase=Phase.CALL, subject=entry_point, is_valid_use=False))
