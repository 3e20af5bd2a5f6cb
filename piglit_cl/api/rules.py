"""Rules that many entry points share. Each function adds subtests to a test, given a valid call."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from piglit_cl.api.call import Call, get_entry_point
from piglit_cl.api.test import ApiTest
from piglit_cl.spec import CL, HANDLES, get_constants

if TYPE_CHECKING:
    from piglit_cl.testing.api_fixture import ApiFixture

#: Not the value of any query, flag, type or property in any version or extension.
INVALID_ENUM = 0x7ABC_DEF0


def basics(test: ApiTest, call: Call, *, nullable: Sequence[str] = (), foreign: Sequence[str] = ()) -> None:
    """The valid call succeeds, with no `errcode_ret` too. A NULL handle returns its type's error code, unless it is
    `nullable`. Each handle or list named in `foreign` returns CL_INVALID_CONTEXT when it belongs to another context.
    """
    entry = call.entry
    test.add("accepts a valid call", lambda cl: cl.expect(CL.SUCCESS, call.name, **call.make_arguments(cl)), of=call)
    if "errcode_ret" in entry.parameters:

        def check_null_errcode_ret(cl: "ApiFixture") -> None:
            reply = cl.attempt(call.name, **call.make_arguments(cl), errcode_ret=None)
            cl.check(reply.value, f"{call.name} returned NULL")

        test.add("needs no errcode_ret", check_null_errcode_ret, of=call)
    for name, c_type in entry.parameters.items():
        if c_type in HANDLES and HANDLES[c_type][0] in entry.errors and name not in nullable:
            test.refuses(call, get_constants()[HANDLES[c_type][0]], f"NULL {name}", None, **{name: None})
    for name in foreign:

        def get_foreign_argument(cl: "ApiFixture", args: Any, name: str = name) -> Any:
            return call.make_arguments(cl.foreign)[name]

        test.refuses(call, CL.INVALID_CONTEXT, f"{name} of another context", None, **{name: get_foreign_argument})


def command(
    test: ApiTest,
    call: Call,
    command_type: int | Sequence[int] | None,
    *,
    has_taken_effect: Callable[["ApiFixture", dict[str, Any]], bool] | None = None,
    may_block: bool = False,
    **options: Any,
) -> None:
    """`basics`, and the rules of wait lists and events for an enqueue call. A `command_type` of None is not checked.

    `has_taken_effect(cl, args)` runs while the call's queue is blocked, so it must use host memory or a queue of its
    own. `may_block` allows the call to block until the events of its wait list are complete.
    """
    basics(test, call, **options)
    blocking = next((name for name in call.entry.parameters if name.startswith("blocking")), None)
    queued = call.with_arguments(**{blocking: False}) if blocking else call
    test.add("gives an event", lambda cl: _check_event(cl, queued, command_type), of=call)
    test.add(
        "obeys its wait list",
        lambda cl: _check_waiting(cl, queued, has_taken_effect, may_block),
        of=call,
        version="1.1",
    )

    bad_list = CL.INVALID_EVENT_WAIT_LIST
    test.refuses(call, bad_list, "a count without a wait list", num_events_in_wait_list=1)
    test.refuses(call, bad_list, "a wait list without a count", event_wait_list=_make_wait_list(create_completed_event))
    test.refuses(call, bad_list, "a NULL event in the wait list", event_wait_list=[None], num_events_in_wait_list=1)
    if "CL_INVALID_CONTEXT" in call.entry.errors:
        other = _make_wait_list(lambda cl: create_completed_event(cl.foreign))
        test.refuses(
            call, CL.INVALID_CONTEXT, "an event of another context", event_wait_list=other, num_events_in_wait_list=1
        )
    if blocking and "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST" in call.entry.errors:

        def check_failed_dependency(cl: "ApiFixture") -> None:
            args = call.make_arguments(cl, {blocking: True, "num_events_in_wait_list": 1})
            args["event_wait_list"] = [cl.create_failed_event()]
            cl.promptly(lambda: cl.expect(CL.EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, call.name, **args))

        name = "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST for blocking on a failed event"
        test.add(name, check_failed_dependency, of=call, version="1.1")


def create_completed_event(cl: "ApiFixture") -> int:
    """The event of a command that has completed. Unlike a user event, OpenCL 1.0 has it too."""
    return cl.enqueue("clEnqueueReadBuffer", cl.queue, cl.buffer(4), True, 0, 4, cl.make_poisoned_array(4))


def _make_wait_list(make: Callable[["ApiFixture"], int]) -> Callable[..., list[int]]:
    return lambda cl, args: [make(cl)]


def _get_queue(args: dict[str, Any]) -> int:
    return args["queues"][0] if "queues" in args else args["command_queue"]


def _check_event(cl: "ApiFixture", call: Call, command_type: int | Sequence[int] | None) -> None:
    args = call.make_arguments(cl)
    event = cl.enqueue(call.name, **args)
    cl.wait_for_events(event)
    if command_type is not None:
        legal = [command_type] if isinstance(command_type, int) else command_type
        found = cl.get(event, "CL_EVENT_COMMAND_TYPE")
        cl.check(found in legal, f"CL_EVENT_COMMAND_TYPE: expected {' or '.join(map(hex, legal))}, got {found:#x}")
    cl.check_equal(cl.get(event, "CL_EVENT_COMMAND_QUEUE"), _get_queue(args), "CL_EVENT_COMMAND_QUEUE")
    cl.check_equal(cl.get_event_status(event), CL.COMPLETE, "the status after clWaitForEvents")


def _check_waiting(
    cl: "ApiFixture",
    call: Call,
    has_taken_effect: Callable[["ApiFixture", dict[str, Any]], bool] | None,
    may_block: bool,
) -> None:
    """The user event is last in the wait list and then first, so that a driver must wait for both ends."""
    for index in (1, 0):
        args, blocking_event, wait_for = call.make_arguments(cl), cl.user_event(), [create_completed_event(cl)]
        wait_for.insert(index, blocking_event)

        def check_pending(event: int, args: dict[str, Any] = args, index: int = index) -> None:
            status, condition = cl.get_event_status(event), f"while event {index} of its wait list is open"
            cl.check(status in (CL.QUEUED, CL.SUBMITTED), f"the command has status {status} {condition}")
            cl.check(not (has_taken_effect and has_taken_effect(cl, args)), f"the command took effect {condition}")

        enqueue = partial(cl.enqueue, call.name, **args, wait_for=wait_for)
        cl.wait_for_events(cl.run_while_blocked(blocking_event, enqueue, [_get_queue(args)], check_pending, may_block))
        cl.check(not has_taken_effect or has_taken_effect(cl, args), "the command completed without taking effect")


def info(test: ApiTest, call: Call, **options: Any) -> None:
    """`basics`, and the rules of sizes and names for a clGet*Info call.

    `call` has the arguments up to `param_name`, which must name a value of at least two bytes.
    """

    def query_size(cl: "ApiFixture", args: dict[str, Any]) -> int:
        size = cl.make_poisoned_array(8).view("u8")
        cl.call_checked(call.name, **args, param_value_size_ret=size)
        cl.check(2 <= size[0] < 1 << 24, f"param_value_size_ret is {size[0]}")
        return int(size[0])

    def with_buffer(extra_size: int) -> Call:
        def make_arguments(cl: "ApiFixture") -> dict[str, Any]:
            args = call.make_arguments(cl)
            size = query_size(cl, args)
            return args | {"param_value_size": size + extra_size, "param_value": cl.make_poisoned_array(size + 64)}

        return Call(call.entry, make_arguments)

    def check_reported_size(cl: "ApiFixture") -> None:
        args, size = with_buffer(32).make_arguments(cl), cl.make_poisoned_array(8).view("u8")
        cl.call_checked(call.name, **args, param_value_size_ret=size)
        cl.check_equal(size[0], args["param_value_size"] - 32, "param_value_size_ret")

    basics(test, with_buffer(0), **options)
    test.add("reports the value's size and not the buffer's", check_reported_size, of=call)
    test.refuses(with_buffer(-1), CL.INVALID_VALUE, "a buffer one byte too small")
    test.refuses(with_buffer(32), CL.INVALID_VALUE, "an unknown name", param_name=INVALID_ENUM)


def reference_counting(test: ApiTest, kind: str, make: Callable[["ApiFixture"], int], query: str) -> None:
    """For clRetain and clRelease with the suffix `kind`, on a new object. Only changes of the count are
    checked, since a driver may hold references of its own."""
    for verb in ("Retain", "Release"):
        entry = get_entry_point(f"cl{verb}{kind}")
        (parameter,) = entry.parameters
        code = get_constants()[HANDLES[entry.parameters[parameter]][0]]
        test.refuses(Call(entry, lambda cl: {}), code, f"NULL {parameter}")

    def check_counts(cl: "ApiFixture") -> None:
        handle = make(cl)
        start = cl.get(handle, query)
        cl.check(start >= 1, f"{query} of a new object is {start}")
        for verb, expected in (("Retain", 1), ("Retain", 2), ("Release", 1), ("Release", 0)):
            cl.call_checked(f"cl{verb}{kind}", handle)
            cl.check_equal(cl.get(handle, query), start + expected, f"{query} after cl{verb}{kind}")
        cl.call_checked(f"clRelease{kind}", handle)

    test.add("counts references", check_counts, spec=entry.section)
