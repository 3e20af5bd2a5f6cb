"""The stored form of outcomes, results and run headers. These keys are the format; field names are not."""

from collections.abc import Mapping
from typing import Any

from piglit_cl.core.failure import FailureDetail, FailureKind, Phase
from piglit_cl.results.fields import NUMBER, get_field
from piglit_cl.results.model import Outcome, Result, Run, Status

Record = dict[str, Any]

#: The fields of a run's `info` and `options` that every format has, and those that later formats added.
_REQUIRED_INFO = {
    **dict.fromkeys(("platform", "device", "device_version", "driver", "tested_version", "suite_version"), str),
    **dict.fromkeys(("depth", "compile_mode", "build_options"), str),
    "seed": int,
    "embedded_runtime": bool,
    "environment": dict,
}
_OPTIONAL_INFO = {
    "stride": int,
    "max_values": int,
    "device_index": str,
    "driver_build": str,
    "suite_build": str,
    "extensions": list,
    "il_compiler": str,
}
_REQUIRED_OPTIONS = {"profile": list, "jobs": int | None, "timeout": NUMBER, "isolate": bool, "all_concurrent": bool}
_OPTIONAL_OPTIONS: Record = {
    "sources": list,
    "env": list,
    "shard": dict | None,
    "tests_digest": str,
    "max_fails": int | None,
}
_OPTIONAL_OPTIONS |= dict.fromkeys(("scheduler", "cl_version"), str | None)
_EXPECTATION_FIELDS = {"flakes": list, "skips": list, "unmatched": list, "flake_names": dict, "skip_names": dict}


def serialize_outcome(outcome: Outcome) -> Record:
    optional = {
        "message": outcome.message,
        "measured": outcome.measured,
        "reproducer": outcome.reproducer,
        "signature": outcome.signature,
        "detail": outcome.detail and _serialize_detail(outcome.detail),
        "recording": outcome.recording,
    }
    return {"status": outcome.status.value} | {key: value for key, value in optional.items() if value}


def deserialize_outcome(record: Mapping[str, Any]) -> Outcome:
    status = Status(get_field(record, "status", str))
    if len(record) == 1:
        return Outcome(status)
    return Outcome(
        status,
        message=get_field(record, "message", str, ""),
        measured=get_field(record, "measured", dict, {}),
        reproducer=get_field(record, "reproducer", str, ""),
        signature=get_field(record, "signature", dict, {}, item_type=str),
        detail=_deserialize_detail(get_field(record, "detail", dict)) if "detail" in record else None,
        recording=get_field(record, "recording", str, ""),
    )


def _serialize_detail(detail: FailureDetail) -> Record:
    record = {
        "kind": detail.kind.value,
        "description": detail.description,
        "phase": detail.phase and detail.phase.value,
        "subject": detail.subject,
        "expected": detail.expected,
        "actual": detail.actual,
        "section": detail.section,
        "signal": detail.signal,
        "valid_use": detail.is_valid_use,
        "log": detail.log,
        "call": detail.call,
        "backtrace": detail.backtrace,
    }
    return {key: value for key, value in record.items() if value not in (None, "")}


def _deserialize_detail(record: Mapping[str, Any]) -> FailureDetail:
    return FailureDetail(
        kind=FailureKind(get_field(record, "kind", str)),
        description=get_field(record, "description", str, ""),
        phase=Phase(record["phase"]) if "phase" in record else None,
        subject=get_field(record, "subject", str, ""),
        expected=get_field(record, "expected", str, ""),
        actual=get_field(record, "actual", str, ""),
        section=get_field(record, "section", str, ""),
        signal=get_field(record, "signal", str, ""),
        is_valid_use=get_field(record, "valid_use", bool | None, None),
        log=get_field(record, "log", str, ""),
        call=get_field(record, "call", str, ""),
        backtrace=get_field(record, "backtrace", str, ""),
    )


def serialize_result(result: Result) -> Record:
    return {
        "name": result.name,
        "outcome": serialize_outcome(result.outcome),
        "subtests": {name: serialize_outcome(outcome) for name, outcome in result.subtests.items()},
        "out": result.out,
        "err": result.err,
        "returncode": result.returncode,
        "start": result.start,
        "end": result.end,
        "command": result.command,
        "covered": result.covered,
    }


def deserialize_result(record: Mapping[str, Any]) -> Result:
    subtests = get_field(record, "subtests", dict, item_type=dict)
    return Result(
        name=get_field(record, "name", str),
        outcome=deserialize_outcome(get_field(record, "outcome", dict)),
        subtests={name: deserialize_outcome(outcome) for name, outcome in subtests.items()},
        out=get_field(record, "out", str, ""),
        err=get_field(record, "err", str, ""),
        returncode=get_field(record, "returncode", int | None, None),
        start=get_field(record, "start", NUMBER, 0.0),
        end=get_field(record, "end", NUMBER, 0.0),
        command=get_field(record, "command", str, ""),
        covered=get_field(record, "covered", list, [], item_type=str),
    )


def serialize_run_header(run: Run) -> Record:
    return {
        "name": run.name,
        "info": run.info,
        "options": run.options,
        "start": run.start,
        "gate": run.expectation_files,
    }


def deserialize_run_header(record: Mapping[str, Any]) -> Run:
    info, options = get_field(record, "info", dict), get_field(record, "options", dict)
    _validate_fields(info, _REQUIRED_INFO, _OPTIONAL_INFO)
    _validate_fields(options, _REQUIRED_OPTIONS, _OPTIONAL_OPTIONS)
    if options.get("shard"):
        _validate_fields(options["shard"], dict.fromkeys(("count", "start", "selection"), int), {})
    name, start = get_field(record, "name", str), get_field(record, "start", NUMBER)
    return Run(name, info, options, start, expectation_files=deserialize_expectation_files(record))


def deserialize_expectation_files(record: Mapping[str, Any]) -> Record:
    """Return the field `gate` of `record`, which format 1 lacks."""
    gate = get_field(record, "gate", dict, {})
    _validate_fields(gate, {}, _EXPECTATION_FIELDS)
    baselines = get_field(gate, "baselines", dict, {})
    _validate_fields(baselines, dict.fromkeys(baselines, list), {})
    return gate


def _validate_fields(record: Mapping[str, Any], required: Mapping[str, Any], optional: Mapping[str, Any]) -> None:
    """Lists and objects among these fields hold only strings."""
    for key, expected_type in (*required.items(), *optional.items()):
        if key in required or key in record:
            get_field(record, key, expected_type, item_type=str if expected_type in (list, dict) else None)
