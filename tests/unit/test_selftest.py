"""The canaries, with a correct comparator and with one that accepts every value."""

import pytest

DISABLE_COMPARATOR = """
from piglit_cl.numeric.compare import Expected
Expected.describe_mismatch = lambda *args: ""
"""


@pytest.fixture
def cli_without_comparator(cli):
    site = cli.write("site/sitecustomize.py", DISABLE_COMPARATOR).parent
    cli.env["PYTHONPATH"] = ":".join(filter(None, [str(site), cli.env.get("PYTHONPATH")]))
    return cli


def test_each_canary_has_expected_outcome(cli):
    done = cli("selftest")
    assert (done.code, done.out.count(", as expected")) == (0, 8)
    assert list(cli.folder.iterdir()) == []


def test_disabled_comparator_fails_selftest_and_stops_run(cli_without_comparator):
    done = cli_without_comparator("selftest")
    assert (done.code, "WRONG" in done.out) == (2, True)
    done = cli_without_comparator.run("all", "-t", "run simple kernel")
    assert (done.code, list(done.statuses.values())) == (2, ["notrun"])
    assert "a test that expects a wrong value passed" in done.err
