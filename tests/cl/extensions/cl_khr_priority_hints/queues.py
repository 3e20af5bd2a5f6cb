"""Queues with a priority."""

from ._hints import create_hint_test

test = create_hint_test("cl_khr_priority_hints")
