"""The profiles that ship with the suite."""

import runpy

from piglit_cl.core.paths import SUITE
from piglit_cl.planning.plan import make_plan


def test_quick_profile_contains_every_selected_test():
    named = runpy.run_path(str(SUITE / "profiles/quick.py"))["NAMES"]
    assert {entry.name for entry in make_plan(["quick"]).entries} == named
