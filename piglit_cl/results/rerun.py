"""The shell command that reruns one test or subtest of a stored run, on any machine."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from piglit_cl.core.printing import escape_control_characters
from piglit_cl.results.model import SEPARATOR, WHOLE_TEST, Result, Run, normalize_name_level
from piglit_cl.results.patterns import escape_name, has_alternation

#: The results directory of every rerun, relative to the working directory.
RERUN_DIRECTORY = "rerun"
#: The trailing options whose values the shell expands.
_SHELL_REFERENCES = re.compile(r'( --env (\w+)="\$\2")*$')
#: Variables that name a directory which the driver writes.
_OUTPUT_VARIABLE = re.compile(r"CACHE|DUMP|TE?MP|LOG")
#: --platform and --device replace these.
_DEVICE_VARIABLES = ("PIGLIT_CL_PLATFORM", "PIGLIT_CL_DEVICE")


def format_rerun_command(result: Result, name: str, run: Run | None = None) -> str:
    """Return the command that reruns `name`: the full name of `result`, or of one of its subtests.

    Pass `run` for a stored result, since earlier releases stored commands with local paths.
    A command that another tool stored is returned unchanged.
    """
    references = _SHELL_REFERENCES.search(result.command)
    assert references
    try:
        words = shlex.split(result.command[: references.start()])
    except ValueError:
        return result.command
    if words[:2] != ["piglit-cl", "run"] or words[4:5] != ["-o"]:
        return result.command
    source, has_selection = words[2], words[5:6] == ["-t"]
    options = words[7 if has_selection else 5 :]
    if run and words[3] != RERUN_DIRECTORY:
        source, options = get_portable_source(source, run), list(make_options_portable(options, run))
    selection = words[5:7] if has_selection else []
    subtest = name.removeprefix(result.name + SEPARATOR)
    if subtest in result.subtests and subtest != WHOLE_TEST:
        # A test file that is the only source is named by its stem.
        test = result.name if has_selection else normalize_name_level(PurePath(source).stem)
        full_name = escape_control_characters(test + SEPARATOR + subtest)
        selection = ["-t", escape_name(full_name) if has_alternation(full_name) else full_name]
    return shlex.join([*words[:2], source, RERUN_DIRECTORY, "-o", *selection, *options]) + references[0]


def get_portable_source(path: str, run: Run) -> str:
    """Return `path` as the command line of `run` gave it, or as the name of an installed profile."""
    sources = dict(zip(run.options.get("sources", ()), run.options.get("profile", ())))
    if not PurePath(source := sources.get(path, path)).is_absolute():
        return f"./{source}" if source.startswith("-") else source
    return PurePath(path).stem if PurePath(path).match("piglit_cl/bundled/profiles/*.py") else path


def make_options_portable(options: Sequence[str], run: Run) -> Iterator[str]:
    """Select the driver by its platform's name, and omit the variables that have local paths.

    A path that the user gave with --env or --opencl-library stays, unless the driver writes to it.
    """
    if "--platform" not in options and run.info.get("platform"):
        yield from ("--platform", run.info["platform"])
    words = iter(options)
    for word in words:
        if word == "--device":  # PLATFORM:DEVICE becomes the index within the platform.
            yield from (word, next(words, "").rpartition(":")[2])
        elif word == "--env":
            name, _, value = next(words, "").partition("=")
            is_local = "/" in value and (name not in run.options.get("env", ()) or _OUTPUT_VARIABLE.search(name))
            if not (is_local or name in _DEVICE_VARIABLES):
                yield from (word, f"{name}={value}")
        else:
            yield word
