"""The order in which jobs start."""

from piglit_cl.planning.profile import ProfileEntry

#: The suite's tests that take longest on some driver, or wait for a hang, longest first. If one of them started
#: last, the other slots would be idle until it ends. `python -m benchmarks DRIVER longest` lists a driver's.
LONG_TESTS = (
    "program@execute@device enqueue sub-group queries",
    "program@execute@barrier beside an untaken loop",
    "limits@barrier count",
    "program@execute@builtin@math@lgamma_r",
    "api@clenqueuecopyimagetobuffer and clenqueuecopybuffertoimage",
    "api@clenqueuereadimage and clenqueuewriteimage",
    "api@clenqueuecopyimage",
    "program@execute@random",
    "program@execute@builtin@misc@shuffle2",
    "program@execute@builtin@misc@shuffle",
    "program@execute@builtin@memory@vloadn",
    "api@clenqueuefillimage",
    "program@execute@image sampler argument",
    "program@execute@image sampler constant",
)


def get_start_order(entry: ProfileEntry) -> tuple[list[tuple[str, str]], int]:
    """Return a sort key. Entries are grouped by environment, since a change of environment restarts the worker."""
    return sorted(entry.env.items()), LONG_TESTS.index(entry.name) if entry.name in LONG_TESTS else len(LONG_TESTS)
