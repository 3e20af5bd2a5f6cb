"""Generated programs are valid, stable and use only their features; reduced ones are valid and small."""

import asyncio
import hashlib
import re
from pathlib import Path

import pytest

from piglit_cl.core.failure import FailureDetail, FailureKind, Phase
from piglit_cl.formats.program.parse import parse_text
from piglit_cl.fuzz.features import FEATURE_NAMES, OPTIONAL_FEATURES, FeatureSet, choose_features
from piglit_cl.fuzz.generator.kernel import generate_program
from piglit_cl.fuzz.grouping import FailureClass, Finding, classify_failure, find_duplicate
from piglit_cl.fuzz.launch import prepare_kernel
from piglit_cl.fuzz.printer import format_program
from piglit_cl.fuzz.program_test import format_program_test
from piglit_cl.fuzz.reducer.constructs import find_constructs
from piglit_cl.fuzz.reducer.reduction import Reducer
from piglit_cl.fuzz.reducer.validation import is_valid_program
from piglit_cl.fuzz.requirements import find_requirements
from piglit_cl.results.model import Outcome, Status

#: Changes with any change to the generator. `program@execute@random` then needs new baselines.
KERNELS_DIGEST = "08d11e9f04a3f42a"


def generate_from_seed(seed, names=FEATURE_NAMES):
    return generate_program(seed, choose_features(seed, FeatureSet(names)))


@pytest.fixture(scope="module")
def programs():
    return [generate_from_seed(seed) for seed in range(150)]


@pytest.fixture(scope="module")
def texts(programs):
    """Raises if the interpreter rejects a program."""
    return [format_program_test(prepare_kernel(program)) for program in programs]


def test_kernels_and_expected_outputs_are_stable(texts):
    assert hashlib.sha256("".join(texts).encode()).hexdigest()[:16] == KERNELS_DIGEST


def test_program_tests_parse(texts):
    assert all(parse_text(text, Path("kernel.cl")).launches[0].outputs for text in texts)


@pytest.mark.parametrize(
    "pattern",
    [
        *(rf"\b{name}\d*\b" for name in ("char", "ushort", "long", "half", "float", "double", "bool")),
        *("union", "packed", "aligned", "restrict", "volatile", "static inline", "switch", "goto", "continue", "->"),
        *(r"constant \w+ \*", r"local \w+ \*", r"private \w+ \*", r"\.s[0-9a-f]{3}", "convert_.*_sat", "atomic_"),
        *("sub_group_", r"while \(1\)", r">= limit\)\s+return", "dimensions: 3", "global_offset", "local_size: 256"),
    ],
)
def test_kernels_use_the_feature(texts, pattern):
    assert any(re.search(pattern, text) for text in texts)


def test_kernels_need_nothing_that_the_device_lacks():
    names = FEATURE_NAMES - OPTIONAL_FEATURES - {"int64", "opencl_c_1_2", "local_memory"}
    requirements = {find_requirements(generate_from_seed(seed, names)) for seed in range(60)}
    assert {(each.language, each.features, each.local_memory_size) for each in requirements} == {((1, 1), (), 0)}


def create_failure_check(constructs):
    """Simulate a compiler that fails on every program that has all of `constructs`."""

    async def has_failure(program):
        assert is_valid_program(program)
        return constructs <= find_constructs(program)

    return has_failure


def select_programs(programs, constructs):
    return (program for program in programs if constructs <= find_constructs(program))


@pytest.mark.parametrize("constructs", [{"barrier in loop", "atomic"}, {"union", "jump"}], ids=["atomic", "union"])
def test_reduction_keeps_the_failure_in_a_valid_small_program(programs, constructs):
    async def reduce_program(reducer):
        await reducer.remove_statements()
        await reducer.reduce_structure()
        await reducer.reduce_expressions()

    reducer = Reducer(next(select_programs(programs, constructs)), create_failure_check(constructs))
    asyncio.run(reduce_program(reducer))
    assert constructs <= find_constructs(reducer.program)
    assert format_program(reducer.program).count("\n") <= 14 < format_program(reducer.history[0]).count("\n")
    assert reducer.program.ndrange.work_item_count <= 2


@pytest.mark.parametrize(("cause", "is_duplicate"), [("switch", True), ("atomic", False)])
def test_duplicate_is_recognized_by_its_cause_and_not_by_its_content(programs, cause, is_duplicate):
    failure_class = FailureClass("wrong result")
    finding = Finding("first", failure_class, frozenset({"switch"}))
    program = next(select_programs(programs, {"switch", "atomic"}))
    duplicate, program = asyncio.run(find_duplicate(program, failure_class, [finding], create_failure_check({cause})))
    assert (duplicate is finding) == is_duplicate
    assert cause in find_constructs(program)


def test_crashes_are_distinguished_by_driver_frames_and_not_by_kernel_frames():
    def classify_backtrace(backtrace):
        return classify_failure(
            Outcome.from_detail(Status.CRASH, FailureDetail(FailureKind.CRASH, backtrace=backtrace))
        )

    first = classify_backtrace("libLLVM.so+0x10 visit\nlibdriver.so+0x20\nlibdriver.so+0x30")
    assert first == FailureClass("crash", "libLLVM.so+0x10 < libdriver.so+0x20")
    for backtrace in ("k.so+0x10\nlibdriver.so+0x20\nlibdriver.so+0x30", "libc.so.6+0x10\nk.so+0x20\n", ""):
        assert classify_backtrace(backtrace) == FailureClass("crash")


def test_diagnostics_are_compared_without_paths_and_names():
    def classify_build_log(log):
        return classify_failure(
            Outcome.from_detail(Status.FAIL, FailureDetail(FailureKind.ERROR_CODE, "", Phase.BUILD, log=log))
        )

    first = classify_build_log("warning: unused\n/tmp/a1/x.cl:3:9: error: cannot select v12 for i64")
    assert first == classify_build_log("/tmp/b2/y.cl:40:1: error: cannot select v3 for i64")
    assert first != classify_build_log("/tmp/b2/y.cl:40:1: error: invalid address space")
    assert first.kind == "rejected program"
