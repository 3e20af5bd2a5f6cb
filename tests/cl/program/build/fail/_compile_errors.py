"""Programs that the compiler must reject, each with a valid variant that differs from it in one fragment.

A case belongs here only if the specification calls the construct an error, illegal or impossible. Constructs that it
only calls "not supported", or for which C99 only requires a diagnostic, are excluded.
"""

from collections import defaultdict
from dataclasses import dataclass

from piglit_cl.core.device import parse_version
from piglit_cl.core.errors import Skip
from piglit_cl.spec.requirements import choose_language, with_language
from piglit_cl.testing.batching import run_batched

PARAMETERS = "global int *g, local int *l, constant int *c, global float4 *v, global int4 *w"


@dataclass(eq=False)
class CompileErrorCase:
    """In `source`, `$` is replaced by `valid` or `invalid`, and `NAME` by an identifier unique to the case."""

    name: str
    section: str
    source: str
    valid: str
    invalid: str
    since: str = "1.0"
    until: str | None = None
    features: str = ""
    #: The case skips on a device with this feature, which makes the invalid variant valid.
    absent_feature: str | None = None

    def generate_source(self, fragment, index):
        """The source always has a kernel, since some drivers reject a program without one."""
        extra_kernel = "" if "kernel void" in self.source else "\nkernel void NAME_kernel(void) {}"
        return (self.source + extra_kernel).replace("$", fragment).replace("NAME", f"case_{index}") + "\n"


def make_statement_case(name, section, body, valid, invalid, **conditions):
    """Return a case whose `body` is in a kernel with the parameters `PARAMETERS`."""
    return CompileErrorCase(name, section, f"kernel void NAME({PARAMETERS}) {{ {body} }}", valid, invalid, **conditions)


def make_parameter_case(name, section, valid, invalid, declarations="", **conditions):
    """Return a case whose fragment is a kernel parameter."""
    return CompileErrorCase(
        name, section, f"{declarations} kernel void NAME(global int *g, $) {{ *g = 1; }}", valid, invalid, **conditions
    )


def check_compile_errors(cl, cases):
    """Give each case a subtest. Valid variants with the same options share a program."""
    cl.require(features="compiler")

    def get_build_options(case):
        cl.require(features=case.features)
        if case.absent_feature in cl.info.features:
            cl.skip(f"needs a device without the feature {case.absent_feature}")
        max_language = parse_version(case.until) if case.until else None
        return with_language("", choose_language(cl.info, parse_version(case.since), max_language, or_3_0=True))

    def build_valid_variants(batch):
        options = get_build_options(batch[0])
        log = cl.build_log("".join(case.generate_source(case.valid, cases.index(case)) for case in batch), options)
        cl.check(
            log is None, f"the valid variant does not build, so rejection of the invalid one is inconclusive: {log}"
        )

    def check_rejection(case, *_):
        source, options = case.generate_source(case.invalid, cases.index(case)), get_build_options(case)
        cl.check(
            cl.try_build(source, options) is None,
            f"expected a compile error (OpenCL C {case.section}), but this built with '{options}':\n{source.strip()}",
        )

    by_options = defaultdict(list)
    for case in cases:
        try:
            by_options[get_build_options(case)].append(case)
        except Skip:
            by_options[None].append(case)
    for batch in by_options.values():
        run_batched(
            cl, batch, build_valid_variants, check_rejection, get_name=lambda case: case.name, require=get_build_options
        )
