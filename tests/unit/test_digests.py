"""The digest of a program test depends on every file that its program is read from."""

import os

import pytest

from piglit_cl.formats.program.test import ProgramTest
from piglit_cl.planning.digests import ContentDigests

FILES = {
    "t.program_test": '[config]\nprogram_source_file: "source/program.inc"\n',
    "source/program.inc": '# include "headers/outer.h"\n#include "fifo.h"\n#include "missing.h"\n',
    "source/headers/outer.h": '#include "outer.h"\n#include <inner.h>\n',
    "source/headers/inner.h": "#define VALUE 1\n",
    "source/unused.h": "#define VALUE 2\n",
}


@pytest.mark.parametrize("edited_name", FILES)
def test_digest_changes_only_with_used_files(tmp_path, edited_name):
    (tmp_path / "source/headers").mkdir(parents=True)
    os.mkfifo(tmp_path / "source/fifo.h")
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    test = ProgramTest(tmp_path / "t.program_test")
    before = ContentDigests().compute_test_digest(test, test.path)
    (tmp_path / edited_name).write_text(FILES[edited_name] + "\n")
    after = ContentDigests().compute_test_digest(test, test.path)
    assert (before == after) == (edited_name == "source/unused.h")
