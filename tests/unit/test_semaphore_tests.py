"""The tests of semaphores and external memory pass on a correct mock, and detect its faults."""

from pathlib import Path

PROFILE = """
sys.path.insert(0, {directory!r})
from semaphore_mock import EXTENSIONS, MockedTest
from piglit_cl.api import ApiTest
from piglit_cl.planning.loader import load_module_tests
def load_tests(extension):
    paths = sorted((SUITE / "tests/cl/extensions" / extension).glob("[a-z]*.py"))
    return {{test.name: test for path in paths for test in load_module_tests(path)}}
for extension in sorted(EXTENSIONS):
    tests = load_tests(extension)
    profile.tests[extension] = Group({{name: MockedTest(test) for name, test in tests.items()}})
for fault, (extension, test_name, subtests) in {faults!r}.items():
    source, test = load_tests(extension)[test_name], ApiTest(test_name)
    test.reuse(source, {{}}, include="|".join(subtests))
    profile.tests[fault] = MockedTest(test, fault)
"""
WAITING = "cl_khr_semaphore", "clEnqueueWaitSemaphoresKHR"
BLOCKS = "a wait blocks until the signal in another in-order queue"
ORDERS = "orders commands across in-order queues"
LEGAL_BLOCKING = "none, but the wait call blocks"
#: The subtests that must fail with each fault.
FAULTS = {
    "wait ignores semaphores": (*WAITING, [BLOCKS, ORDERS]),
    "wait uses one semaphore": (*WAITING, ["a wait on three semaphores blocks on semaphore 2"]),
    "wait does not reset": (*WAITING, ["a wait resets the semaphore"]),
    "signal ignores its wait list": ("cl_khr_semaphore", "clEnqueueSignalSemaphoresKHR", ["obeys its wait list"]),
    "import copies the payload": ("cl_khr_external_semaphore_opaque_fd", "clGetSemaphoreHandleForTypeKHR", [BLOCKS]),
}


def test_semaphore_tests_fail_only_on_faults(cli, intel):
    faults = FAULTS | {LEGAL_BLOCKING: (*WAITING, [BLOCKS, ORDERS])}
    profile = cli.profile(PROFILE.format(directory=str(Path(__file__).parent), faults=faults))
    statuses = cli.run(profile, "-j1", "--timeout", "60").statuses
    expected = {f"{fault}@{name}": "fail" for fault, (*_, names) in FAULTS.items() for name in names}
    assert {name: status for name, status in statuses.items() if status not in ("pass", "skip")} == expected
    assert list(statuses.values()).count("pass") > 140
    assert statuses[f"{LEGAL_BLOCKING}@{ORDERS}"] == "pass"
