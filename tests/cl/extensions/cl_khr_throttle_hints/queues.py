"""Queues with a throttle hint."""

from piglit_cl.api.bundled_tests.extensions.cl_khr_priority_hints._hints import create_hint_test

test = create_hint_test("cl_khr_throttle_hints")
