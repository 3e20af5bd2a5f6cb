"""The test object for a row of the SPIR-V table."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from piglit_cl.core.errors import TestError
from piglit_cl.core.settings import Settings
from piglit_cl.framework.test import Test
from piglit_cl.spec.requirements import Requires
from piglit_cl.spirv.module import MODULE_DIRECTORY
from piglit_cl.spirv.table import find_row

if TYPE_CHECKING:
    from piglit_cl.framework.context import TestContext


class SpirvTest(Test):
    """The table is loaded when the test runs, so that listing is fast."""

    #: The SPIR-V environments start at OpenCL 1.2.
    requires = Requires(version="1.2", features="compiler")

    def __init__(self, family: str, name: str) -> None:
        super().__init__()
        self.family, self.name = family, name

    def __str__(self) -> str:
        return str(MODULE_DIRECTORY / self.family / self.name)

    def get_partitions(self, settings: Settings) -> Sequence[object]:
        row = find_row(self.family, self.name) if settings.has_partitions else None
        return (None, *(row.list_partitions(settings) if row else ()))

    def run_in_worker(self, context: "TestContext") -> None:
        from piglit_cl.spirv.environment import Environment

        Environment.from_context(context)  # Skips the whole test on a device without SPIR-V.
        if (row := find_row(self.family, self.name)) is None:
            raise TestError(f"{self}: the SPIR-V table has no such row; run `piglit-cl generate`")
        row.run(context, f"{self.family}/{self.name}")


def list_spirv_tests() -> dict[str, dict[str, SpirvTest]]:
    """Return a test for each directory generated_tests/spirv/FAMILY/NAME/, by family and name."""
    tests: dict[str, dict[str, SpirvTest]] = {}
    for directory in sorted(path for path in MODULE_DIRECTORY.glob("*/*/") if path.is_dir()):
        tests.setdefault(directory.parent.name, {})[directory.name] = SpirvTest(directory.parent.name, directory.name)
    return tests
