"""`summary html`: one page with embedded data, style and scripts, which renders its views on demand."""

import base64
import hashlib
from importlib.resources import files
from string import Template

from piglit_cl.report.compare import Comparison
from piglit_cl.report.html.data import serialize_comparison

PAGE = "index.html"
#: The prefix that identifies a report of this format.
SIGNATURE = "<!DOCTYPE html>\n<!-- A report of piglit-cl -->"
#: In load order. They share one global scope.
_SCRIPTS = (
    *("model", "message", "widgets", "comparison", "url", "header"),
    *("findings", "overview", "tree", "plot", "accuracy", "skips", "coverage", "detail", "main"),
)


def _read_resource(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def render_html(comparison: Comparison) -> str:
    script = "\n".join(_read_resource(f"{name}.js") for name in _SCRIPTS)
    return SIGNATURE + Template(_read_resource("page.html")).substitute(
        style=_read_resource("style.css"),
        # With no "<", nothing in the data can end its element.
        data=serialize_comparison(comparison).replace("<", "\\u003c"),
        script=script,
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
