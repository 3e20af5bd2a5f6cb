"""The interpreter of random kernels: its results, and the undefined behavior that it rejects."""

import pytest

from piglit_cl.fuzz import nodes
from piglit_cl.fuzz.generator.conversions import apply_operator
from piglit_cl.fuzz.interpreter import interpret_program
from piglit_cl.fuzz.nodes import Assignment, Atomic, Barrier, Declaration, If, Index, Jump, Literal, Loop, Variable
from piglit_cl.fuzz.operations import UndefinedBehaviorError
from piglit_cl.fuzz.types import INT, UINT, ArrayType, Numeric, Pointer
from piglit_cl.numeric import types as scalars
from piglit_cl.testing.ndrange import NDRange

FLOAT = Numeric(scalars.FLOAT)
OUT = Variable(Pointer(UINT, "global"), "out")
RING = Variable(ArrayType(UINT, 4), "ring", "local")
LOCAL_ID, GLOBAL_ID = nodes.WorkItemQuery(UINT, "local_index"), nodes.WorkItemQuery(UINT, "global_index")
OWN_OUTPUT, OWN_ELEMENT = Index(UINT, OUT, GLOBAL_ID), Index(UINT, RING, LOCAL_ID)
NEXT_ELEMENT = Index(UINT, RING, apply_operator(apply_operator(LOCAL_ID, "+", 1), "%", 4))
WRITE_RING, READ_NEXT = Assignment(OWN_ELEMENT, GLOBAL_ID), Assignment(OWN_OUTPUT, NEXT_ELEMENT)
LOCAL_BARRIER, GLOBAL_BARRIER = Barrier(("local",)), Barrier(("global",))
COUNTER = Variable(UINT, "i")


def create_number(value, type=UINT):
    return Literal(type, (value,))


FIRST_OUTPUT = Index(UINT, OUT, create_number(0))
IS_FIRST = apply_operator(LOCAL_ID, "==", 0)


def run_statements(*body, functions=()):
    """Run two work-groups of four work-items."""
    argument = nodes.Argument(OUT, (0,), 8, is_output=True)
    return interpret_program(nodes.Program((), functions, (argument,), body, NDRange((8,), (4,))))[0].tolist()


def add_to_output(value):
    return Assignment(OWN_OUTPUT, value if isinstance(value, nodes.Node) else create_number(value), "operator/add_int")


def create_declaration(value):
    return Declaration(Variable(value.type, "value"), value)


def apply_float_operation(key, *values):
    return nodes.Operation(FLOAT, key, tuple(create_number(value, FLOAT) for value in values))


def test_barrier_orders_an_exchange_within_each_group():
    assert run_statements(WRITE_RING, LOCAL_BARRIER, READ_NEXT) == [1, 2, 3, 0, 5, 6, 7, 4]


def test_divergent_loop_with_break_and_continue():
    body = (
        If(apply_operator(COUNTER, "==", 1), (Jump("continue"),)),
        If(apply_operator(COUNTER, ">", LOCAL_ID), (Jump("break"),)),
        add_to_output(apply_operator(COUNTER, "+", 10)),
    )
    step = Assignment(COUNTER, create_number(1), "operator/add_int")
    loop = Loop("for", apply_operator(COUNTER, "<", 9), body, Declaration(COUNTER, create_number(0)), step)
    assert run_statements(loop) == [10, 10, 22, 35] * 2


def test_switch_falls_through_and_goto_skips():
    cases = (
        nodes.Case(1, (add_to_output(1),)),
        nodes.Case(None, (add_to_output(10), Jump("break"))),
        nodes.Case(2, (Jump("end"),)),
    )
    block = nodes.LabeledBlock("end", (nodes.Switch(LOCAL_ID, cases), add_to_output(100)))
    assert run_statements(block) == [110, 111, 0, 110] * 2


def test_atomics_of_one_kind_commute_across_groups():
    assert run_statements(Atomic("add", FIRST_OUTPUT, GLOBAL_ID))[0] == 28


