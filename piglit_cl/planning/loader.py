"""Loads profile files, test files and directories as profiles."""

import importlib.util
import os
import re
import sys
import traceback
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from piglit_cl.core import paths
from piglit_cl.core.checkout import OtherCheckoutError, find_checkout, require_checkout_package, validate_builtin_table
from piglit_cl.core.errors import UsageError
from piglit_cl.formats.program.test import ProgramTest
from piglit_cl.framework.test import NamedTest
from piglit_cl.planning.discovery import is_test_file as is_test_file
from piglit_cl.planning.discovery import list_directory, walk_directories
from piglit_cl.planning.profile import Group, TestProfile
from piglit_cl.results.model import SEPARATOR, normalize_name_level

_MIGRATION_PAGE = "docs/moving-from-piglit.md"
_FOREIGN_FORMATS = {".xml": "a piglit profile", ".xml.gz": "a piglit profile", ".toml": "a deqp-runner suite"}
_PIGLIT_IMPORT = re.compile(
    rb"^[ \t]*(?:(?:from|import) +framework\b|from +tests\.\w+ +import +profile\b)", re.MULTILINE
)


def add_program_tests(group: Group, folder: str | os.PathLike[str], *, recursive: bool = False) -> Group:
    """Add each .cl and .program_test file under its stem. Subdirectories become groups if `recursive`."""
    return _add_programs(group, folder, recursive, disambiguate=False)


def _add_programs(group: Group, directory: str | os.PathLike[str], recursive: bool, disambiguate: bool) -> Group:
    """If `disambiguate`, files whose stems collide keep their suffixes."""
    listings = walk_directories(paths.resolve_path(directory))
    # Sorted, so that a directory's own tests precede its groups, and the groups are in the order of their names.
    groups: dict[tuple[str, ...], Group] = {(): group}
    for listing in sorted(listings, key=lambda listing: listing.parts) if recursive else [next(listings)]:
        names = [*(path.stem for path in listing.test_files), *(path.name for path in listing.subdirectories)]
        name_counts = Counter(map(normalize_name_level, names))
        for path in listing.test_files:
            name = path.name if disambiguate and name_counts[normalize_name_level(path.stem)] > 1 else path.stem
            _ensure_group(groups, listing.parts)[name] = ProgramTest(path)
    return group


def _ensure_group(groups: dict[tuple[str, ...], Group], parts: tuple[str, ...]) -> Group:
    if parts not in groups:
        groups[parts] = _ensure_group(groups, parts[:-1])[parts[-1]] = Group()
    return groups[parts]


def derive_test_names(files: Sequence[Path]) -> dict[Path, str]:
    """Return the test name of each of `files`: its path relative to their common parent directory."""
    root = os.path.commonpath([file.parent for file in files]) if files else ""
    name_counts = Counter(str(file.with_suffix("")).lower() for file in files)
    name_paths = {
        file: file if name_counts[str(file.with_suffix("")).lower()] > 1 else file.with_suffix("") for file in files
    }
    return {
        file: SEPARATOR.join(map(normalize_name_level, path.relative_to(root).parts))
        for file, path in name_paths.items()
    }


def add_python_tests(group: Group, folder: str | os.PathLike[str]) -> Group:
    """Add each `@python_test` function and `ApiTest` of the modules in `folder`, except those of `_*.py` files."""
    for path in list_directory(paths.resolve_path(folder)):
        if path.suffix == ".py" and not path.name.startswith("_"):
            for test in load_module_tests(path):
                group[test.name] = test
    return group


def load_module_tests(path: Path) -> list[NamedTest]:
    """Return the tests that the module defines, without duplicates and without imported tests."""
    values = vars(_run_module(path)).values()
    return list(dict.fromkeys(test for test in values if isinstance(test, NamedTest) and test.file == path))


def load_profile(name: str | os.PathLike[str]) -> TestProfile:
    """Return a new instance of the profile `name`: a bundled profile such as "all", or a path."""
    path = resolve_source_path(os.fspath(name))
    validate_builtin_table(path)
    if path.is_dir():
        return TestProfile(
            Group({path.name or "root": _add_programs(Group(), path, recursive=True, disambiguate=True)})
        )
    if is_test_file(path):
        return TestProfile(Group({path.stem: ProgramTest(path)}))
    _reject_foreign_format(path)
    if path.suffix.lower() != ".py":
        raise UsageError(f"{name}: not a profile (.py), a test file (.cl, .program_test) or a directory")
    require_checkout_package(find_checkout(path, "profiles"))
    profile = getattr(_run_module(path), "profile", None)
    if not isinstance(profile, TestProfile):
        raise UsageError(f"{path}: a profile must set `profile` to a TestProfile")
    return profile


def resolve_source_path(name: str) -> Path:
    """A bare name means a bundled profile first; `profiles/NAME.py` and `cl` mean one where no such file exists."""
    bundled = {path.stem: path for path in sorted((paths.SUITE / "profiles").glob("*.py"))}
    if name in bundled:
        return bundled[name]
    path = paths.resolve_path(name)
    if path.exists():
        return path
    if name == "cl":  # piglit's name for its OpenCL profile.
        return bundled["all"]
    if Path(name).parent in (Path(), Path("profiles")) and path.suffix == ".py" and path.stem in bundled:
        return bundled[path.stem]
    hint = f"; for piglit's profiles, see {_MIGRATION_PAGE}" if path.name.split(".")[0] in ("cl", "quick_cl") else ""
    raise UsageError(f"{name}: no such file, directory or bundled profile ({', '.join(bundled)}){hint}")


def _reject_foreign_format(path: Path) -> None:
    kind = next((kind for suffix, kind in _FOREIGN_FORMATS.items() if path.name.lower().endswith(suffix)), None)
    if path.suffix.lower() == ".py":
        source = _read_source(path)
        kind = "a piglit profile" if b"piglit_cl" not in source and _PIGLIT_IMPORT.search(source) else None
    if kind:
        raise UsageError(f"{path} is {kind}, which piglit-cl cannot load; see {_MIGRATION_PAGE}")


def _read_source(path: Path) -> bytes:
    if not path.is_file():  # Reading a FIFO would block.
        raise UsageError(f"{path} is not a regular file")
    return path.read_bytes()


def _run_module(path: Path) -> ModuleType:
    """Run `path` as a module of a synthetic package for its directory, so that relative imports work."""
    package = f"piglit_cl_loaded_{zlib.crc32(os.fsencode(path.parent)):08x}"
    sys.modules.setdefault(package, ModuleType(package)).__path__ = [str(path.parent)]
    spec = importlib.util.spec_from_loader(f"{package}.{path.stem.replace('.', '_')}", loader=None)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    module.__file__ = str(path)
    with paths.track_loading_file(path), _convert_load_errors(path):
        exec(_compile_module(path), vars(module))
    return module


def _compile_module(path: Path) -> CodeType:
    """Use the bytecode cache only for the suite's tests, so that user directories get no `__pycache__`."""
    if path.is_relative_to(paths.OWN_TESTS) and (code := SourceFileLoader("", str(path)).get_code("")):
        return code
    return compile(_read_source(path), str(path), "exec")


@contextmanager
def _convert_load_errors(path: Path) -> Iterator[None]:
    """Convert any exception to a UsageError with the file name and line number."""
    try:
        yield
    except OtherCheckoutError:
        raise
    except SyntaxError as error:
        raise UsageError(f"{error.filename or path}:{error.lineno or 1}: {error.msg}") from error
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        text = error if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
        raise UsageError(f"{path}:{lines[-1] if lines else 1}: {text}") from error
