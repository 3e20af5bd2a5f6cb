"""The pytest plugin. Naming this package in `-p` or `pytest_plugins` enables it, as `--piglit-cl` does.

Every pytest run imports this file through `switch`, so its imports are minimal. PYTEST_DONT_REWRITE
"""

from piglit_cl.pytest_plugin.sizes import size_pairs

__all__ = ["size_pairs"]

pytest_plugins = [f"{__name__}.{name}" for name in ("hooks", "files", "fixtures")]
