"""The HTML report, opened from disk in headless Chromium."""

from urllib.parse import unquote

import pytest
from browser import browser, page  # noqa: F401
from test_reports import ESCAPED_MARKUP_TEXT, make_gated_run, make_markup_run, make_measured_outcome, make_run

from piglit_cl.core.failure import FailureDetail, FailureKind
from piglit_cl.results.model import Outcome, Result, Status

# ruff: noqa: F811


def test_regressions_are_listed_first(page):
    base = {
        "g@a": {"x": "pass"},
        "g@old": "fail",
        "g@gone": "pass",
        "g@fixed": "fail",
        "sin": {"float": make_measured_outcome(1)},
    }
    new = {"g@a": {"x": "crash"}, "g@old": "fail", "g@fixed": "pass", "sin": {"float": make_measured_outcome(2)}}
    page.open_runs(make_run("base", base, driver="1.0"), make_run("mr", new, driver="1.1"))
    assert page.get_texts(".shortcuts a") == ["Regressions: 1", "Missing: 1", "Less accurate: 1", "Fixes: 1"]
    assert page.get_texts("h3") == ["New or worse since base · 1", "Failing in base too · 1"]
    page.click_link("Changes")
    assert page.get_texts(".headline.bad") == [
        "mr: Against base: 1 regression, 1 missing, 1 less accurate, 1 fix. 2 of 4 results failed."
    ]
    kinds = [title.split(" from ")[0] for title in page.get_texts("#view summary b")]
    assert kinds == ["Regressions", "Missing", "Less accurate", "Fixes", "Unchanged failures in mr"]
    assert page.get_texts("header mark") == ["driver 1.1"]
    assert page.get_texts("h2") == ["g@a@x"]
    page.click_link("sin@float")
    assert page.get_texts("h2") == ["sin@float"]
    assert "1 → 2 ulp" in page.find_element("#detail").text


@pytest.mark.parametrize(
    ("status", "color_class"), [("pass", "good"), ("fail", "bad"), ("skip", "bad"), ("notrun", "bad")]
)
def test_headline_color_depends_on_status(page, status, color_class):
    page.open_runs(make_run("r", {"t": status}))
    assert page.map_elements(".headline", "e.className") == [f"headline {color_class}"]


def test_unexpected_results_are_listed_first(page):
    page.open_runs(make_gated_run())
    assert "4 unexpected results" in page.find_element(".headline.bad").text
    assert page.get_texts("h3")[0] == "Unexpected · 1"
    page.click_link("Unexpected results: 4")
    assert page.get_texts("#view summary b") == ["Unexpected results"]
    page.click_button("unexpected results")
    assert page.get_texts("#view summary b") == ["Unexpected results", "Expected failures"]
    assert page.get_texts("h2") == ["t@broke"]
    page.click_link("All results")
    page.click_button("ExpectedFail")
    assert page.get_texts(".leaf") == ["known"]


def test_tree_search_and_filters(page):
    base = {"g@a": {"x2": "pass", "x16": "pass"}, "g@b": "fail", "h": "skip"}
    new = base | {"g@a": {"x2": "pass", "x16": Outcome(Status.FAIL, "Bad Alignment")}, "g@b": "pass"}
    page.open_runs(make_run("base", base), make_run("mr", new))
    page.click_link("All results")
    assert page.get_texts(".leaf") == ["x2", "x16", "b", "h"]
    assert page.get_texts("#view .row")[2] == "g" + "2 passed1 failed" + "2 passed1 failed1 worse"
    page.click_button("g")
    assert page.get_texts(".leaf") == ["h"]
    page.click_button("fail")
    assert page.get_texts(".leaf") == ["x16", "b"]
    page.choose_option("scope", "in base")
    assert page.get_texts(".leaf") == ["b"]
    page.click_button("fail")
    page.choose_option("scope", "in any run")
    page.find_element("#search").send_keys("G/a alignment")
    assert page.get_texts(".leaf") == ["x16"]
    assert page.get_texts(".total") == ["1 of 4 results"]


