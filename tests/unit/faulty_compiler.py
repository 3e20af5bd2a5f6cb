"""Runs one bundled kernel test with a fault injected into `TestContext.build`."""

PROFILE = """
from piglit_cl.framework.context import TestContext
from piglit_cl.opencl.program_source import ProgramSource
from piglit_cl.opencl.session import BuildError
from piglit_cl.spec import CL

original_build = TestContext.build

def patched_build(context, source, options):
    def build(data, options):
        return original_build(context, ProgramSource(data), options)

    return build_with_fault(build, source.data, options)

TestContext.build = patched_build

@test
def bundled(cl):
    add_python_tests(Group(), SUITE / "tests/cl/program" / {directory!r})[{name!r}].run(cl)
"""


def run_with_fault(cli, fault, test_path, subtests=".*"):
    """Return the statuses, skips apart, of the subtests that the regular expression `subtests` matches.

    `fault` defines `build_with_fault(build, source, options)`. `test_path` is "DIRECTORY/TEST NAME".
    """
    directory, _, name = test_path.rpartition("/")
    profile = cli.profile(PROFILE.format(directory=directory, name=name) + fault)
    done = cli.run(profile, "-j1", "--skips", cli.write("skips.txt", f"bundled@(?!({subtests})$)\n"))
    return {name.removeprefix("bundled@"): status for name, status in done.statuses.items() if status != "skip"}
