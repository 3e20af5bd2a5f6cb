"""The tests that a campaign sends to workers."""

import time
from dataclasses import dataclass
from pathlib import Path

from piglit_cl.formats.program.parse import parse_text
from piglit_cl.formats.program.run import run_program
from piglit_cl.formats.python import PythonTest
from piglit_cl.framework.context import TestContext
from piglit_cl.framework.test import Test
from piglit_cl.fuzz.features import FeatureSet, find_available_features
from piglit_cl.fuzz.generator.kernel import generate_program
from piglit_cl.fuzz.launch import PreparedKernel, launch_kernel, prepare_kernel
from piglit_cl.testing.kernel_fixture import KernelFixture


class FeatureQuery(Test):
    """Reports the fields of the device's FeatureSet in `Outcome.measured`."""

    def run_in_worker(self, context: TestContext) -> None:
        features = find_available_features(KernelFixture(context), context.settings.build_options)
        context.outcome.measured = {"names": sorted(features.names), "max_group_size": features.max_group_size}


@dataclass
class PreparedKernelTest(PythonTest):
    kernel: PreparedKernel

    def run(self, cl: KernelFixture) -> None:
        launch_kernel(cl, self.kernel)


@dataclass
class RandomKernelTest(Test):
    """Reports the seconds for generating and interpreting as `host_seconds` in `Outcome.measured`."""

    seed: int
    features: FeatureSet

    def run_in_worker(self, context: TestContext) -> None:
        start = time.perf_counter()
        test = PreparedKernelTest(prepare_kernel(generate_program(self.seed, self.features)))
        host_seconds = time.perf_counter() - start
        context.reset_timeout()
        test.run_in_worker(context)
        context.outcome.measured["host_seconds"] = round(host_seconds, 4)


@dataclass
class ProgramTextTest(Test):
    """Runs the text of a .cl file."""

    text: str

    def run_in_worker(self, context: TestContext) -> None:
        run_program(parse_text(self.text, Path("reproducer.cl")), context)
