"""Digests of the suite's code and of test content, used to verify that two runs or machines have the same tests."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path

from piglit_cl.core.files import read_regular_file
from piglit_cl.core.paths import PACKAGE
from piglit_cl.formats.external import ExecTest
from piglit_cl.formats.program.includes import iter_included_files
from piglit_cl.formats.program.test import ProgramTest
from piglit_cl.framework.test import NamedTest, Test

#: The value of a program_source_file or program_binary_file key. Parsing every test file would be much slower.
_PROGRAM_FILE = re.compile(rb"_file[ \t]*:[ \t]*([^\r\n#\0]{1,255})", re.IGNORECASE)
_DIGEST_LENGTH = 16


def combine_digests(digests: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(digests).encode(errors="surrogateescape")).hexdigest()[:_DIGEST_LENGTH]


def _iter_program_contents(path: Path) -> Iterator[bytes]:
    """Yield the content of the test file `path`, of its program files, and of the files that those include."""
    content = read_regular_file(path)
    names = _PROGRAM_FILE.findall(content) if path.suffix.lower() != ".cl" else []
    program_paths = (path.parent / os.fsdecode(name.strip().strip(b'"')) for name in dict.fromkeys(names))
    for source_path, source in chain([(path, content)], ((each, read_regular_file(each)) for each in program_paths)):
        yield source
        yield from (included.content for included in iter_included_files(source, source_path, source_path.parent))


def compute_files_digest(paths: Iterable[Path]) -> str:
    return combine_digests(hashlib.sha256(read_regular_file(path)).hexdigest() for path in paths)


class ContentDigests:
    """Computes the digests of tests, caching those of Python modules."""

    def __init__(self) -> None:
        self.compute_module_digest = cache(self._compute_module_digest)
        self._compute_helpers_digest = cache(lambda directory: compute_files_digest(sorted(directory.glob("_*.py"))))

    def _compute_module_digest(self, path: Path) -> str:
        """Include the `_*.py` helper modules in the directory of `path`."""
        return combine_digests([compute_files_digest([path]), self._compute_helpers_digest(path.parent)])

    def compute_test_digest(self, test: Test, source: Path) -> str:
        """`source` is the profile, file or directory that `test` came from."""
        digests = [self.compute_module_digest(source)] if source.suffix.lower() == ".py" else []
        if isinstance(test, ProgramTest):
            digests += (hashlib.sha256(content).hexdigest() for content in _iter_program_contents(test.path))
        elif isinstance(test, ExecTest):
            # Arguments may name output files, so only the executable and a script as first argument are included.
            files = [
                test.working_directory / word
                for word in test.command[:2]
                if word == test.command[0] or _is_script(word)
            ]
            digests.append(compute_files_digest([*files, *filter(None, [test.reference])]))
        elif isinstance(test, NamedTest) and test.file:
            digests.append(self.compute_module_digest(test.file))
        return combine_digests(digests)


def _is_script(word: str) -> bool:
    return word.endswith((".py", ".sh"))


@cache
def compute_suite_digest() -> str:
    """Return the digest of the package's code and tables. Bundled tests have digests of their own."""
    paths = (path for entry in PACKAGE.iterdir() if entry.name != "bundled" for path in (entry, *entry.rglob("*")))
    return compute_files_digest(sorted(path for path in paths if path.suffix in (".py", ".json", ".txt")))
