"""The `cl` fixture's calls of extension functions: revisions, coverage, and substitutes for core entry points."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from piglit_cl.core.errors import Skip
from piglit_cl.opencl import raw
from piglit_cl.opencl.queries import query_value
from piglit_cl.spec import EntryPoint, Query, get_extension_queries, revisions
from piglit_cl.spec.revisions import Revision
from piglit_cl.testing.calls import CallResult, Calls
from piglit_cl.testing.substitute import Substitute


class ExtensionCalls(Calls):
    #: By the name of the core entry point. See `ApiTest.reuse`.
    substitutes: Mapping[str, Substitute] = {}

    def get_revision(self, extension: str) -> Revision:
        """Return the advertised revision, such as (0, 9, 6). Skip if the extension is absent or its revision unknown.

        A device that reports no revision is assumed to have that of cl.xml.
        """
        if extension not in self.info.extensions | self.info.platform_extensions:
            raise Skip(f"needs the extension {extension}")
        versions = self._context.session.get_cached("extension versions", None, self._query_extension_versions)
        revision = revisions.unpack_revision(versions.get(extension, 0))
        if revision == revisions.NO_REVISION:
            return revisions.get_current_revision(extension)
        if not revisions.is_known_revision(extension, revision):
            raise Skip(f"revision {revisions.format_revision(revision)} of {extension} is unknown to the suite")
        return revision

    def _query_extension_versions(self) -> dict[str, int]:
        if self.info.version < (3, 0) and "cl_khr_extended_versioning" not in self.info.extensions:
            return {}
        return dict(query_value("CL_DEVICE_EXTENSIONS_WITH_VERSION", self._context.session.device))

    def require_revision(self, extension: str, since: str = "0.0.0") -> None:
        """Skip unless the extension's revision is at least `since`."""
        revision = self.get_revision(extension)
        if revision < revisions.parse_revision(since):
            raise Skip(f"needs revision {since} of {extension}; the device has {revisions.format_revision(revision)}")

    def call_checked(self, name: str, /, *args: Any, **named: Any) -> Any:
        if name not in self.substitutes:
            return super().call_checked(name, *args, **named)

        def make_call(name: str, /, **arguments: Any) -> CallResult:
            return CallResult(0, self.call_checked(name, **arguments))

        return self._call_substitute(name, make_call, args, named).value

    def attempt(self, name: str, /, *args: Any, **named: Any) -> CallResult:
        if name in self.substitutes:
            return self._call_substitute(name, self.attempt, args, named)
        return super().attempt(name, *args, **named)

    def _make_call(self, name: str, args: Sequence[Any], named: dict[str, Any]) -> CallResult:
        if name in self.substitutes:  # A helper's call, such as that of `get`.
            return self._call_substitute(name, self.attempt, args, named)
        if extension := raw.get_entry_point(name).extension:
            name = revisions.get_signature_key(name, self.get_revision(extension))
            self._context.record_coverage(f"extension {extension}")
        return super()._make_call(name, args, named)

    def expect(self, code: int | Sequence[int], name: str, /, *args: Any, **named: Any) -> CallResult:
        if name in self.substitutes:
            return self._call_substitute(name, partial(self.expect, code), args, named)
        return super().expect(code, name, *args, **named)

    def _call_substitute(
        self, name: str, make_call: Callable[..., CallResult], args: Sequence[Any], named: dict[str, Any]
    ) -> CallResult:
        arguments = dict(zip(raw.get_entry_point(name).parameters, args)) | named
        substitute = self.substitutes[name]
        return substitute.invoke(self, substitute.name, partial(make_call, substitute.name), arguments)

    def get_called_name(self, name: str) -> str:
        """Return the entry point that a call of `name` reaches, for a message."""
        return self.substitutes[name].name if name in self.substitutes else name

    def record_query_coverage(self, query: str) -> None:
        super().record_query_coverage(query)
        if definition := get_extension_queries().get(query):
            self._context.record_coverage(f"extension-query {definition.extension}")

    def _require_entry_point(self, name: str) -> EntryPoint:
        if extension := raw.get_entry_point(name).extension:
            return raw.get_entry_point(revisions.get_signature_key(name, self.get_revision(extension)))
        return super()._require_entry_point(name)

    def _require_version(self, item: EntryPoint | Query) -> None:
        if item.extension:
            self.get_revision(item.extension)
        super()._require_version(item)