def test_errors_are_plotted_against_the_bound(page):
    worst_case = {"worst_input": "sin(1.5 (0x3fc00000))", "worst_expected": "0.99", "worst_actual": "0.98"}

    def make_sweep_run(name, worst, status):
        curve = [[-2.0, 1.0], [-0.0, 0.0], [0.0, 0.0], [1.0, worst]]
        subtests = {
            "float": make_measured_outcome(worst, status=status, curve=curve, bound_ulp=4),
            "float2": make_measured_outcome(worst + 1, status=status, bound_ulp=4, **worst_case),
        }
        return make_run(name, {"math@sin": subtests | {"double": make_measured_outcome(0.5, bound_ulp=4)}})

    page.open_runs(make_sweep_run("base", 2.0, "pass"), make_sweep_run("mr", 8.0, "fail"))
    page.click_link("Accuracy")
    assert page.map_elements("#view tbody tr", "[...e.cells].map(cell => cell.textContent.trim())") == [
        ["math sin", "float", "4 ulp", "3 ulp sin(1.5)", "9 ulp failsin(1.5)"],
        ["math sin", "double", "4 ulp", "0.5 ulp", "0.5 ulp"],
    ]
    assert page.get_texts("h2") == ["math@sin"]
    assert page.get_texts("figure .bound text") == ["bound 4"] * 2
    assert len(page.get_texts("figure:last-of-type .worst")) == 2
    points = page.map_elements("figure .run1 .point", "[e.cx.baseVal.value, e.cy.baseVal.value]")
    xs, (one, zero, _, eight) = zip(*points)
    assert list(xs) == sorted(set(xs))
    bound = page.map_elements("figure .bound path", "e.getBBox().y")[0]
    assert (zero - bound, zero - eight) == pytest.approx((4 * (zero - one), 8 * (zero - one)), rel=1e-3)
    assert page.get_texts(".point.over") == ["mr: 8 ulp for inputs from 1"]
    assert page.get_texts(".worst-case td")[:3] == list(worst_case.values())
    assert page.get_texts("figure:first-of-type .worst-tick text") == ["9", "3", "1.5"]
    assert page.map_elements(".marker.run1", "e.cx.baseVal.value") == [xs[-1]]
    page.click_link("9 ulp")
    assert page.get_texts("h2") == ["math@sin@float2"]


def test_markup_and_control_characters_are_escaped(page):
    page.open_runs(make_markup_run())
    for tab in ("Coverage", "Skips", "Accuracy", "All results", "Findings", "Failures by test"):
        assert page.get_texts("img") == []
        page.click_link(tab)
    assert page.get_texts("h2") == [f"{ESCAPED_MARKUP_TEXT}@{ESCAPED_MARKUP_TEXT}"]
    assert page.get_texts("#detail pre")[:3] == [ESCAPED_MARKUP_TEXT] * 3
    assert ESCAPED_MARKUP_TEXT in page.find_element("header").text
    page.navigate(page.find_element("h2 a").click)
    assert page.get_texts("h2") == [ESCAPED_MARKUP_TEXT]
    assert page.get_texts("img") == []


def test_large_report_is_paginated(page):
    subtests = {f"case {n}": Outcome(Status.PASS if n % 50 else Status.FAIL) for n in range(50_000)}
    page.open_runs(make_run("r", {"a": subtests, "b": subtests}))
    page.click_link("All results")
    page.click_button("a")
    assert page.get_texts(".total") == ["100,000 of 100,000 results"]
    assert len(page.get_texts(".leaf")) == 200
    page.click_button("Show more (49,800 left)")
    assert page.get_texts(".leaf")[-1] == "case 599"
    assert len(page.map_elements("*", "0")) < 5000


FAILING_TESTS = """
@test
def values(cl): cl.check_equal(np.int32([1, 2]), [1, 3], "out")
@test
def builds(cl): cl.build("kernel void k() { no_such_name; }")
"""


