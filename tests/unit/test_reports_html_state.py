"""The HTML report's comparison of runs, and the state that its URL holds."""

from itertools import permutations

import pytest
from browser import browser, page  # noqa: F401
from test_report_changes import compare_runs, make_random_run
from test_reports import make_measured_outcome, make_run

from piglit_cl.report.changes import Change
from piglit_cl.results.model import Outcome, Status

# ruff: noqa: F811


def make_three_runs():
    common = {"g@same": "pass", "g@known": "fail", "off": Outcome(Status.SKIP, "needs fp16")}
    return [
        make_run("a", common | {"g@t": {"x": "pass", "y": "crash"}, "sin": {"float": make_measured_outcome(1)}}),
        make_run("b", common | {"g@t": {"x": "fail", "y": "crash"}, "sin": {"float": make_measured_outcome(1)}}),
        make_run(
            "c", common | {"g@t": {"x": "fail", "y": "pass", "z": "pass"}, "sin": {"float": make_measured_outcome(2)}}
        ),
    ]


def capture_view(page):
    """Return the page's text and the state of its controls."""
    return (
        page.map_elements("header, #notice, #view, #detail", "e.textContent"),
        page.map_elements("input, select", "[e.name, e.value, e.checked]"),
        page.get_texts("[aria-current], [aria-pressed=true], #view .selected"),
    )


def test_every_pair_has_the_changes_of_a_two_run_comparison(page):
    infos = {"a": {}, "b": {}, "c": {"seed": 1}, "d": {"suite_version": "piglit"}}
    runs = [make_random_run(name, 150, **info) for name, info in infos.items()]
    page.open_runs(*runs)
    change_kinds = set()
    for before, after in permutations(runs, 2):
        page.choose_option("after", after.name)
        page.choose_option("before", before.name)
        actual = page.browser.execute_script(
            "return leaves.map(leaf => [leaf.name, getCells(leaf)[1].change, getCells(leaf)[1].transition ?? ''])"
        )
        change_kinds |= {change for _, change, _ in actual}
        rows = compare_runs(before, after).rows
        expected = [
            [row.name, (change := row.cells[1].change) and change.value, row.cells[1].transition] for row in rows
        ]
        assert actual == expected
    assert change_kinds == {None, *(change.value for change in Change)}


def test_choice_of_pair(page):
    page.open_runs(*make_three_runs())
    assert page.get_texts(".headline")[0].startswith("c: Against b: 1 less accurate, 1 fix.")
    page.choose_option("before", "a")
    assert page.get_texts(".headline")[0].startswith("c: Against a: 1 regression, 1 less accurate, 1 fix.")
    page.choose_option("after", "b")
    page.click_link("All results")
    pair_view = capture_view(page)
    assert page.get_texts(".headline")[0].startswith("b: Against a: 1 regression.")
    page.choose_option("after", "a")
    assert page.get_texts(".headline")[0].startswith("a: Against b: nothing got worse, 1 fix.")
    page.choose_option("after", "every run")
    assert page.get_texts("header th") == ["a", "b", "c"]
    page.open_runs(*make_three_runs()[:2], tab="results")
    assert capture_view(page) == pair_view


def test_only_differences_applies_to_every_tab(page):
    page.open_runs(*make_three_runs(), before="a", after="b", tab="results")
    assert len(page.get_texts(".leaf")) == 6
    page.find_element("[name=diff]").click()
    assert page.get_texts(".leaf") == ["x"]
    page.click_link("Changes")
    assert page.get_texts("#view summary b") == ["Regressions from a to b"]
    page.click_link("Findings")
    assert page.get_texts("h3") == ["New or worse since a · 1"]
    for tab in ("Accuracy", "Skips"):
        page.click_link(tab)
        assert page.get_texts("#view") == ["Nothing matches."]


def test_reload_back_and_forward_restore_each_view(page):
    page.open_runs(*make_three_runs())
    steps = [
        lambda: page.choose_option("run", "in a"),
        lambda: page.click_button("crash or hang on valid use"),
        lambda: page.choose_option("before", "a"),
        lambda: page.click_link("All results"),
        lambda: page.find_element("#search").send_keys("g/t"),
        lambda: page.click_button("fail"),
        lambda: page.choose_option("scope", "in c"),
        lambda: page.click_link("x"),
        lambda: page.find_element("[name=diff]").click(),
        lambda: page.click_link("Accuracy"),
        lambda: page.choose_option("order", "by name"),
    ]
    views = [capture_view(page)]
    for step in steps:
        step()
        assert capture_view(page) not in views
        views.append(capture_view(page))
    for view in reversed(views[:-1]):
        page.navigate(page.browser.back)
        assert capture_view(page) == view
    for view in views[1:]:
        page.navigate(page.browser.forward)
        page.browser.refresh()
        assert capture_view(page) == view


def test_tab_keeps_its_filters_and_selection(page):
    page.open_runs(*make_three_runs(), tab="results", search="g@", status=["fail", "crash"], result="g@t@y")
    parameters = page.get_parameters()
    page.click_link("Skips")
    assert page.get_parameters() == {"tab": ["skips"]}
    page.click_link("All results")
    assert page.get_parameters() == parameters


def test_link_reveals_selected_result(page):
    subtests = {f"case {n}": "pass" for n in range(300)}
    page.open_runs(
        make_run("r", {"g@a": subtests, "g@b & c=#%+": subtests}), tab="results", result="g@b & c=#%+@case 250"
    )
    assert page.get_texts("h2") == ["g@b & c=#%+@case 250"]
    [(text, top)] = page.map_elements("#view .selected", "[e.textContent, e.getBoundingClientRect().top / innerHeight]")
    assert text == "case 250"
    assert 0 < top < 1


@pytest.mark.parametrize("key", ["finding", "result", "test", "reason", "coverage", "info"])
def test_stale_selection_is_not_found(page, key):
    page.open_runs(make_run("r", {"t": "fail"}), **{key: "<b>gone"})
    assert page.get_texts("#detail > *") == [
        "Link not found",
        f"The {key} “<b>gone” was not found in this report. The link may be to other results.",
    ]


def test_stale_filters_are_not_found(page):
    page.open_runs(*make_three_runs(), tab="old", before="a", after="gone", harm="x", constructor="")
    assert page.get_texts("#notice") == [
        "Link not found in this report: tab “old”, before “a”, after “gone”, harm “x”, “constructor”."
    ]
    assert page.get_texts("header th") == ["a", "b", "c"]
    page.click_link("Skips")
    assert page.get_texts("#notice") == [""]


def test_result_without_subtests_links_to_test_with_subtests(page):
    name = "api@clcreatebuffer"
    piglit, ours = make_run("piglit", {name: "fail"}, suite_version="piglit"), make_run("ours", {name: {"x": "pass"}})
    page.open_runs(piglit, ours, result=name)
    assert "fix" not in page.get_texts(".headline")[0]
    assert "different tests under 1 shared name" in page.get_texts(".caveat")[-1]
    page.click_link("See the test.")
    assert page.get_parameters()["test"] == [name]
    assert page.get_texts(".notable a") == ["(the test itself)", "x"]
