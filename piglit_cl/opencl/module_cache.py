"""The on-disk cache of the offline compiler's modules. An unusable cache only costs time."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from piglit_cl.core.files import read_regular_file

MAX_CACHE_BYTES = 512 << 20
#: The cache is pruned after storing a key with this prefix: once in 256 modules.
_PRUNING_PREFIX = "00"
_CHECKSUM_SIZE = hashlib.sha256().digest_size


def get_cache_directory() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "piglit-cl/spirv"


def load_module(key: str) -> bytes | None:
    """Return None for an absent entry, and for one that is corrupt or still being written."""
    entry = read_regular_file(get_cache_directory() / key)
    checksum, module = entry[:_CHECKSUM_SIZE], entry[_CHECKSUM_SIZE:]
    return module if checksum == _compute_checksum(key, module) else None


def store_module(key: str, module: bytes) -> None:
    """`key` is a hexadecimal digest. Concurrent writers need no lock, since readers verify the checksum."""
    directory = get_cache_directory()
    with suppress(OSError):
        directory.mkdir(parents=True, exist_ok=True)
        (directory / key).write_bytes(_compute_checksum(key, module) + module)
        if key.startswith(_PRUNING_PREFIX):
            _remove_oldest_entries(directory)


def _compute_checksum(key: str, module: bytes) -> bytes:
    return hashlib.sha256(key.encode() + module).digest()


def _remove_oldest_entries(directory: Path) -> None:
    entries = [(path.stat(), path) for path in directory.iterdir()]
    total_size = 0
    for status, path in sorted(entries, key=lambda entry: entry[0].st_mtime_ns, reverse=True):
        total_size += status.st_size
        if total_size > MAX_CACHE_BYTES:
            path.unlink(missing_ok=True)
