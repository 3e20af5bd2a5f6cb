"""A small profile with each kind of result, for runs whose results must be equal."""

import time

WORKLOAD = """
def add_test(number):
    def body(cl):
        open(os.path.join(os.path.dirname(__file__), "ran"), "a").write(f"{number}\\n")
        time.sleep(0.1)
        cl.subtest("value", cl.check, number % 4, f"drew {cl.rng.integers(1 << 30)}")
        if number == 5:
            cl.subtest("fatal", os._exit, 3)
    profile.tests[f"t{number}"] = python_test(f"t{number}")(body)
for number in range(10):
    add_test(number)
@test(concurrent=False)
def serial(cl): cl.skip("no need")
profile.tests["sweep"] = ProgramTest(SUITE / "generated_tests/cl/builtin/math/half_exp.cl")

from piglit_cl.framework.test import Test
class PartitionedTest(Test):
    def get_partitions(self, settings): return range(4)
    def run_in_worker(self, context):
        time.sleep(0.1 * (4 - context.partition))
        open(os.path.join(os.path.dirname(__file__), "ran"), "a").write(f"piece{context.partition}\\n")
        if context.partition % 2:
            raise Failure(f"piece {context.partition}")
profile.tests["pieces"] = PartitionedTest()
profile.depth = "deep"
"""


def get_comparable_results(done):
    """Return the values that must be equal in equivalent runs."""
    return done.code, done.outcomes, (done.folder / "failures.csv").read_text()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
