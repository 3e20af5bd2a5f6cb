"""Tests of the host API, on raw OpenCL calls. These names are the API for writing them."""

from piglit_cl.api import rules
from piglit_cl.api.call import Call, call
from piglit_cl.api.test import ApiTest
from piglit_cl.spec import CL
from piglit_cl.spec.declarations import declare_extension

__all__ = ["CL", "ApiTest", "Call", "call", "declare_extension", "rules"]
