"""The stored keys of a run's settings and options."""

from dataclasses import asdict

from piglit_cl.core.settings import Settings
from piglit_cl.executor.supervisor import Scheduling
from piglit_cl.results.model import Run
from piglit_cl.runner.header import RunOptions, deserialize_options, serialize_options, serialize_settings

OPTIONS = RunOptions(
    Settings(5, "exhaustive", "spirv", "-w", 4, "cc", 99),
    Scheduling(3, 7.0, True, True),
    {"POCL_A": "1"},
    "tcp://scheduler",
    9,
)
STORED_INFO = {
    "seed": 5,
    "depth": "exhaustive",
    "compile_mode": "spirv",
    "build_options": "-w",
    "stride": 4,
    "il_compiler": "cc",
    "max_values": 99,
}
STORED_OPTIONS = {
    "jobs": 3,
    "timeout": 7.0,
    "isolate": True,
    "all_concurrent": True,
    "env": ["POCL_A"],
    "scheduler": "tcp://scheduler",
    "max_fails": 9,
}


def test_options_round_trip_through_stored_keys():
    assert (serialize_settings(OPTIONS.settings), serialize_options(OPTIONS)) == (STORED_INFO, STORED_OPTIONS)
    info = STORED_INFO | {"environment": {"POCL_A": "1", "POCL_INHERITED": "2"}}
    assert deserialize_options(Run("run", info, STORED_OPTIONS, 0)) == OPTIONS


def test_every_field_has_stored_key():
    fields = asdict(OPTIONS)
    assert len(fields.pop("settings")) == len(STORED_INFO)
    assert len(fields.pop("scheduling") | fields) == len(STORED_OPTIONS)


def test_absent_settings_have_defaults():
    run = Run("run", {"seed": 5, "environment": {}}, STORED_OPTIONS, 0)
    assert deserialize_options(run).settings == Settings(seed=5)