def test_failure_messages_of_real_run_are_parsed(page, cli):
    """The page parses failure messages, so it depends on their format."""
    completed = cli.run(cli.profile(FAILING_TESTS), "-1")
    page.open_results([completed.folder], tab="failures", result="builds")
    assert "no_such_name" in page.find_element("pre.log").text
    assert page.get_texts(".rerun") == [completed.run.results["builds"].command]
    page.click_link("values")
    assert [page.find_element(name).text[0] for name in (".expected", ".actual")] == ["3", "2"]


def test_sweep_failure_detail(page):
    message = "1 of 9 results are wrong (OpenCL C 6.15.2)\n  sin(1.0), lane 2: expected 0.8, got 0.5: error 9 ulp"
    page.open_runs(make_run("r", {"sin": {"float4": Outcome(Status.FAIL, message, reproducer="kernel void k() {}")}}))
    assert page.get_texts(".values td") == ["sin(1.0), lane 2", "0.8", "0.5", "error 9 ulp"]
    assert page.get_texts(".sections")[0].startswith("Specification: OpenCL C 6.15.2")
    assert page.get_texts(".copyable pre")[:2] == ["rerun sin", "kernel void k() {}"]
    assert unquote(page.find_element("a[download$='.cl']").get_attribute("href")).endswith(",kernel void k() {}")


def test_crash_shows_entry_point_section(page):
    page.open_runs(make_run("r", {"api@clcreatebuffer": {"x": "crash"}}))
    assert " 5.2.1" in page.find_element(".sections").text


def make_failure(status, subject, **fields):
    kind = FailureKind.CRASH if status is Status.CRASH else FailureKind.WRONG_VALUE
    detail = FailureDetail(kind, subject=subject, expected="1", actual="2", **{"is_valid_use": True} | fields)
    return Outcome.from_detail(status, detail, reproducer=f"// {subject}")


def test_report_opens_on_findings(page):
    wrong = make_failure(Status.FAIL, "sin", section="OpenCL C 6.15.2")
    tests = {
        "api@clfinish": {"null": make_failure(Status.CRASH, "clFinish", is_valid_use=False)},
        "math@sin": {"float": wrong, "float2": wrong},
        "z": make_failure(Status.CRASH, "clEnqueueCopyBuffer"),
    }
    page.open_runs(make_run("r", tests))
    harms = ["crash or hang on valid use", "wrong result", "crash on invalid use"]
    assert page.get_texts("#view .badge:not(.neutral)") == harms
    assert page.get_texts("h2") == page.get_texts("#view .title")[:1]
    page.click_button("wrong result")
    assert page.get_texts("#view .spread .muted") == ["2 failures"]
    assert page.get_texts(".total") == ["1 of 3 findings"]
    assert page.get_texts(".copyable pre")[:2] == ["rerun math@sin", "// sin"]
    assert page.get_texts(".sections a") == ["OpenCL C 6.15.2 Math Functions"]
    assert page.find_element(".sections a").get_attribute("href").startswith("https://registry.khronos.org/")
    page.click_link("math@sin@float2")
    assert page.get_texts(".reproducer") == []
    assert page.get_texts(".repro-command") == [f"piglit-cl repro {page.directory / 'r'} math@sin@float2"]
    page.click_button("crash on invalid use")
    assert page.get_texts("#view .badge:not(.neutral)") == harms[1:]


def test_findings_tab_links_to_problems_in_no_finding(page):
    page.open_runs(make_run("r", {"a": "fail", "b": "error", "c": "flaky", "d": "warn", "e": "notrun"}))
    assert [text.rpartition(" ")[2] for text in page.get_texts(".shortcuts a")] == ["1", "2", "1"]
    page.click_link("Warnings")
    assert page.get_texts("#view .line b") == ["c", "d"]


