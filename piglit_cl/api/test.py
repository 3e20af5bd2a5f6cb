"""An API test: a list of subtests that share no objects."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from piglit_cl.api.call import Call, find_entry_point
from piglit_cl.core.errors import TestError
from piglit_cl.core.failure import FailureDetail
from piglit_cl.framework.test import NamedTest
from piglit_cl.spec import get_error_name
from piglit_cl.spec.requirements import Requires

if TYPE_CHECKING:
    from piglit_cl.framework.context import TestContext
    from piglit_cl.testing.api_fixture import ApiFixture
    from piglit_cl.testing.substitute import Substitute

Body = Callable[["ApiFixture"], object]


class ApiTest(NamedTest):
    """The name holds the entry points under test. Failures cite the section of the first."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self._subtests: dict[str, tuple[Body, Requires, FailureDetail]] = {}
        self._entries = [entry for word in name.replace(",", " ").split() if (entry := find_entry_point(word))]

    def add(self, name: str, body: Body, *, of: Call | None = None, spec: str = "", **needs: Any) -> None:
        """Add a subtest. `needs` are keywords of Requires. An entry point or query also requires its own version.

        In a test of several entry points, `of` puts the call's name before the subtest's.
        """
        if of and [entry.name for entry in self._entries] != [of.name]:
            name = f"{of.name} {name}"
        if name.lower() in self._subtests:
            raise ValueError(f"{self.name} already has a subtest '{name}'")
        entries = [of.entry] if of else self._entries
        if not (spec or entries):
            raise ValueError(f"'{self.name}' names no entry point, so its subtest '{name}' needs spec=")
        section = spec or entries[0].section
        spec_section = section if section.startswith("cl_") else f"API {section}"
        subject = entries[0].name if entries else ""
        activity = FailureDetail(subject=subject, section=spec_section)
        self._subtests[name.lower()] = body, Requires(**needs), activity

    def case(self, name: str, **options: Any) -> Callable[[Body], Body]:
        """`add` as a decorator."""

        def register_body(body: Body) -> Body:
            self.add(name, body, **options)
            return body

        return register_body

    def refuses(
        self,
        call: Call,
        code: int | Sequence[int],
        name: str,
        needs: dict[str, Any] | None = None,
        **changes: Any,
    ) -> None:
        """Add a subtest in which the changed call must return `code`, or one of several. Coverage records the first."""
        codes = [code] if isinstance(code, int) else list(code)
        if unknown := changes.keys() - call.entry.parameters.keys():
            raise ValueError(f"{call.name} has no parameter {', '.join(unknown)}")

        def check_error_code(cl: "ApiFixture") -> None:
            cl.expect(codes, call.name, **call.make_arguments(cl, changes))

        self.add(f"{get_error_name(codes[0])} for {name}", check_error_code, of=call, **needs or {})

    def reuse(
        self,
        source: "ApiTest",
        substitutes: Mapping[str, "Substitute"],
        *,
        include: str = "",
        exclude: str = "$^",
        promoted_in: str | None = None,
    ) -> None:
        """Add the subtests of `source` whose names match the regular expression `include` and not `exclude`.

        In them, each call of an entry point in `substitutes` goes through its substitute. Failures cite this test's
        first entry point. A name loses the prefix of a substituted entry point. A subtest that requires the version
        `promoted_in`, in which the extension became core, runs on any version.
        """
        entry = self._entries[0]
        for name, (body, requires, activity) in source._subtests.items():
            if re.search(include, name, re.IGNORECASE) and not re.search(exclude, name, re.IGNORECASE):
                for core_name in substitutes:
                    name = name.removeprefix(f"{core_name.lower()} ")
                if name in self._subtests:
                    raise ValueError(f"{self.name} already has a subtest '{name}'")
                if requires.version == promoted_in:
                    requires = replace(requires, version=None)
                activity = replace(activity, subject=entry.name, section=entry.section)
                self._subtests[name] = partial(_run_with_substitutes, body, substitutes), requires, activity

    def run_in_worker(self, context: "TestContext") -> None:
        from piglit_cl.testing.api_fixture import run_subtest

        if not self._subtests:
            raise TestError(f"{self} has no subtests")
        # Subtests that need the second context run consecutively, so that fewer crashes cause it to be created again.
        for name in sorted(self._subtests, key=lambda name: "another context" not in name):
            body, requires, activity = self._subtests[name]
            context.subtest(name, partial(run_subtest, context, body, requires, activity))


def _run_with_substitutes(body: Body, substitutes: Mapping[str, "Substitute"], cl: "ApiFixture") -> None:
    cl.substitutes = substitutes
    body(cl)
