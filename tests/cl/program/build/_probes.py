"""Evaluates many compile-time and run-time expressions in one program, with a subtest for each probe."""

from dataclasses import dataclass, field

import numpy as np

from piglit_cl.core.device import format_version
from piglit_cl.numeric.compare import LegalValues
from piglit_cl.numeric.types import SCALARS
from piglit_cl.opencl.tracing import get_tracer
from piglit_cl.spec.requirements import with_language
from piglit_cl.testing.batching import run_batched

#: The contents of the kernel argument `in`.
INPUT = np.array([0, 1, 2, 3, 5, 8, 13, 21], np.int32)


@dataclass(eq=False)
class Probe:
    """One subtest. The identifiers that it declares must differ from those of the test's other probes.

    `values` maps an `int` expression, or a `#if` line (1 if taken), to its expected value or a tuple of allowed values.
    A probe without values only has to build. `declarations` is placed at program scope, and `body` in the kernel's
    outermost scope. `requirements` holds keyword arguments for `cl.require`.
    """

    name: str
    values: dict = field(default_factory=dict)
    declarations: str = ""
    body: str = ""
    options: str = ""
    requirements: dict = field(default_factory=dict)
    #: The lowest OpenCL C version.
    since: tuple = (1, 0)


def make_macro_probe(name, value, **probe_arguments):
    """Return a probe that macro `name` equals `value` in `#if`, or is undefined if `value` is None."""
    if value is None:
        return Probe(name, {f"#if defined({name})": 0}, **probe_arguments)
    return Probe(name, {f"#if defined({name})": 1, f"#if {name} + 0 == {value}": 1}, **probe_arguments)


def _generate_source(probes):
    lines = [probe.declarations for probe in probes]
    lines += ["kernel void probe(global const int *in, global int *out)", "{"]
    for probe in probes:
        lines.append(probe.body)
        for expression in probe.values:
            if expression.startswith("#if"):
                lines += [expression, "*out++ = 1;", "#else", "*out++ = 0;", "#endif"]
            else:
                lines.append(f"*out++ = (int)({expression});")
    return "\n".join([*lines, "}", ""])


def run_probes(cl, probes, language=None, prefix=""):
    """Run each probe as a subtest, in a shared program. With language=None, no -cl-std is passed."""
    cl.require(features="compiler")
    version = language or min(cl.info.language, (1, 2))

    def check_requirements(probe):
        cl.require(**probe.requirements)
        if version < probe.since:
            cl.skip(f"needs OpenCL C {format_version(probe.since)}")

    def evaluate_probes(batch):
        options = " ".join(probe.options for probe in batch if probe.options)
        program = cl.build(_generate_source(batch), with_language(options, language) if language else options)
        expressions = [(probe, expression) for probe in batch for expression in probe.values]
        if not expressions:
            return {}
        out = cl.output(np.int32, len(expressions))
        cl.launch(program, "probe", cl.buffer(INPUT), out, global_size=[1])
        return dict(zip(expressions, out.read().reshape(-1, 1)))

    def check_probe(probe, actual_values, _index):
        mismatches = []
        for expression, expected in probe.values.items():
            allowed = expected if isinstance(expected, tuple) else (expected,)
            element = actual_values[probe, expression]
            actual = int(element[0])
            if not any((actual - value) % 2**32 == 0 for value in allowed):
                legal = np.array([value % 2**32 for value in allowed], np.uint32).view(np.int32)
                if not legal.min() <= actual <= legal.max():
                    get_tracer().note_wrong_values(element, LegalValues(np.array([True]), legal.min(), legal.max()))
                mismatches.append(
                    f"{expression}: expected {' or '.join(str(int(value)) for value in allowed)}, got {actual}"
                )
        cl.check(not mismatches, "; ".join(mismatches))

    run_batched(
        cl,
        probes,
        evaluate_probes,
        check_probe,
        get_name=lambda probe: probe.name,
        require=check_requirements,
        prefix=prefix,
    )


def get_newest_language(cl):
    return max(cl.info.languages)


def get_type_requirements(type_name):
    """Return the `Probe` arguments that a use of the scalar type `type_name` requires."""
    scalar = SCALARS[type_name]
    return {"requirements": {"features": scalar.feature}, "declarations": scalar.pragma}