def test_skips_are_grouped_by_reason(page):
    half, pipes = Outcome(Status.SKIP, "needs fp16"), Outcome(Status.SKIP, "needs pipes")
    page.open_runs(make_run("r", {"a": pipes, "b": {"x": half, "y": half, "z": "pass"}, "c": half, "d": "skip"}))
    page.click_link("Skips")
    assert page.get_texts("#view .line span") == [
        *("needs fp16", "3 results in 2 tests"),
        *("needs pipes", "1 result in 1 test"),
        *("no reason was recorded", "1 result in 1 test"),
    ]
    assert page.get_texts(".entry") == ["bx, y", "c"]


def test_coverage_and_its_differences(page):
    def make_covering_run(name, *entry_points):
        return make_run(name, {"t": Result("t", Outcome(Status.PASS), covered=[f"call {e}" for e in entry_points])})

    page.open_runs(make_covering_run("a", "clFlush", "clFinish"), make_covering_run("b", "clFlush"), tab="coverage")
    assert [text.split(" of ")[0] for text in page.get_texts("#view a .cell")[:2]] == ["2", "1"]
    page.find_element("[name=diff]").click()
    assert page.get_texts("#view a .name") == ["Entry points called"]
    assert page.get_texts("#detail summary, #detail pre") == ["1 covered only in a", "clFinish"]


def test_pass_is_not_drawn_over_its_bound(page):
    mad = make_measured_outcome(1.5, bound="correctly rounded", bound_ulp=0.5, curve=[[1.0, 1.5]])
    page.open_runs(make_run("r", {"mad": {"float": mad}}), tab="accuracy")
    assert len(page.get_texts(".curve")) == 1
    assert page.get_texts("svg .bound, .point.over, .bar .bad") == []
    assert "or another result that the specification allows" in page.find_element("figcaption").text


def test_failure_within_bound_shows_its_values(page):
    failure = make_measured_outcome(0.0, status="fail", bound_ulp=4)
    failure.message = "1 of 9 results are wrong\n  sinpi(1.0): expected 0.0 (0x00000000), got -0.0 (0x80000000): sign"
    page.open_runs(make_run("r", {"sinpi": {"float": failure}}), tab="accuracy")
    assert page.get_texts("td.error") == ["failexpected 0.0, got -0.0"]


def test_spaces_and_separators_in_values_are_kept(page):
    message = """printf("[%5s]"); expected '[a:  b, got   ]', got '[a: b]'"""
    page.open_runs(make_run("r", {"printf": Outcome(Status.FAIL, message)}))
    assert page.map_elements(".expected, .actual", "e.innerText") == ["'[a:  b, got   ]'", "'[a: b]'"]
    assert "'[a:  b, got   ]'" in page.map_elements("#view .code", "e.innerText")[0]


def test_copy_button_is_reset(page):
    page.open_runs(make_run("r", {"t": "fail"}))
    page.browser.execute_script("setTimeout = callback => { window.expireTimer = callback; }")
    page.click_button("Copy")
    page.wait_until(lambda: page.get_texts(".actions button") == ["Copied"])
    page.browser.execute_script("expireTimer()")
    assert page.get_texts(".actions button") == ["Copy"]


def test_small_window_shows_warnings_and_failures(page):
    tests = {f"t{n}": Outcome(Status.FAIL, f"message {n}") for n in range(20)}
    runs = [make_run(name, tests, seed=n, device=name * 40, driver=name) for n, name in enumerate("abc")]
    metrics = {"width": 1366, "height": 650, "deviceScaleFactor": 1, "mobile": False}
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    page.open_runs(*runs, tab="changes", kind="failure")
    is_visible = (
        "(({left, bottom}) => e.contains(document.elementFromPoint(left + 9, bottom - 3)))(e.getBoundingClientRect())"
    )
    caveats, lines = (page.map_elements(selector, is_visible) for selector in (".caveat", "#view .line"))
    page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    assert caveats == [True, True]
    assert sum(lines) >= 7
