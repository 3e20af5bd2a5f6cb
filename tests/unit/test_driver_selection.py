"""Which driver and which OpenCL library a run tests, and how it identifies their build."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from test_pytest_plugin import Project

from piglit_cl.opencl import icd

SIMPLE_TEST = "@test\ndef t(cl): cl.check(True, '')"
#: A libOpenCL.so with one device, and only the entry points that opening it needs.
VENDOR_SOURCE = r"""
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <string.h>
int get_compiler_version(void);
static long object[64];
static cl_int answer(const void *data, size_t size, void *value, size_t *size_ret) {
    if (value) memcpy(value, data, size);
    if (size_ret) *size_ret = size;
    return 0;
}
#define OUT size_t size, void *value, size_t *size_ret
#define TEXT(text) answer(text, sizeof text, value, size_ret)
#define VALUE(type, x) answer(&(type){x}, sizeof(type), value, size_ret)
#define LIST { if (items) *items = (void *)object; if (count) *count = get_compiler_version() > 0; return 0; }
#define CREATE { if (code) *code = 0; return (void *)object; }
cl_int clGetPlatformIDs(cl_uint n, cl_platform_id *items, cl_uint *count) LIST
cl_int clGetDeviceIDs(cl_platform_id p, cl_device_type t, cl_uint n, cl_device_id *items, cl_uint *count) LIST
cl_int clGetPlatformInfo(cl_platform_id p, cl_platform_info name, OUT) {
    return name == CL_PLATFORM_VERSION ? TEXT("OpenCL 1.2 ") : TEXT("Acme");
}
cl_int clGetDeviceInfo(cl_device_id d, cl_device_info name, OUT) {
    switch (name) {
    case CL_DEVICE_PLATFORM: return VALUE(void *, object);
    case CL_DEVICE_TYPE: case CL_DEVICE_SINGLE_FP_CONFIG: return VALUE(cl_ulong, 4);
    case CL_DEVICE_COMPILER_AVAILABLE: case CL_DEVICE_IMAGE_SUPPORT: return VALUE(cl_bool, 0);
    default: return TEXT("OpenCL 1.2 Acme");
    }
}
cl_context clCreateContext(const cl_context_properties *p, cl_uint n, const cl_device_id *d,
    void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *code) CREATE
cl_int clGetContextInfo(cl_context c, cl_context_info name, OUT) { return VALUE(void *, object); }
cl_command_queue clCreateCommandQueue(cl_context c, cl_device_id d, cl_command_queue_properties p, cl_int *code) CREATE
cl_int clFinish(cl_command_queue q) { return 0; }
cl_int clReleaseContext(cl_context c) { return 0; }
cl_int clReleaseCommandQueue(cl_command_queue q) { return 0; }
"""
CALLS_SCRIPT = """
import pyopencl, pytest
from piglit_cl.core.errors import Failure
from piglit_cl.opencl import discovery, raw
handle = discovery.find_pyopencl_device(discovery.enumerate_devices().devices[0])
assert handle.platform.name == "Acme"
assert raw.query_info("clGetPlatformInfo", handle.platform, 0x0902) == b"Acme\\0"
with pytest.raises(Failure, match="clUnloadPlatformCompiler is not exported"):
    raw.call("clUnloadPlatformCompiler", handle.platform)
context = pyopencl.Context([handle])
with pytest.raises(pyopencl.Error, match="INVALID_OPERATION"):
    pyopencl.CommandQueue(context).flush()
with pytest.raises(pyopencl.Error, match="INVALID_OPERATION"):
    pyopencl.Buffer(context, pyopencl.mem_flags.READ_WRITE, 4)
