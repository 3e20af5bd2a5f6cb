"""Memory instructions (SPIR-V 3.3.8) and lifetime markers."""

from collections.abc import Iterator

import numpy as np

from piglit_cl.numeric.types import Array
from piglit_cl.spirv.case import Case, CaseGroup, require_features

SECTION = "SPIR-V 3.3.8"
#: Defines %index, which is 0 to 3.
_INDEX = "%index = OpBitwiseAnd %uint %a %uint_3\n"


def _select_input(*inputs: Array) -> list[Array]:
    return [np.choose((inputs[0] & 3).astype(int), inputs)]


def _iter_access_chains() -> Iterator[Case]:
    for opcode in ("OpAccessChain", "OpInBoundsAccessChain", "OpPtrAccessChain", "OpInBoundsPtrAccessChain"):
        # With an Element operand, the base is the first work-item's row.
        base, element = ("%inputs", "%i") if "Ptr" in opcode else ("%pa", "")
        variables = {"opcode": opcode, "base": base, "element": element}
        body = """
            %rows = OpBitcast %global_{{ row }} {{ base }}
            %pointer = {{ opcode }} %global_uint %rows {{ element }} {{ indices }}
            %r0 = OpLoad %uint %pointer
        """
        for name, row in (("array", "array4_uint"), ("vector", "uint4")):
            each = variables | {"row": row, "indices": "%index"}
            yield Case(f"{opcode} {name}", _INDEX + body, _select_input, variables=each)
        yield Case(
            f"{opcode} structure",
            "%record = OpTypeStruct %uchar %array3_uint\n%index = OpUMod %uint %a %uint_3" + body,
            lambda a, b, c, d: [np.choose((a % 3).astype(int), [b, c, d])],
            variables=variables | {"row": "record", "indices": "%uint_1 %index"},
        )
    yield Case(
        "negative element",
        """
        %wide = OpBitwiseAnd %uint %a %uint_3
        %positive = OpUConvert %uchar %wide
        %negative = OpSNegate %uchar %positive
        %pointer = OpPtrAccessChain %global_uint %pd %negative
        %r0 = OpLoad %uint %pointer
        """,
        lambda a, b, c, d: [np.choose((a & 3).astype(int), [d, c, b, a])],
    )


_ACCESSES = [
    *(
        Case(
            f"OpLoad and OpStore {operands.replace('|', ' ').rstrip(' 4')}",
            """
            %r0 = OpLoad %uint %pb {{ operands }}
            OpStore %pb %a {{ operands }}
            %r1 = OpLoad %uint %pb {{ operands }}
            """,
            lambda a, b, *_: [b, a],
            variables={"operands": operands},
        )
        for operands in ("None", "Volatile", "Aligned 4", "Nontemporal", "Volatile|Aligned|Nontemporal 4")
    ),
    *(
        Case(
            name,
            """
            %copy = OpVariable %private_{{ T }} Function
            OpCopyMemory %copy %pb {{ operands }}
            OpCopyMemory %pc %copy {{ operands }}
            %r0 = OpLoad %{{ T }} %pc
            """,
            lambda a, b, *_: [b],
            types,
            variables={"operands": operands},
            version=version,
        )
        for name, operands, types, version in (
            ("OpCopyMemory", "", "uchar uint uint3 float16", (1, 0)),
            ("OpCopyMemory with one mask", "Volatile|Aligned 4", "uint", (1, 0)),
            ("OpCopyMemory with two masks", "Aligned 4 Volatile|Aligned 2", "uint", (1, 4)),
        )
    ),
    *(
        Case(
            name,
            _INDEX + "OpCopyMemorySized %pc %pb {{ size }} {{ operands }}\n%r0 = OpLoad %uint %pc",
            lambda a, b, c, d, size=size: [_copy_bytes(c, b, a & 3 if size == "%index" else a * 0 + 3)],
            variables={"size": size, "operands": operands},
            version=version,
        )
        for name, size, operands, version in (
            ("OpCopyMemorySized constant", "%size_t_3", "", (1, 0)),
            ("OpCopyMemorySized variable", "%index", "Aligned 4", (1, 0)),
            ("OpCopyMemorySized with two masks", "%index", "Aligned 4 Volatile", (1, 4)),
        )
    ),
    Case(
        "prefetch",
        "%call = OpExtInst %void %std prefetch %pa %size_t_4\n%r0 = OpLoad %{{ T }} %pd",
        lambda a, b, c, d: [d],
        "uchar uint3 float16",
    ),
    Case(
        "vloadn and vload_half from UniformConstant",
        _INDEX
        + """
        %values = OpConstantComposite %array8_ushort{% for k in range(8) %} %ushort_{{ 0x6400 + 9 * k }}{% endfor +%}
        %table = OpVariable %constant_array8_ushort UniformConstant %values
        %words = OpBitcast %constant_ushort %table
        %halves = OpBitcast %constant_half %table
        {{ format_resize("%offset", "size_t", "%index", "uint", address_bits) }}
        %pair = OpExtInst %ushort2 %std vloadn %offset %words 2
        %second = OpCompositeExtract %ushort %pair 1
        %r0 = OpUConvert %uint %second
        %real = OpExtInst %float %std vload_half %offset %halves
        %r1 = OpConvertFToU %uint %real
        """,
        lambda a, *_: [0x6400 + 9 * (2 * (a & 3) + 1), 1024 + 9 * (a & 3)],
        preamble="OpCapability Float16Buffer",
    ),
]


