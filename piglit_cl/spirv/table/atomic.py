"""Atomic instructions (SPIR-V 3.3.18), with the scopes and orders of SPIR-V Environment 4."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from piglit_cl.opencl import raw
from piglit_cl.opencl.program_source import ProgramSource
from piglit_cl.spec import CL
from piglit_cl.spirv.case import SOURCE_2_0, Case, CaseGroup, CustomCase, require_features
from piglit_cl.testing.atomic_model import ATOMIC_UPDATES
from piglit_cl.testing.kernel_fixture import KernelFixture

SECTION = "SPIR-V 3.3.18"
#: The Device scope and the relaxed order, which are all that OpenCL 1.2 has.
_RELAXED = "%uint_1 %uint_0"
#: The work-item's own objects in global and in local memory, which both start as %a. `operation` defines %old0 and
#: %old1 from %pointer0 and %pointer1. The results are the old and the new value of each.
_BODY = """
    %lids = OpLoad %size_t3 %LocalInvocationId
    %lid = OpCompositeExtract %size_t %lids 0
    %shared = OpVariable %local_array64_{{ T }} Workgroup
    %slot = OpInBoundsAccessChain %local_{{ T }} %shared %lid
    OpStore %slot %a
    {% for pointer in ("%pa", "%slot") %}
    {{ operation.format(old="%r" ~ 2 * loop.index0, type="%" ~ T, pointer=pointer, k=loop.index0) }}
    %r{{ 2 * loop.index0 + 1 }} = OpLoad %{{ T }} {{ pointer }}
    {% endfor %}
