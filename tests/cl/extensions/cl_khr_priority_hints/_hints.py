"""The checks of queue hints. A platform may list their extensions alone."""

from functools import partial

from piglit_cl.api.bundled_tests.api.queue_create import HINTS, LEVELS, check_queue_usable

from piglit_cl.api import CL, ApiTest

CREATE = "clCreateCommandQueueWithProperties"


def create_hint_test(extension):
    test, hint = ApiTest(CREATE), HINTS[extension]

    def check_level(level, cl):
        cl.require_revision(extension)
        properties = [hint, level, CL.QUEUE_PROPERTIES, CL.QUEUE_PROFILING_ENABLE, 0]
        codes = [CL.SUCCESS] + [CL.INVALID_QUEUE_PROPERTIES] * (extension not in cl.info.extensions)
        if not (queue := cl.expect(codes, CREATE, cl.context, cl.device, properties).value):
            cl.skip(f"the platform lists {extension}, but the device does not support it")
        check_queue_usable(cl, queue, CL.QUEUE_PROFILING_ENABLE)
        if cl.info.version >= (3, 0):
            cl.check_equal(cl.get(queue, "CL_QUEUE_PROPERTIES_ARRAY"), properties, "CL_QUEUE_PROPERTIES_ARRAY")

    def check_invalid_level(level, cl):
        cl.require_revision(extension)
        cl.expect(CL.INVALID_VALUE, CREATE, cl.context, cl.device, [hint, level, 0])

    for name, level in LEVELS.items():
        test.add(f"makes a working queue with {name} and profiling", partial(check_level, level), spec=extension)
    test.add("CL_INVALID_VALUE for an unknown level", partial(check_invalid_level, 64), spec=extension)
    return test
