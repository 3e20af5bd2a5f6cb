"""The cl.xml generator, and the consistency of its output with the overlay."""

import json

import pytest
from click.testing import CliRunner

from piglit_cl import spec
from piglit_cl.spec import CL, generate

REGISTRY = b"""<registry>
<comment>
Copyright Example
Licence text</comment>
<types>
  <type category="define">typedef <type>cl_bitfield</type> <name>cl_mem_flags</name>;</type>
  <type category="define">typedef <type>uint64_t</type> <name>cl_bitfield</name> __attribute__((aligned(8)));</type>
  <type category="define">typedef struct _cl_mem * <name>cl_mem</name>;</type>
  <type category="define">#define <name>CL_MASK</name> 3</type>
  <type category="struct" name="cl_label">
    <member><type>char</type> <name>name</name>[<enum>CL_NAME_SIZE</enum>]</member>
    <member>union { <type>cl_mem</type> buffer; <type>cl_mem</type> mem_object; }</member>
  </type>
</types>
<enums name="Constants"><enum value="3.14f" name="CL_M_PI_F"/></enums>
<enums name="cl_build_status"><enum value="-1" name="CL_BUILD_NONE"/></enums>
<enums name="ErrorCodes.0"><enum value="-1" name="CL_NOT_FOUND"/><enum value="-1" name="CL_NOT_FOUND_KHR"/></enums>
<enums name="Values">
  <enum value="0x10" name="CL_NAME_SIZE"/><enum bitpos="33" name="CL_BIT"/><enum value="CL_BIT" name="CL_ALIAS"/>
  <enum value="(0x3 &lt;&lt; 4)" name="CL_SHIFTED"/><enum value="((cl_bitfield)0 - 1)" name="CL_END"/>
</enums>
<commands>
  <command><proto><type>void</type> * <name>clMap</name></proto>
    <param>const <type>unsigned char</type>** <name>binaries</name></param>
    <param><type>void</type>* <name>pointers</name>[]</param>
    <param>void (CL_CALLBACK* <name>notify</name>)(cl_mem memobj)</param>
  </command>
  <command><proto><type>cl_mem</type> <name>clCreateKHR</name></proto></command>
</commands>
<feature number="1.2"><require><command name="clMap"/></require></feature>
<extensions>
  <extension name="cl_khr_example" revision="0.9.1"><require><command name="clCreateKHR"/></require></extension>
</extensions>
</registry>"""


@pytest.fixture
def run_generator(tmp_path):
    def run_on_xml(xml, *options):
        (tmp_path / "cl.xml").write_bytes(xml)
        arguments = [str(tmp_path / "cl.xml"), "--output-directory", str(tmp_path / "output"), *options]
        return CliRunner().invoke(generate.main, arguments)

    return run_on_xml


def test_generator_writes_every_table(run_generator, tmp_path):
    assert run_generator(REGISTRY).exit_code == 0
    tables = {path.stem: json.loads(path.read_text()) for path in (tmp_path / "output").iterdir()}
    source = tables.pop("source")
    assert (source["copyright"], source["opencl_version"]) == ("Copyright Example", "1.2")
    parameters = {"binaries": "char**", "pointers": "void**", "notify": "callback"}
    assert tables == {
        "constants": {"CL_BUILD_NONE": -1, "CL_NOT_FOUND": -1, "CL_NOT_FOUND_KHR": -1, "CL_NAME_SIZE": 16}
        | {"CL_BIT": 2**33, "CL_ALIAS": 2**33, "CL_SHIFTED": 48, "CL_END": -1},
        "error_names": {"-1": "CL_NOT_FOUND"},
        "typedefs": {"cl_mem_flags": "uint64_t", "cl_bitfield": "uint64_t", "cl_mem": "void*"},
        "structs": {"cl_label": {"name": "char[16]", "buffer": "cl_mem"}},
        "entry_points": {"clMap": {"since": "1.2", "returns": "void*", "parameters": parameters}},
        "extension_entry_points": {
            "clCreateKHR": {"extension": "cl_khr_example", "returns": "cl_mem", "parameters": {}}
        },
        "extensions": {"cl_khr_example": "0.9.1"},
    }


def test_check_reports_outdated_files_and_writes_nothing(run_generator):
    run_generator(REGISTRY)
    result = run_generator(REGISTRY.replace(b'"33"', b'"34"'), "--check")
    assert result.exit_code == 1 and "constants.json" in result.output and "typedefs.json" not in result.output
    assert run_generator(REGISTRY.replace(b"\n", b"\r\n"), "--check").exit_code == 0


@pytest.mark.parametrize(("old", "new", "message"), [(b'"0x10"', b'"1.5"', "CL_NAME_SIZE"), (b"</types>", b"", "line")])
def test_generator_rejects_unsupported_registry(run_generator, old, new, message):
    result = run_generator(REGISTRY.replace(old, new))
    assert result.exit_code == 1 and "cl.xml is not a supported" in result.output and message in result.output


def test_overlay_names_exist_in_generated_tables():
    entry_points, constants = spec.get_entry_points(), spec.get_constants()
    assert len(entry_points) == 115
    assert {code for entry_point in entry_points.values() for code in entry_point.errors} <= constants.keys()
    assert spec.get_queries().keys() <= constants.keys()
    assert {query.entry_point for query in spec.get_queries().values()} <= entry_points.keys()
    assert len(set(spec.get_extensions())) == len(spec.get_extensions())


def test_extension_tables_are_available():
    entry_point = spec.get_extension_entry_points()["clCreateSemaphoreWithPropertiesKHR"]
    assert (entry_point.extension, entry_point.returns) == ("cl_khr_semaphore", "cl_semaphore_khr")
    assert spec.get_underlying_type(entry_point.returns) == "void*"
    assert spec.get_underlying_type("cl_semaphore_payload_khr") == "uint64_t"
    assert CL.SEMAPHORE_TYPE_KHR == 0x203D


def test_error_names_exclude_other_negative_constants():
    names = [spec.get_error_name(code) for code in (0, -1, -1001, 1)]
    assert names == ["CL_SUCCESS", "CL_DEVICE_NOT_FOUND", "CL_PLATFORM_NOT_FOUND_KHR", "error code 1"]