"""
_INT64 = '{{ "OpCapability Int64Atomics" if T == "ulong" }}'
_UPDATES = {
    "OpAtomicExchange": ("exchange", "uint ulong"),
    "OpAtomicIIncrement": ("inc", "uint ulong"),
    "OpAtomicIDecrement": ("dec", "uint ulong"),
    "OpAtomicIAdd": ("add", "uint ulong"),
    "OpAtomicISub": ("sub", "uint ulong"),
    "OpAtomicSMin": ("min", "int long"),
    "OpAtomicUMin": ("min", "uint ulong"),
    "OpAtomicSMax": ("max", "int long"),
    "OpAtomicUMax": ("max", "uint ulong"),
    "OpAtomicAnd": ("and", "uint ulong"),
    "OpAtomicOr": ("or", "uint ulong"),
    "OpAtomicXor": ("xor", "uint ulong"),
}
_SCOPES = {"CrossDevice": (0, "atomic_scope_all_devices"), "Workgroup": (2, ""), "Subgroup": (3, "subgroups")}
_ORDERS = {
    "Acquire": (0x2, "atomic_order_acq_rel"),
    "Release": (0x4, "atomic_order_acq_rel"),
    "AcquireRelease": (0x8, "atomic_order_acq_rel"),
    "SequentiallyConsistent": (0x10, "atomic_order_seq_cst"),
}
_GLOBAL_AND_LOCAL_MEMORY = 0x300


def _require_device_scope(cl: KernelFixture) -> None:
    cl.require(features="atomic_scope_device" if cl.info.version >= (3, 0) else "")


def _create_case(name: str, operation: str, update: Callable[..., Any], types: str = "uint ulong") -> Case:
    """`update` takes the inputs, and returns the new value."""
    return Case(
        name,
        _BODY,
        lambda *inputs: [inputs[0], update(*inputs)] * 2,
        types,
        preamble=_INT64,
        variables={"operation": operation},
        require=_require_device_scope,
    )


def _create_update(name: str, opcode: str, key: str, types: str, operands: str = _RELAXED) -> Case:
    operation = f"{{old}} = {opcode} {{type}} {{pointer}} {operands}" + " %b" * (key not in ("inc", "dec"))
    return _create_case(name, operation, lambda a, b, *_: ATOMIC_UPDATES[key](a, b), types)


def _iter_integer_cases() -> Iterator[Case]:
    for opcode, (key, types) in _UPDATES.items():
        yield _create_update(opcode, opcode, key, types)
    for opcode in ("OpAtomicCompareExchange", "OpAtomicCompareExchangeWeak"):
        operation = f"{{old}} = {opcode} {{type}} {{pointer}} {_RELAXED} %uint_0 %c %b"
        yield _create_case(opcode, operation, lambda a, b, c, d: np.where(a == b, c, a))
    operation = f"{{old}} = OpAtomicLoad {{type}} {{pointer}} {_RELAXED}\nOpAtomicStore {{pointer}} {_RELAXED} %b"
    yield _create_case("OpAtomicLoad and OpAtomicStore", operation, lambda a, b, *_: b)
    operation = "%generic{k} = OpPtrCastToGeneric %generic_uint {pointer}\n{old} = OpAtomicIAdd %uint %generic{k} "
    case = _create_case("generic pointer", f"{operation}{_RELAXED} %b", lambda a, b, *_: a + b, "uint")
    yield replace(case, preamble=SOURCE_2_0)
    yield Case(
        "OpAtomicFlagTestAndSet and OpAtomicFlagClear",
        """
        {% for index in range(3) %}
        {% if index != 1 %}OpAtomicFlagClear %pa {{ operands }}{% endif +%}
        %was_set{{ index }} = OpAtomicFlagTestAndSet %bool %pa {{ operands }}
        %r{{ index }} = OpSelect %uint %was_set{{ index }} %uint_1 %uint_0
        {% endfor %}
        """,
        lambda *_: [0, 1, 0],
        variables={"operands": _RELAXED},
        prepare=lambda rng, inputs: 0 * inputs,
        require=_require_device_scope,
    )


def _iter_ordered_cases() -> Iterator[Case]:
    for name, (scope, feature) in _SCOPES.items():
        case = _create_update(f"scope {name}", "OpAtomicIAdd", "add", "uint", f"%uint_{scope} %uint_0")
        yield replace(case, require=require_features(feature, version="2.0"))
    for name, (order, feature) in _ORDERS.items():
        operands = f"%uint_2 %uint_{order | _GLOBAL_AND_LOCAL_MEMORY}"
        case = _create_update(f"order {name}", "OpAtomicIAdd", "add", "uint", operands)
        yield replace(case, require=require_features(feature, version="2.0"))


def _require_float_atomics(type_name: str, operation: str, cl: KernelFixture) -> None:
    """The case uses global and local memory, and each has its own capability bit."""
    _require_device_scope(cl)
    cl.require(extensions="cl_ext_float_atomics")
    query = getattr(CL, f"DEVICE_{type_name.replace('float', 'single').upper()}_FP_ATOMIC_CAPABILITIES_EXT")
    bits = int(np.frombuffer(raw.query_info("clGetDeviceInfo", cl.device, query), np.uint64)[0])
    if not all(bits & getattr(CL, f"DEVICE_{space}_FP_ATOMIC_{operation}_EXT") for space in ("GLOBAL", "LOCAL")):
        cl.skip(f"needs the {type_name} atomic capability {operation} in global and local memory")


def _iter_float_cases() -> Iterator[Case]:
    for type_name, bits in (("half", 16), ("float", 32), ("double", 64)):
        for key, capability, operation in (
            ("add", "Add", "ADD"),
            ("min", "MinMax", "MIN_MAX"),
            ("max", "MinMax", "MIN_MAX"),
        ):
            opcode = f"OpAtomicF{key.capitalize()}EXT"
            # SPV_EXT_shader_atomic_float16_add builds on the extension that has the instruction.
            preamble = f"{SOURCE_2_0}OpCapability AtomicFloat{bits}{capability}EXT\n"
            preamble += 'OpExtension "SPV_EXT_shader_atomic_float_add"' * (key == "add")
            yield replace(
                _create_update(f"{opcode} {type_name}", opcode, key, type_name),
                preamble=preamble,
                require=partial(_require_float_atomics, type_name, operation),
                prepare=lambda rng, inputs: np.rint(inputs),
            )


_CONTENTION = """
    OpEntryPoint Kernel %kernel "test"
    %kernel = OpFunction %void None %signature
    %counter = OpFunctionParameter %global_uint
    %tickets = OpFunctionParameter %global_uint
    %entry = OpLabel
    %ids = OpLoad %size_t3 %GlobalInvocationId
    %i = OpCompositeExtract %size_t %ids 0
    %old = {{ opcode }} %uint %counter %uint_1 %uint_0
    %ticket = OpInBoundsPtrAccessChain %global_uint %tickets %i
    OpStore %ticket %old
    OpReturn
    OpFunctionEnd
"""


def _check_contention(step: int, cl: KernelFixture, source: ProgramSource) -> None:
    count, start = 1 << 14, 1 << 20
    counter, tickets = cl.guarded(np.array([start], np.uint32)), cl.output(np.uint32, count)
    cl.launch(cl.build(source), "test", counter, tickets, global_size=[count], expected={0: [start + step * count]})
    cl.check_equal(np.sort(tickets.read()), np.sort(start + step * np.arange(count)), "the sorted old values")


_CONTENDED = [
    CustomCase(
        opcode, [_CONTENTION], partial(_check_contention, step), {"opcode": opcode}, require=_require_device_scope
    )
    for opcode, step in (("OpAtomicIIncrement", 1), ("OpAtomicIDecrement", -1))
]

ROWS = [
    CaseGroup("integer", SECTION, list(_iter_integer_cases())),
    CaseGroup("scopes_and_orders", "SPIR-V Environment 4", list(_iter_ordered_cases())),
    CaseGroup("float", "cl_ext_float_atomics", list(_iter_float_cases())),
    CaseGroup("contention", SECTION, _CONTENDED),
]
