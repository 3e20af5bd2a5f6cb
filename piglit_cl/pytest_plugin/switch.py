"""The only module that pytest loads unless the plugin is enabled. It adds a flag and an ini key."""

# Older versions of pytest load this too, and lack the names in the annotations.
from __future__ import annotations

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    text = "Run .cl and .program_test files, and add the cl_* fixtures and the --cl-* options."
    parser.getgroup("piglit-cl").addoption("--piglit-cl", action="store_true", help=text)
    parser.addini("piglit_cl", text, type="bool", default=False)


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    try:
        is_enabled = early_config.known_args_namespace.piglit_cl or early_config.getini("piglit_cl")
    except (TypeError, ValueError) as error:
        raise pytest.UsageError(f"piglit_cl: {error}") from error
    if is_enabled:
        early_config.pluginmanager.import_plugin("piglit_cl.pytest_plugin")
