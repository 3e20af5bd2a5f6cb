"""Each line of a committed baseline names a test, follows a comment with its cause, and is in the docs."""

import runpy

import pytest

from piglit_cl.core.paths import SUITE

table = runpy.run_path(str(SUITE / "baselines/table.py"))


def test_the_table_of_driver_bugs_is_current():
    assert table["PAGE"].read_text() == table["render_page"](), "run: python baselines/table.py"


@pytest.mark.parametrize(
    ("paragraph", "message"),
    [("# New failures.\na@b,Fail", "is not a cause"), ("# It is wrong. [API 5.1]\nc@b,Fail", "no test has c@b")],
)
def test_line_without_cause_or_test_is_rejected(tmp_path, paragraph, message):
    (path := tmp_path / "x-fails.txt").write_text(f"# Driver 1\n\n{paragraph}\n")
    with pytest.raises(SystemExit, match=message):
        table["read_bugs"](path, {"a": "a"})
