"""The generated SPIR-V tests: their generator, their verdicts on faulty modules, and their coverage."""

import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from piglit_cl.core.errors import TestError, UsageError
from piglit_cl.core.paths import SUITE
from piglit_cl.opencl.spirv_tools import assemble_spirv, validate_spirv
from piglit_cl.report.spirv_coverage import measure_spirv_coverage
from piglit_cl.results.model import Result
from piglit_cl.spirv import grammar
from piglit_cl.spirv.api_modules import ADD_MODULE
from piglit_cl.spirv.generate import generate_modules
from piglit_cl.spirv.layout import complete_module
from piglit_cl.spirv.module import MODULE_DIRECTORY, Module
from piglit_cl.spirv.source import ModuleSource
from piglit_cl.spirv.table import FAMILIES, load_family
from piglit_cl.spirv.table.environment import declare_name
from piglit_cl.spirv.test import list_spirv_tests

HEADERS = Path("/usr/include/spirv/unified1")
#: Runs three of the suite's tests on the modules in the directory `modules`.
PROFILE = """
from pathlib import Path
from piglit_cl import TestProfile
from piglit_cl.spirv import module
from piglit_cl.spirv.test import SpirvTest

module.MODULE_DIRECTORY = Path(__file__).with_name("modules")
class LocalTest(SpirvTest):
    'A worker loads this profile to find a subclass, and so gets MODULE_DIRECTORY too.'
profile = TestProfile()
for family, name in (("arithmetic", "opsmod"), ("control_flow", "branches"), ("environment", "versions")):
    profile.tests[name] = LocalTest(family, name)
"""


def test_each_row_is_a_test():
    listed = {family: set(tests) for family, tests in list_spirv_tests().items()}
    assert listed == {family: set(load_family(family)) for family in FAMILIES}
    assert sum(path.stat().st_size for path in MODULE_DIRECTORY.rglob("*.spv")) < 5_000_000


def test_generate_needs_the_tools_only_for_a_changed_module(tmp_path, monkeypatch):
    def list_changes(write, *sources):
        return [line.split(":")[0] for line in generate_modules(tmp_path, write, sources)]

    changed = replace(ADD_MODULE, fragments=[ADD_MODULE.fragments[0] | {"default_addend": 20}])
    assert list_changes(True, ADD_MODULE) == ["missing"]
    assert "OpMemoryModel Physical64" in (tmp_path / "api/add.spvasm").read_text()
    monkeypatch.setenv("PATH", "")
    assembly = tmp_path / "api/add.spvasm"
    assembly.write_bytes(assembly.read_bytes().replace(b"\n", b"\r\n"))
    assert (list_changes(True, ADD_MODULE), list_changes(False, changed)) == ([], ["changed"])
    with pytest.raises(UsageError, match="apt install spirv-tools"):
        list_changes(True, changed)
    (tmp_path / "api/add.32.spv").write_bytes((tmp_path / "api/add.64.spv").read_bytes())
    assert list_changes(False, ADD_MODULE) == ["changed"]
    assert (list_changes(True), list(tmp_path.iterdir())) == (["stale"] * 3, [])


@pytest.mark.parametrize(
    ("instruction", "message"),
    [
        ("%x = OpFAdd %uint %uint_1 %uint_2", "spirv-val --target-env opencl2.2"),
        ("%x = OpIAdd %uint %uint_1 %y", "%y is not defined"),
        ("OpKill", "OpenCL has no instruction OpKill"),
    ],
)
def test_generate_rejects_an_invalid_module(tmp_path, instruction, message):
    text = f"""OpEntryPoint Kernel %k "k"
        %k = OpFunction %void None %signature
        %entry = OpLabel
        {instruction}
        OpReturn
        OpFunctionEnd"""
    with pytest.raises(UsageError, match=f"module bad is invalid: .*{message}"):
        generate_modules(tmp_path, True, [ModuleSource("bad", "text", [{"text": text, "variables": {}}])])
    assert not list(tmp_path.iterdir())


def test_layout_declares_what_fragments_use():
    fragment = "%pair = OpTypeStruct %size_t %half8\n%p = OpVariable %global_pair CrossWorkgroup %pair_null"
    lines = complete_module([fragment, fragment], (1, 0), 32).splitlines()
    assert {"OpCapability Float16", "OpCapability Vector16", "OpMemoryModel Physical32 OpenCL"} <= set(lines)
    assert "%pair_k2 = OpTypeStruct %uint %half8" in lines
    assert "%p_k2 = OpVariable %global_pair_k2 CrossWorkgroup %pair_k2_null" in lines
    assert "OpCapability Int64" not in lines


