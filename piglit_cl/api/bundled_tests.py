"""The directories of tests/cl as a package, for tests that reuse the checks or helpers of another directory.

`from piglit_cl.api.bundled_tests.api import buffer_copy` imports tests/cl/api/buffer_copy.py.
"""

from piglit_cl.core.paths import OWN_TESTS

__path__ = [str(OWN_TESTS)]
