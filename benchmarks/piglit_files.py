"""A profile of the program tests in an installed piglit's `cl` profile, under piglit's names.

PIGLIT_DIR names the installation; the default is Debian's.
"""

import ast
import gzip
import os
from pathlib import Path
from xml.etree import ElementTree

from piglit_cl import Group, ProgramTest, TestProfile

ROOT = Path(os.environ.get("PIGLIT_DIR") or next(Path("/usr/lib").glob("*/piglit")))

profile = TestProfile()
for test in ElementTree.fromstring(gzip.decompress((ROOT / "tests/cl.xml.gz").read_bytes())):
    if test.get("type") == "cl_prog":
        *parents, name = test.attrib["name"].split("@")
        group = profile.tests
        for parent in parents:
            if parent not in group:
                group[parent] = Group()
            group = group[parent]
        options = {option.attrib["name"]: option.attrib["value"] for option in test}
        group[name] = ProgramTest(ROOT / ast.literal_eval(options["filename"]))
