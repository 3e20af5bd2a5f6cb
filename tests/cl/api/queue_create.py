"""Creating host queues, and their lifetime."""

from functools import partial

from piglit_cl.api import CL, ApiTest, call, rules
from piglit_cl.testing.command_chain import CommandChain

from ._queues import (
    DEFAULT_ON_DEVICE,
    HOST_PROPERTIES,
    ON_DEVICE,
    UNKNOWN_BIT,
    find_unsupported_property,
    get_context_and_foreign_device,
    require_properties,
)

#: The property of each extension. Both use the same bits for their levels.
HINTS = {"cl_khr_priority_hints": 0x1096, "cl_khr_throttle_hints": 0x1097}
LEVELS = {"high": 1, "medium": 2, "low": 4}

by_bits = ApiTest("clCreateCommandQueue")
by_list = ApiTest("clCreateCommandQueueWithProperties")
lifetime = ApiTest("clRetainComandQueue and clReleaseCommandQueue")


def make_arguments(cl):
    return {"context": cl.context, "device": cl.device}


from_bits = call("clCreateCommandQueue")(make_arguments)
from_list = call("clCreateCommandQueueWithProperties")(make_arguments)


def make_property_list(bits):
    return [CL.QUEUE_PROPERTIES, bits, 0]


def check_queue_usable(cl, queue, bits=0):
    cl.check_equal(cl.get(queue, "CL_QUEUE_PROPERTIES"), bits, "CL_QUEUE_PROPERTIES")
    chain = CommandChain(cl, 1)
    cl.wait_for_events(chain.enqueue_final_read(queue, chain.enqueue_stage(queue)))
    chain.check_final_data()


def check_queue_with_bits(create, encode_bits, bits, cl):
    check_queue_usable(
        cl, cl.call_checked(create.name, cl.context, cl.device, encode_bits(require_properties(cl, bits))), bits
    )


def check_foreign_device_rejected(create, cl):
    cl.expect(CL.INVALID_DEVICE, create.name, *get_context_and_foreign_device(cl))


def add_common_rules(test, create, encode_bits):
    """`encode_bits` converts property bits to the `properties` argument of the entry point."""
    rules.basics(test, create)
    for name, bits in HOST_PROPERTIES.items():
        test.add(f"makes a working queue with {name}", partial(check_queue_with_bits, create, encode_bits, bits))
    test.add("CL_INVALID_DEVICE for a device outside the context", partial(check_foreign_device_rejected, create))
    test.refuses(create, CL.INVALID_VALUE, "an unknown bit", properties=encode_bits(UNKNOWN_BIT))
    unsupported_call = create.with_arguments(properties=lambda cl, args: encode_bits(find_unsupported_property(cl)))
    test.refuses(unsupported_call, CL.INVALID_QUEUE_PROPERTIES, "a property that the device lacks")


add_common_rules(by_bits, from_bits, int)
add_common_rules(by_list, from_list, make_property_list)

for name, bits in (("a device queue", ON_DEVICE), ("a default device queue", DEFAULT_ON_DEVICE)):
    by_bits.refuses(from_bits, CL.INVALID_VALUE, f"the bits of {name}", {"version": "2.0"}, properties=bits)

by_list.refuses(from_list, CL.INVALID_VALUE, "an unknown name", properties=[rules.INVALID_ENUM, 1, 0])
by_list.refuses(
    from_list,
    CL.INVALID_VALUE,
    "an unknown name after a valid one",
    properties=[CL.QUEUE_PROPERTIES, 0, rules.INVALID_ENUM, 1, 0],
)


def check_queue_with_list(properties, cl):
    check_queue_usable(cl, cl.clCreateCommandQueueWithProperties(cl.context, cl.device, properties))


by_list.add("takes NULL for the defaults", partial(check_queue_with_list, None))
by_list.add("takes an empty list for the defaults", partial(check_queue_with_list, [0]))

for extension, hint in HINTS.items():
    for name, level in LEVELS.items():
        by_list.add(
            f"takes {name} of {extension}", partial(check_queue_with_list, [hint, level, 0]), extensions=extension
        )
    requirements = {"extensions": extension}
    by_list.refuses(
        from_list, CL.INVALID_VALUE, f"an unknown level of {extension}", requirements, properties=[hint, 64, 0]
    )
    by_list.refuses(
        from_list,
        CL.INVALID_QUEUE_PROPERTIES,
        f"a device queue with {extension}",
        requirements,
        properties=[CL.QUEUE_PROPERTIES, ON_DEVICE, hint, LEVELS["low"], 0],
    )

rules.reference_counting(lifetime, "CommandQueue", lambda cl: cl.create_queue(), "CL_QUEUE_REFERENCE_COUNT")


@lifetime.case("a retained queue survives a release")
def check_retained_queue(cl):
    queue = cl.create_queue()
    cl.clRetainCommandQueue(queue)
    cl.clReleaseCommandQueue(queue)
    check_queue_usable(cl, queue)


def check_release_flushes(should_retain, cl):
    queue, chain = cl.create_queue(), CommandChain(cl, 3)
    if should_retain:
        cl.clRetainCommandQueue(queue)
    for _ in range(3):
        chain.enqueue_stage(queue)
    last = chain.enqueue_final_read(queue)
    cl.promptly(lambda: cl.clReleaseCommandQueue(queue))
    has_finished = cl.wait_until(lambda: cl.get_event_status(last) <= CL.COMPLETE)
    cl.check(has_finished, "the commands did not run after clReleaseCommandQueue")
    cl.wait_for_events(last)
    chain.check_final_data()


lifetime.add("the last release flushes and lets the commands finish", partial(check_release_flushes, False))
lifetime.add("an earlier release flushes too", partial(check_release_flushes, True))
