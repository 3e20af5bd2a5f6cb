"""A batch's failure is reported unless a sub-batch fails in the same way."""

import pytest

from piglit_cl.testing.failure_isolation import BatchResult, isolate_failures

SUB_BATCHES = {"abcd": ["ab", "cd"], "ab": ["a", "b"], "cd": ["c", "d"]}


def run_isolation(failures, **options):
    executed, reported = [], []

    def run_batch(batch):
        executed.append(batch)
        if batch not in failures:
            return BatchResult()
        return BatchResult(frozenset([failures[batch]]), SUB_BATCHES.get(batch, ()), lambda: reported.append(batch))

    isolate_failures("abcd", run_batch, **options)
    return executed, reported


@pytest.mark.parametrize(
    ("failures", "is_transitive", "expected"),
    [
        ({}, True, []),
        ({"abcd": "crash"}, True, ["abcd"]),
        ({"abcd": "crash", "cd": "crash", "c": "crash"}, False, ["c"]),
        ({"abcd": "crash", "ab": "fail", "a": "fail"}, True, ["a", "abcd"]),
        ({"abcd": "crash", "ab": "fail", "a": "crash"}, True, ["a", "ab"]),
        ({"abcd": "crash", "ab": "fail", "a": "crash"}, False, ["a", "ab", "abcd"]),
    ],
)
def test_only_unexplained_failures_are_reported(failures, is_transitive, expected):
    assert run_isolation(failures, is_transitive=is_transitive)[1] == expected


def test_deferrable_batches_run_only_until_each_failure_is_explained():
    failures = dict.fromkeys(["abcd", "ab", "a"], "fail")
    assert run_isolation(failures)[0] == ["abcd", "ab", "a", "b", "cd"]
    assert run_isolation(failures, can_defer=lambda batch: len(batch) == 1)[0] == ["abcd", "ab", "a", "cd"]
