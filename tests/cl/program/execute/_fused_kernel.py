"""Runs many cases in one kernel."""

from piglit_cl.numeric.compare import POISON_BYTE
from piglit_cl.testing.batching import run_batched, split_into_cases


def run_fused(cl, names, launch_cases, check_case, get_feature=lambda name: ""):
    """Give each name a subtest, and add one subtest for the launch of all cases in one kernel.

    `launch_cases(names)` returns one array for each name, and `check_case(name, array)` checks one of them.
    """

    def run_batch(batch):
        arrays = launch_cases(batch)
        if len(batch) > 1:
            cl.check(any(set(array.tobytes()) != {POISON_BYTE} for array in arrays), "expected results, got no write")
        return arrays

    run_batched(
        cl,
        names,
        run_batch,
        lambda name, arrays, index: check_case(name, arrays[index]),
        require=lambda name: cl.require(features=get_feature(name)),
        split=split_into_cases,
        batch_name="all cases run in one kernel",
    )
