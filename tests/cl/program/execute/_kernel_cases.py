"""Families of small kernels with host models. Each case is a kernel of its own, since fusing them hides bugs."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from piglit_cl.numeric.types import UINT, Scalar
from piglit_cl.testing.batching import run_batched, split_into_cases
from piglit_cl.testing.ndrange import fit_local_size, format_size

GROUP_COUNT = 3


@dataclass(frozen=True)
class KernelCase:
    name: str
    #: Defines `kernel void NAME(global T *out, global const T *in, uint...)`. Other program-scope names start with
    #: NAME. `N` is the work-group size, and `T` is `scalar`.
    source: str
    #: Takes the inputs of one work-group, and returns its outputs.
    model: Callable
    local_size: tuple = (64,)
    scalar: Scalar = UINT
    #: The values of the uint arguments.
    arguments: tuple = ()
    #: Inputs for each work-group. The default is one for each work-item.
    input_count: int = 0
    features: str = ""
    version: str | None = None

    @property
    def kernel_name(self):
        return "k_" + re.sub(r"\W+", "_", self.name)

    def render_source(self):
        replacements = {"N": str(math.prod(self.local_size)), "T": self.scalar.name}
        source = re.sub(r"\b[NT]\b", lambda match: replacements[match[0]], self.source)
        return f"{self.scalar.pragma}\n" + source.replace("NAME", self.kernel_name)

    def generate_inputs(self, rng):
        """Integers are below 2^31. Floats are small integers, so that their sums are exact in any order."""
        shape = GROUP_COUNT, self.input_count or math.prod(self.local_size)
        low, high = (-4000, 4000) if self.scalar.is_float else (0, 2**31)
        return rng.integers(low, high, shape).astype(self.scalar.dtype)


def check_case(cl, case, program):
    if fit_local_size(cl, program, case.kernel_name, case.local_size) != case.local_size:
        cl.skip(f"needs work-groups of {format_size(case.local_size)}")
    inputs = case.generate_inputs(cl.rng)
    expected = np.ravel([case.model(row) for row in inputs]).astype(case.scalar.dtype)
    arguments = cl.output(expected.dtype, expected.size), cl.buffer(inputs), *map(np.uint32, case.arguments)
    global_size = [GROUP_COUNT * case.local_size[0], *case.local_size[1:]]
    sizes = {"global_size": global_size, "local_size": case.local_size}
    cl.launch(program, case.kernel_name, *arguments, **sizes, expected={0: expected})


def run_kernel_cases(cl, cases, language=None):
    """Give each case a subtest. The kernels share one program."""
    run_batched(
        cl,
        cases,
        lambda batch: cl.build("".join(case.render_source() for case in batch), language=language),
        lambda case, program, _index: check_case(cl, case, program),
        get_name=lambda case: case.name,
        require=lambda case: cl.require(features=f"{case.features} {case.scalar.feature}", version=case.version),
        split=split_into_cases,
    )