@pytest.mark.parametrize("name", ["Pipes", "BitInstructions", "GroupNonUniformBallot", "SPV_KHR_linkonce_odr"])
def test_an_added_declaration_is_valid(name):
    module = declare_name(Module.load("api/add", 64).with_version((1, 4)), name, {"SPV_KHR_bit_instructions"})
    validate_spirv(module.binary, "spv1.4")
    assert name in module.capabilities + module.extensions


def test_a_missing_module_is_an_error_of_the_suite():
    with pytest.raises(TestError, match="piglit-cl generate"):
        Module.load("api/absent", 64)


@pytest.mark.skipif(not HEADERS.is_dir(), reason="needs spirv-headers")
def test_the_grammar_is_current():
    assert grammar.format_grammar(HEADERS) == (SUITE / "piglit_cl/spirv/grammar.json").read_text()


def measure_modules(paths):
    items = {item for path in paths for item in Module(path.read_bytes()).iter_coverage_items()}
    return measure_spirv_coverage([SimpleNamespace(results={"t": Result("t", covered=sorted(items))})])


def test_each_instruction_and_decoration_has_a_module_or_a_reason():
    coverage = measure_modules(MODULE_DIRECTORY.rglob("*.64.spv"))
    for key in ("spirv_instructions", "spirv_decorations"):
        assert set(coverage[key]["missing"]) == set(coverage[key]["reasons"])
    instructions = coverage["spirv_instructions"]
    assert len(instructions["covered"]) >= 0.99 * instructions["required_count"]
    assert {"OpSMod", "OpenCL.std.printf"} <= set(instructions["covered"])


def test_coverage_separates_untested_from_unsupported():
    instructions = measure_modules([MODULE_DIRECTORY / "api/add.64.spv"])["spirv_instructions"]
    assert "OpSMod" in set(instructions["missing"]) - set(instructions["reasons"])
    assert "Pipes" in instructions["reasons"]["OpReadPipe"]
    assert "1.4" in instructions["reasons"]["OpCopyLogical"]
    assert measure_modules([])["spirv_instructions"]["total"] == 0


def test_a_misread_instruction_fails_only_its_subtests(cli, intel):
    def mutate_module(key, correct, wrong):
        text, count = re.subn(correct, wrong, (MODULE_DIRECTORY / f"{key}.spvasm").read_text())
        assert count == 1
        (cli.folder / f"modules/{key}.64.spv").write_bytes(assemble_spirv(text, "spv1.0"))

    for directory in ("arithmetic/opsmod", "control_flow/branches", "environment/versions"):
        shutil.copytree(MODULE_DIRECTORY / directory, cli.folder / "modules" / directory)
    mutate_module("arithmetic/opsmod/base", "OpSMod %ushort3", "OpSRem %ushort3")
    mutate_module("control_flow/branches/branch_weights", "%then %else 1", "%else %then 1")
    completed = cli.run(cli.write("p.py", PROFILE), "--depth", "quick", "-j1")
    failed = {name for name, status in completed.statuses.items() if status not in ("pass", "skip")}
    assert failed == {"opsmod@short3", "branches@branch weights"}
    assert (completed.statuses["versions@1.4"], completed.statuses["versions@1.6"]) == ("pass", "skip")
    outcome = completed.outcomes["opsmod@short3"]
    assert (outcome.detail.section, outcome.reproducer) == ("SPIR-V 3.3.13", "")
    assert "spirv instruction OpSMod" in completed.run.results["opsmod"].covered
    source = cli("repro", completed.folder, "opsmod@short3", "--c").out
    assert source.count("clEnqueueNDRangeKernel(") == 1
    assert "clCreateProgramWithIL" in source


def test_the_commands_of_the_manual(cli, intel):
    """One test replaces the whole group."""
    script = re.search(r"```sh\n(.*?)```", (SUITE / "docs/spir-v.md").read_text(), re.DOTALL)[1]
    run, coverage = (shlex.split(line)[1:] for line in script.replace("spir-v@", "spir-v@bit@opnot").splitlines())
    assert cli(*run, "-j1").code == 0
    assert re.search(r"SPIR-V instructions tested: \d+ of \d+\n  \d+ of the \d+ that the devices", cli(*coverage).out)
