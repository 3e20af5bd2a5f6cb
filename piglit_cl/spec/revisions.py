"""Revisions of extensions. Provisional ones, with major version 0, differ in signatures and rules."""

from piglit_cl import spec

Revision = tuple[int, ...]

#: What a device reports for an extension that has no revision.
NO_REVISION = (0, 0, 0)


def parse_revision(text: str) -> Revision:
    return tuple(map(int, text.split(".")))


def format_revision(revision: Revision) -> str:
    return ".".join(map(str, revision))


def unpack_revision(version: int) -> Revision:
    """Return the major, minor and patch number of a cl_version."""
    return version >> 22, version >> 12 & 0x3FF, version & 0xFFF


def get_current_revision(extension: str) -> Revision:
    """Return the revision in cl.xml."""
    return parse_revision(spec.get_extension_revisions().get(extension) or "0.0.0")


def is_known_revision(extension: str, revision: Revision) -> bool:
    """Whether the suite has the signatures of `revision`. They are the same in all revisions from 1.0.0."""
    current = get_current_revision(extension)
    if current in (NO_REVISION, revision) or (current[0] and revision[0]):
        return True
    return format_revision(revision) in spec.get_former_revisions().get(extension, ())


def get_signature_key(name: str, revision: Revision) -> str:
    """Return the key in `get_extension_entry_points()` of the function `name` in `revision` of its extension."""
    former_key = name + spec.WITHOUT_PROPERTIES
    return former_key if revision < (0, 9, 5) and former_key in spec.get_extension_entry_points() else name
