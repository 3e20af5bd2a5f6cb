"""The checks of clCreateCommandQueueWithProperties, on its KHR form. A platform may list the extension alone."""

from piglit_cl.api.bundled_tests.api import queue_create

from piglit_cl.api import ApiTest
from piglit_cl.testing.substitute import Substitute


class PlatformExtensionTest(ApiTest):
    def run_in_worker(self, context):
        context.session.require_extension("cl_khr_create_command_queue")
        super().run_in_worker(context)


test = PlatformExtensionTest("clCreateCommandQueueWithPropertiesKHR")
test.reuse(queue_create.by_list, {"clCreateCommandQueueWithProperties": Substitute(test.name)}, exclude="_hints")