"""
BUILD_IDS_SCRIPT = """
from piglit_cl.opencl.discovery import enumerate_devices
print({device.platform: device.build_id for device in enumerate_devices().devices})
"""


def compile_library(path, source, *options):
    path.parent.mkdir(exist_ok=True)
    command = ["gcc", "-shared", "-fPIC", "-o", path, "-xc", "-", "-xnone", *options]
    subprocess.run(command, input=source, text=True, check=True)
    return path


def compile_vendor_compiler(directory, version, *options):
    compile_library(directory / "libacmecc.so", f"int get_compiler_version(void) {{ return {version}; }}", *options)


@pytest.fixture(scope="module")
def vendor_library(tmp_path_factory):
    if not (shutil.which("gcc") and Path("/usr/include/CL/cl.h").exists()):
        pytest.skip("needs gcc and the OpenCL headers")
    directory = tmp_path_factory.mktemp("vendor")
    compile_vendor_compiler(directory, 1)
    # Its symbol versions are not those that pyopencl was linked with.
    (directory / "versions").write_text("ACME_1 { global: cl*; };")
    options = [f"-L{directory}", "-lacmecc", "-Wl,-rpath,$ORIGIN", f"-Wl,--version-script={directory}/versions"]
    return compile_library(directory / "libOpenCL.so.1", VENDOR_SOURCE, *options)


def run_script(cli, script, **variables):
    env = cli.env | {name: str(value) for name, value in variables.items()}
    return subprocess.run([sys.executable, "-c", script], env=env, check=True, text=True, stdout=subprocess.PIPE).stdout


def test_driver_that_fails_to_load_requires_explicit_selection(cli, pocl):
    cli.write("icd/pocl.icd", pocl.read_text().strip() + "\n\n")
    cli.write("icd/vendor.icd", "/opt/vendor/libmissing.so\n")
    cli.env["OCL_ICD_VENDORS"] = "icd"
    profile = cli.profile(SIMPLE_TEST)
    for options in ([], ["--device", "all"]):
        done = cli.run(profile, *options)
        assert (done.code, "libmissing.so" in done.err, done.folder.exists()) == (2, True, False)
    listing = cli("devices")
    assert (listing.code, listing.out.count("unusable"), "[default]" in listing.out) == (0, 1, False)
    assert "Portable Computing Language" in listing.out
    assert cli.run(profile, "--platform", "portable").code == 0


def test_vendors_directory_without_icd_file_has_no_fallback(cli, intel):
    cli.env["OCL_ICD_VENDORS"] = str(cli.write("vendor/libacme.so", "").parent)
    done = cli.run(cli.profile(SIMPLE_TEST))
    assert (done.code, "has 'libacme.so' but no .icd file" in done.err) == (2, True)


@pytest.mark.parametrize("text", ["libacme.so", "libacme.so\n", "libacme.so\n\n", "libacme.so\n# comment\n"])
def test_icd_file_is_read_up_to_first_newline(cli, text):
    path = cli.write("acme.icd", text)
    assert icd.list_registrations({"OCL_ICD_VENDORS": str(path)}) == [icd.Registration(str(path), "libacme.so")]


@pytest.mark.parametrize("has_icd_file", [True, False])
def test_icd_filenames_adds_driver(cli, intel, pocl, has_icd_file):
    cli.env |= {"OCL_ICD_FILENAMES": str(intel), "OPENCL_VENDOR_PATH": str(cli.folder / "missing")}
    cli.env["OCL_ICD_VENDORS"] = str(pocl) if has_icd_file else ""
    output = cli("devices").out
    assert ("Intel(R) OpenCL:" in output, "Portable" in output, "unusable" in output) == (True, has_icd_file, False)


@pytest.mark.parametrize("variable", ["LD_PRELOAD", "LD_LIBRARY_PATH", "PIGLIT_CL_OPENCL_LIBRARY"])
def test_all_calls_go_to_vendor_library(cli, vendor_library, variable):
    value = vendor_library.parent if variable == "LD_LIBRARY_PATH" else vendor_library
    assert run_script(cli, CALLS_SCRIPT + "print('checked')", **{variable: value}) == "checked\n"


def test_embedded_runtime_is_never_replaced_by_vendor_library(cli, intel, vendor_library):
    cli.env["LD_LIBRARY_PATH"] = str(vendor_library.parent)
    arguments = (cli.profile(SIMPLE_TEST), "--platform", "embedded")
    assert cli.run(*arguments).run.info["platform"] == "Intel(R) OpenCL"
    for options in (["--opencl-library", vendor_library], ["--env", f"LD_PRELOAD={vendor_library}"]):
        done = cli.run(*arguments, *options)
        assert (done.code, "embedded" in done.err) == (2, True)


def test_icd_loader_on_library_path_is_ignored(intel, vendor_library):
    assert (intel.parent / "libOpenCL.so.1").exists()
    assert icd.find_vendor_library({"LD_LIBRARY_PATH": f"{intel.parent}:{vendor_library.parent}"}) is None
    assert icd.find_vendor_library({"LD_LIBRARY_PATH": f"/missing:{vendor_library.parent}"}) == vendor_library


def test_opencl_library_option_reaches_workers_and_external_programs(cli, pocl):
    loaders = list(Path("/usr/lib").glob("*/libOpenCL.so.1")) or pytest.skip("needs the system's ICD loader")
    (cli.folder / "loader.so").symlink_to(loaders[0])
    cli.env["OCL_ICD_VENDORS"] = str(pocl)
    profile = cli.profile("""
        @test
        def python(cl): cl.check("/libOpenCL.so.1" in open("/proc/self/maps").read(), "")
        profile.tests["external"] = ExecTest("grep -q /libOpenCL.so.1 /proc/self/maps", exit_code=0)
    """)
    done = cli.run(profile, "-1", "--opencl-library", "loader.so")
    assert done.statuses == {"python": "pass", "external": "pass"}
    assert f"PIGLIT_CL_OPENCL_LIBRARY={cli.folder}/loader.so" in done.run.results["python"].command
    done = cli("devices", "--opencl-library", profile)
    assert (done.code, "--opencl-library: cannot load" in done.err) == (2, True)


def test_pytest_option_selects_library(cli, vendor_library):
    project = Project(cli)
    project.write(
        "test_library.py",
        """
        import pyopencl
        NAME_AT_IMPORT = pyopencl.get_platforms()[0].name
        def test_name(cl_device): assert cl_device.platform.name == NAME_AT_IMPORT == "Acme"
        """,
    )
    assert project("--cl-opencl-library=" + os.path.relpath(vendor_library, cli.folder)) == 0, project.out


@pytest.mark.parametrize("linker_option", ["-Wl,--build-id=sha1", "-Wl,--build-id=none"])
def test_build_id_depends_on_linked_libraries_and_not_on_path(cli, vendor_library, linker_option):
    def get_build_id(directory_name, compiler_version):
        directory = shutil.copytree(vendor_library.parent, cli.folder / directory_name)
        compile_vendor_compiler(directory, compiler_version, linker_option)
        return compute_build_id(directory / vendor_library.name)

    from piglit_cl.opencl.build_id import compute_build_id

    assert get_build_id("first", 1) == get_build_id("second copy", 1) != get_build_id("third", 2)


def test_build_id_does_not_depend_on_other_drivers(cli, intel, pocl):
    cli.write("icd/pocl.icd", pocl.read_text())
    cli.write("icd/intel.icd", str(intel))
    build_ids = [
        ast.literal_eval(run_script(cli, BUILD_IDS_SCRIPT, OCL_ICD_VENDORS=vendors))
        for vendors in (pocl, intel, cli.folder / "icd")
    ]
    assert build_ids[0] | build_ids[1] == build_ids[2]
    assert len(set(build_ids[2].values()) - {""}) == 2


def test_library_that_loads_later_receives_no_calls(cli):
    """A driver can add entry points to the global scope, as PoCL 7.1 does."""
    library = compile_library(cli.folder / "liblate.so", "int clFinish(void *queue) { return 0; }")
    script = f"""
import ctypes, os
from piglit_cl.opencl.library import find_library_at, load_opencl_library
library = load_opencl_library()
ctypes.CDLL("{library}", os.RTLD_GLOBAL)
print(find_library_at(library.find_address("clFinish")).name)
"""
    assert run_script(cli, script).startswith("libOpenCL")