def test_untaken_code_may_be_undefined():
    untaken = If(apply_operator(LOCAL_ID, ">", 9), (Loop("while", create_number(1), ()), Jump("return")))
    assert run_statements(untaken, LOCAL_BARRIER, add_to_output(1)) == [1] * 8


INVALID_BODIES = {
    "read after write": ("data race", WRITE_RING, READ_NEXT),
    "write after read": ("data race", WRITE_RING, LOCAL_BARRIER, READ_NEXT, WRITE_RING),
    "wrong fence": ("data race", WRITE_RING, GLOBAL_BARRIER, READ_NEXT),
    "sub-group barrier": ("data race", WRITE_RING, Barrier(("local",), is_sub_group=True), READ_NEXT),
    "two writes": ("data race", Assignment(FIRST_OUTPUT, GLOBAL_ID)),
    "across groups": ("data race", add_to_output(1), GLOBAL_BARRIER, create_declaration(FIRST_OUTPUT)),
    "two atomic kinds": ("data race", Atomic("add", FIRST_OUTPUT, GLOBAL_ID), Atomic("max", FIRST_OUTPUT, GLOBAL_ID)),
    "atomic and read": ("data race", Atomic("add", FIRST_OUTPUT, GLOBAL_ID), create_declaration(FIRST_OUTPUT)),
    "uninitialized": ("uninitialized", READ_NEXT),
    "barrier in a branch": ("divergent", If(IS_FIRST, (LOCAL_BARRIER,))),
    "return before a barrier": ("divergent", If(IS_FIRST, (Jump("return"),)), LOCAL_BARRIER),
    "broadcast": ("sub-group size", create_declaration(nodes.SubGroupIdentity(UINT, "broadcast", LOCAL_ID))),
    "array index": ("out of bounds", Assignment(Index(UINT, RING, GLOBAL_ID), GLOBAL_ID)),
    "buffer index": ("out of bounds", create_declaration(Index(UINT, OUT, create_number(8)))),
    "infinite loop": ("unbounded", Loop("while", IS_FIRST, ())),
    "division": ("undefined", create_declaration(apply_operator(GLOBAL_ID, "/", LOCAL_ID))),
    "overflow": ("undefined", create_declaration(apply_operator(create_number(2**31 - 1, INT), "+", 1))),
    "narrowing": ("undefined", create_declaration(nodes.Cast(INT, create_number(2**31)))),
    "float to int": ("undefined", create_declaration(nodes.Cast(UINT, create_number(-2.0, FLOAT)))),
    "subnormal": (
        "underflows",
        create_declaration(apply_float_operation("operator/multiply_float", 2.0**-100, 2.0**-30)),
    ),
    "sign of zero": ("either sign", create_declaration(apply_float_operation("math/fmin", 0.0, -0.0))),
}


@pytest.mark.parametrize("name", INVALID_BODIES)
def test_undefined_behavior_is_rejected(name):
    message, *body = INVALID_BODIES[name]
    with pytest.raises(UndefinedBehaviorError, match=message):
        run_statements(*body)


@pytest.mark.parametrize("is_restrict", [False, True])
def test_aliased_parameters_are_valid_only_without_restrict(is_restrict):
    type = Pointer(UINT, "global", is_restrict=is_restrict)
    parameters = Variable(type, "p"), Variable(type, "q")
    stores = (Assignment(nodes.Dereference(UINT, each), create_number(3), "operator/add_int") for each in parameters)
    function, call = (
        nodes.Function("f", parameters, tuple(stores)),
        nodes.Call("f", (nodes.AddressOf(type, OWN_OUTPUT),) * 2),
    )
    if is_restrict:
        with pytest.raises(UndefinedBehaviorError, match="restrict"):
            run_statements(call, functions=(function,))
    else:
        assert run_statements(call, functions=(function,)) == [6] * 8