def _copy_bytes(target: Array, source: Array, sizes: Array) -> Array:
    targets, sources = (np.ascontiguousarray(each).view(np.uint8).reshape(-1, 4) for each in (target, source))
    return np.where(np.arange(4) < sizes[:, None], sources, targets).view(np.uint32)


_VARIABLES = [
    *(
        Case(
            f"{storage} with an initializer",
            _INDEX
            + """
            %values = OpConstantComposite %array4_uint %uint_10 %uint_21 %uint_32 %uint_43
            %table = OpVariable %{{ space }}_array4_uint {{ storage }} %values
            %pointer = OpInBoundsAccessChain %{{ space }}_uint %table %index
            %r0 = OpLoad %uint %pointer
            """,
            lambda a, *_: [10 + 11 * (a & 3)],
            variables={"space": space, "storage": storage},
            require=require_features(features),
        )
        for space, storage, features in (
            ("private", "Function", ""),
            ("constant", "UniformConstant", ""),
            ("global", "CrossWorkgroup", "program_scope_global_variables"),
        )
    ),
    *(
        Case(
            name,
            """
            %variable = OpVariable %private_uint Function
            %bytes = OpBitcast %private_{{ "void" if size else "uint" }} %variable
            {% for input in "ab" %}
            OpLifetimeStart {{ "%bytes" if size else "%variable" }} {{ size }}
            OpStore %variable %{{ input }}
            %r{{ loop.index0 }} = OpLoad %uint %variable
            OpLifetimeStop {{ "%bytes" if size else "%variable" }} {{ size }}
            {% endfor %}
            """,
            lambda a, b, *_: [a, b],
            variables={"size": size},
        )
        for name, size in (("lifetime", 0), ("lifetime with a size", 4))
    ),
    Case(
        "OpTypeForwardPointer",
        """
        OpTypeForwardPointer %link CrossWorkgroup
        %node = OpTypeStruct %link %uint
        %link = OpTypePointer CrossWorkgroup %node
        %self = OpBitcast %link %pa
        %initial = OpCompositeConstruct %node %self %b
        OpStore %self %initial
        %loaded = OpLoad %node %self Volatile
        %next = OpCompositeExtract %link %loaded 0
        %member = OpInBoundsAccessChain %global_uint %next %uint_1
        %r0 = OpLoad %uint %member
        """,
        lambda a, b, *_: [b],
    ),
    Case(
        "OpTypeOpaque",
        """
        %opaque = OpTypeOpaque "handle"
        %handle = OpBitcast %global_opaque %pb
        %pointer = OpBitcast %global_uint %handle
        %r0 = OpLoad %uint %pointer
        """,
        lambda a, b, *_: [b],
    ),
    Case(
        "OpSizeOf",
        """
        %record = OpTypeStruct %uchar %uint2
        {% for type in ("uchar", "uint3", "array3_ushort", "record") %}
        %pointer{{ loop.index0 }} = OpBitcast %global_{{ type }} %pa
        %r{{ loop.index0 }} = OpSizeOf %uint %pointer{{ loop.index0 }}
        {% endfor %}
        """,
        lambda *_: [1, 16, 6, 16],
        version=(1, 1),
    ),
]

ROWS = [
    CaseGroup("access_chains", SECTION, list(_iter_access_chains())),
    CaseGroup("accesses", SECTION, _ACCESSES),
    CaseGroup("variables", SECTION, _VARIABLES),
]
