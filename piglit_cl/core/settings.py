"""The run options that affect what tests check."""

from dataclasses import dataclass

DEPTHS = ("quick", "default", "deep", "exhaustive")
STRIDES = tuple(2**power for power in range(17))
#: The smallest --max-values: one block of cases, which is a multiple of every vector width.
MIN_VALUE_LIMIT = 48
COMPILE_MODES = ("source", "binary", "link", "spirv")
#: The default timeout in seconds for a test, or for each of its subtests.
TIMEOUT = 120


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    depth: str = "default"
    compile_mode: str = "source"
    #: Appended to the build options of every test except API tests.
    build_options: str = ""
    #: An exhaustive sweep tests one in `stride` 32-bit values.
    stride: int = 1
    #: The offline compiler's command line for the compile mode `spirv`. Empty for clang and llvm-spirv.
    il_compiler: str = ""
    #: The maximum number of values for each overload of a sweep. 0 for no limit.
    max_values: int = 0

    @property
    def has_partitions(self) -> bool:
        """Whether sweeps are divided into several jobs. One job applies `max_values` to all inputs."""
        return self.depth not in ("quick", "default") and not self.max_values

    def add_build_options(self, test_options: str) -> str:
        return f"{test_options} {self.build_options}".strip() if self.build_options else test_options
