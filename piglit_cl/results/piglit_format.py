"""piglit's results file: we write version 10 and read 7 to 10. Our own fields are under the key "piglit-cl"."""

import bz2
import gzip
import json
import lzma
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from piglit_cl.core.errors import UsageError
from piglit_cl.results.fields import get_field
from piglit_cl.results.model import SEPARATOR, Outcome, Result, Run, Status
from piglit_cl.results.serialization import deserialize_expectation_files, deserialize_result, serialize_result

VERSION = 10
#: The version of what is under the key "piglit-cl". Format 2 adds `gate`, and 3 and 4 what the journal's do.
FORMAT = 4
_EXTENSION_KEY = "piglit-cl"
#: The oldest version that piglit itself reads.
_OLDEST_VERSION = 7
_OPENERS: dict[str, Callable[..., Any]] = {".bz2": bz2.open, ".gz": gzip.open, ".xz": lzma.open}
#: A file may expand to this many bytes, or to this multiple of its size if that is more.
_MAX_EXPANDED_BYTES, _MAX_COMPRESSION_RATIO = 128 << 20, 200
#: An unfinished run of piglit has only this file, and one file for each test under tests/.
_METADATA_FILE = "metadata.json"
#: What a results directory may hold, in order of preference.
RESULT_FILES = (*(f"results.json{suffix}" for suffix in (*_OPENERS, "")), _METADATA_FILE)
_READ_ERRORS = (
    OSError,
    EOFError,
    ValueError,
    KeyError,
    TypeError,
    AttributeError,
    RecursionError,
    lzma.LZMAError,
    zlib.error,
)


def _get_piglit_status(status: Status) -> str:
    return "warn" if status in (Status.FLAKY, Status.ERROR) else status.value


def _serialize_time(start: float, end: float) -> dict[str, Any]:
    return {"__type__": "TimeAttribute", "start": start, "end": end}


def encode_results(run: Run) -> bytes:
    info = {key: str(value) for key, value in run.info.items() if key != "environment"}
    document = {
        "__type__": "TestrunResult",
        "results_version": VERSION,
        "name": run.name,
        "options": run.options,
        "info": {"system": info, "environment": run.info.get("environment", {})},
        "time_elapsed": _serialize_time(run.start, run.end),
        "tests": {name: _serialize_test(result) for name, result in run.results.items()},
        "totals": _compute_totals(run),
        _EXTENSION_KEY: {"format": FORMAT, "info": run.info, "gate": run.expectation_files},
    }
    return bz2.compress(json.dumps(document).encode(), compresslevel=1)


def _serialize_test(result: Result) -> dict[str, Any]:
    messages = [f"{name}: {o.status.value}: {o.message}\n" for name, o in result.iter_leaf_outcomes() if o.message]
    extension = serialize_result(result)
    return {
        "__type__": "TestResult",
        "result": _get_piglit_status(result.status),
        "subtests": {name: _get_piglit_status(o.status) for name, o in result.get_subtest_outcomes().items()}
        | {"__type__": "Subtests"},
        "out": "".join(messages) + result.out,
        "err": result.err,
        "command": result.command,
        "returncode": result.returncode,
        "time": _serialize_time(result.start, result.end),
        "environment": "",
        "dmesg": "",
        "exception": None,
        "traceback": None,
        "images": None,
        "pid": [],
        _EXTENSION_KEY: {key: extension[key] for key in ("outcome", "subtests", "out", "covered")},
    }


def _compute_totals(run: Run) -> dict[str, dict[str, int]]:
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for result in run.results.values():
        counts = Counter(_get_piglit_status(outcome.status) for _, outcome in result.iter_leaf_outcomes())
        levels = result.name.split(SEPARATOR)
        depth = len(levels) + bool(result.subtests)
        for group in {"root", *(SEPARATOR.join(levels[:n]) for n in range(depth))}:
            totals[group].update(counts)
    return {
        group: {_get_piglit_status(s): counts[_get_piglit_status(s)] for s in Status}
        for group, counts in totals.items()
    }


def read_results(path: Path) -> Run:
    """Reads our files and piglit's own."""
    try:
        document = json.loads(_read_expanded_bytes(path))
        extension = document.get(_EXTENSION_KEY, {})
        if (version := document["results_version"]) > VERSION or extension.get("format", FORMAT) > FORMAT:
            raise UsageError(f"{path}: written in a newer format; upgrade piglit-cl to read it")
        if version < _OLDEST_VERSION:
            raise UsageError(
                f"{path}: piglit's format {version} is too old; {_OLDEST_VERSION} to {VERSION} can be read"
            )
        tests = _read_unfinished_tests(path.with_name("tests")) if path.name == _METADATA_FILE else document["tests"]
        results = {name: _read_test(name, test) for name, test in tests.items()}
        info = get_field(extension, "info", dict, {}) or _extract_piglit_info(document, results)
        start, end = _read_time(document.get("time_elapsed"))
        name = document["name"] or path.parent.name
        return Run(
            name,
            info,
            document.get("options") or {},
            start,
            max(start, end),
            results,
            deserialize_expectation_files(extension),
        )
    except _READ_ERRORS as error:
        raise UsageError(f"{path}: not a results file ({type(error).__name__}: {error})") from error


def _read_expanded_bytes(path: Path) -> bytearray:
    limit, data = max(_MAX_EXPANDED_BYTES, _MAX_COMPRESSION_RATIO * path.stat().st_size), bytearray()
    with _OPENERS.get(path.suffix, open)(path, "rb") as file:
        while chunk := file.read(1 << 22):
            data += chunk
            if len(data) > limit:
                raise UsageError(f"{path}: expands to over {limit >> 20} MiB, the limit for a file of its size")
    return data


def _read_unfinished_tests(directory: Path) -> dict[str, Any]:
    """A later file replaces an earlier one. As in piglit, a truncated file is ignored."""
    tests: dict[str, Any] = {}
    for file in sorted(directory.glob("*.json"), key=lambda file: int(file.stem)):
        with suppress(ValueError):
            tests |= json.loads(file.read_bytes())
    return tests


def _read_time(time: dict[str, float] | float | None) -> tuple[float, float]:
    """Version 7 has a duration."""
    return (float(time["start"]), float(time["end"])) if isinstance(time, dict) else (0.0, float(time or 0))


def _extract_piglit_info(document: dict[str, Any], results: dict[str, Result]) -> dict[str, Any]:
    """piglit's tests print what they ran on. `clinfo`, at the top until version 10, lists all that is installed."""
    system = document.get("info", {}).get("system") or {key: document.get(key) for key in ("uname", "clinfo")}
    info: dict[str, Any] = {"system": system, "suite_version": "piglit"}
    for key in ("platform", "device"):
        pattern = re.compile(rf"^#   {key.title()}: (.+)", re.MULTILINE)
        if names := {name for result in results.values() for name in pattern.findall(result.out)}:
            info[key] = " + ".join(sorted(names))
    described = rf"Device Name +{re.escape(info.get('device', ''))}\n(?:.*\n)*? +Driver Version +(.+)"
    if driver := re.search(described, system.get("clinfo") or ""):
        info["driver"] = driver[1]
    return info


def _read_test(name: str, test: dict[str, Any]) -> Result:
    record: dict[str, Any] = {key: str(test.get(key) or "") for key in ("out", "err", "command")}
    record["start"], record["end"] = _read_time(test.get("time"))
    record |= {"name": name, "returncode": test.get("returncode")}
    if _EXTENSION_KEY in test:
        return deserialize_result(record | test[_EXTENSION_KEY])
    statuses = test.get("subtests") or {}
    subtests = {sub: Outcome(Status(status_name)) for sub, status_name in statuses.items() if sub != "__type__"}
    record["err"] += "".join(f"\n{key}:\n{test[key]}" for key in ("exception", "traceback", "dmesg") if test.get(key))
    status = Status(test["result"])
    # piglit gives a test the status of its worst subtest.
    explained = any(outcome.status is status for outcome in subtests.values())
    return Result(**record, outcome=Outcome(Status.PASS if explained else status), subtests=subtests)
