"""A row of directed cases. Each case has its own modules, so that a rejected instruction fails only that case."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from piglit_cl.builtins.conditions import find_relaxing_option
from piglit_cl.core.device import Version
from piglit_cl.core.failure import FailureDetail, Phase
from piglit_cl.core.settings import Settings
from piglit_cl.formats.python import FunctionTest
from piglit_cl.framework.context import TestContext
from piglit_cl.numeric.types import SCALARS, Array, Scalar
from piglit_cl.opencl.program_source import ProgramSource
from piglit_cl.spirv.environment import Environment, submit_module
from piglit_cl.spirv.source import ModuleSource, format_type, list_module_features
from piglit_cl.testing.activity import describe_activity
from piglit_cl.testing.kernel_fixture import KernelFixture
from piglit_cl.testing.ndrange import NDRange, fit_local_size
from piglit_cl.testing.operands import generate_operand_rows, generate_values
from piglit_cl.testing.work_item_groups import WorkItemGroup, split_into_sub_groups, split_into_work_groups

SCALAR_TYPES = "uchar ushort uint ulong half float double"
#: OpSource has no meaning, but some drivers have OpenCL 2.0's instructions only with it. Cases for those declare it,
#: so that this bug does not hide others.
SOURCE_2_0 = "OpSource OpenCL_C 200000\n"
_ITEM_COUNT, _GROUP_SIZE = 256, 64


def _parse_type(name: str) -> tuple[Scalar, int]:
    scalar_name = name.rstrip("0123456789")
    return SCALARS[scalar_name], int(name[len(scalar_name) :] or 1)


def _format_key(directory: str, name: str) -> str:
    return f"{directory}/{re.sub(r'[^a-z0-9]+', '_', name.lower()).strip('_')}"


def load_source(cl: KernelFixture, key: str) -> ProgramSource:
    """Skip unless the device must accept the module."""
    return submit_module(cl._context, Environment.from_context(cl._context).load_module(key))


@dataclass(frozen=True)
class Case:
    """A kernel that computes results from four inputs per work-item. See gen/spirv/case.spvasm.j2."""

    name: str
    #: A Jinja template. T is the id of the inputs' type, S that of a lane, N the lane count, and R the results' type.
    body: str
    #: Takes an array per input, after the WorkItemGroup if there is a `scope`. Returns an array per result.
    compute_expected: Callable[..., Sequence[Any]]
    #: The types of the inputs, separated by spaces. Each has a subtest.
    types: str = "uint"
    #: The type of the results, if it is not that of the inputs.
    result_type: str = ""
    #: A Jinja template for the functions and declarations that precede the kernel.
    preamble: str = ""
    variables: Mapping[str, Any] = field(default_factory=dict)
    version: Version = (1, 0)
    #: Skips the subtest if the device lacks something that the module's capabilities do not show.
    require: Callable[[KernelFixture], object] | None = None
    #: Takes the random generator and the random inputs, indexed by work-item and input, and returns the inputs.
    prepare: Callable[[np.random.Generator, Array], Array] | None = None
    options: str = ""
    ulp: float = 0
    #: Takes the inputs' dtype, and returns the values to set by SpecId.
    specialize: Callable[[Any], Mapping[int, Any]] | None = None
    #: "Workgroup" or "Subgroup" for a case whose work-items cooperate.
    scope: str = ""
    #: Whether only some work-items of a group run the body.
    is_divergent: bool = False

    def _get_module_key(self, directory: str, type_name: str) -> str:
        features = {_parse_type(name)[0].feature for name in (type_name, self.result_type or type_name)}
        return _format_key(directory, " ".join([self.name, *list_module_features(features)]))

    def list_sources(self, directory: str) -> Iterator[ModuleSource]:
        fragments: dict[str, list[dict[str, Any]]] = {}
        for name in self.types.split():
            scalar, width = _parse_type(name)
            variables = {"case": self, "kernel_name": f"test_{name}", "N": width, "S": format_type(scalar)}
            variables |= {"T": format_type(scalar, width), "R": format_type(*_parse_type(self.result_type or name))}
            fragments.setdefault(self._get_module_key(directory, name), []).append(variables)
        return (ModuleSource(key, "case", each, self.version) for key, each in fragments.items())

    def run_subtests(self, cl: KernelFixture, directory: str) -> None:
        for name in self.types.split():
            cl.subtest(f"{self.name} {name}" if " " in self.types else self.name, self._check_type, cl, directory, name)

    def _check_type(self, cl: KernelFixture, directory: str, type_name: str) -> None:
        (scalar, width), (result, result_width) = _parse_type(type_name), _parse_type(self.result_type or type_name)
        if self.require:
            self.require(cl)
        if scalar.is_float and (option := find_relaxing_option(self.options, cl._context.settings.build_options)):
            cl.skip(f"{option} changes the rules for floating-point results")
        source = load_source(cl, self._get_module_key(directory, type_name))
        if self.specialize:
            program = _build_specialized(cl, source, self.specialize(scalar.dtype.type))
        else:
            program = cl.build_once(source, self.options)
        inputs = _generate_inputs(cl.rng, scalar, width)
        inputs = np.asarray(self.prepare(cl.rng, inputs), scalar.dtype) if self.prepare else inputs
        columns = list(np.moveaxis(inputs, 1, 0))
        ndrange = NDRange(
            [_ITEM_COUNT], fit_local_size(cl, program, f"test_{type_name}", [_GROUP_SIZE], "power_of_two")
        )
        with np.errstate(all="ignore"):
            first_group = [split_into_work_groups(NDRange([_GROUP_SIZE], [_GROUP_SIZE]))[0]] if self.scope else []
            result_count = len(self.compute_expected(*first_group, *(column[:_GROUP_SIZE] for column in columns)))
        shape = (_ITEM_COUNT, result_count, result_width + (result_width == 3))
        output = cl.output(result.dtype, int(np.prod(shape)))
        padded = np.pad(inputs, [(0, 0), (0, 0), (0, 1)]) if width == 3 else inputs
        records = [cl.guarded(self._generate_records(cl.rng))] if self.scope else []
        expected = cl.make_poisoned_array(int(np.prod(shape)) * result.size).view(result.dtype).reshape(shape)
        expected = expected[..., :result_width]
        arguments = [cl.guarded(padded), output, *records]
        cl.launch(program, f"test_{type_name}", *arguments, global_size=[_ITEM_COUNT], local_size=ndrange.local_size)
        with np.errstate(all="ignore"):
            if records:
                self._fill_group_results(expected, ndrange, records[0].read().reshape(-1, 4), columns)
            else:
                expected = _convert_results(self.compute_expected(*columns), expected)
        actual = output.read().reshape(shape)[..., :result_width]
        for index in range(result_count):
            cl.check_equal(actual[:, index], expected[:, index], f"%r{index}", ulp=self.ulp)

    def _generate_records(self, rng: np.random.Generator) -> Array:
        """In a divergent case, each quarter of the work-items has another fraction of active ones."""
        fractions = np.repeat([1, 0.8, 0.5, 0.2] if self.is_divergent else [1] * 4, _ITEM_COUNT // 4)
        return np.pad((rng.random((_ITEM_COUNT, 1)) < fractions[:, None]).astype(np.uint32), [(0, 0), (0, 3)])

    def _fill_group_results(self, expected: Array, ndrange: NDRange, records: Array, columns: Sequence[Array]) -> None:
        """The rows of inactive work-items keep their poison."""
        groups: list[WorkItemGroup] = split_into_work_groups(ndrange)
        if self.scope == "Subgroup":
            groups = split_into_sub_groups(ndrange, *records.T[1:])
        for group in groups:
            ids = group.global_ids
            if (active := records[ids, 0] != 0).any():
                results = self.compute_expected(group.with_active_lanes(active, 0), *(each[ids] for each in columns))
                expected[ids[active]] = _convert_results(results, expected[ids])[active]


def _generate_inputs(rng: np.random.Generator, scalar: Scalar, width: int) -> Array:
    if width == 1 and not scalar.is_float:
        return generate_operand_rows(rng, scalar.unsigned, _ITEM_COUNT).view(scalar.dtype)
    return generate_values(rng, scalar.dtype, (_ITEM_COUNT, 4, width)[: 2 + (width > 1)])


def _convert_results(results: Sequence[Any], like: Array) -> Array:
    """A result is a number, or an array by work-item and, for a vector, by lane."""
    stacked = np.empty_like(like)
    for index, values in enumerate(map(np.asarray, results)):
        stacked[:, index] = (values[:, None] if values.ndim == 1 else values).astype(like.dtype)
    return stacked


def _build_specialized(cl: KernelFixture, source: ProgramSource, values: Mapping[int, Any]) -> Any:
    cl.require(version="2.2")
    with describe_activity(cl._context, FailureDetail(phase=Phase.BUILD)):
        program = cl.clCreateProgramWithIL(cl.context, source.data, len(source.data))
        for spec_id, value in values.items():
            cl.clSetProgramSpecializationConstant(program, spec_id, value.nbytes, np.array([value]))
        cl.clBuildProgram(program, 1, [cl.device], "")
    return program


@dataclass(frozen=True)
class CustomCase:
    """Whole modules, and a function that checks them."""

    name: str
    #: A Jinja template for each module.
    texts: Sequence[str]
    #: Takes the fixture, and a ProgramSource for each module.
    check: Callable[..., object]
    variables: Mapping[str, Any] = field(default_factory=dict)
    version: Version = (1, 0)
    require: Callable[[KernelFixture], object] | None = None

    def list_sources(self, directory: str) -> Iterator[ModuleSource]:
        for number, text in enumerate(self.texts, 1):
            key = _format_key(directory, f"{self.name} {number}" if len(self.texts) > 1 else self.name)
            yield ModuleSource(key, "text", [{"text": text, "variables": self.variables}], self.version)

    def run_subtests(self, cl: KernelFixture, directory: str) -> None:
        def check_modules() -> None:
            if self.require:
                self.require(cl)
            self.check(cl, *[load_source(cl, source.key) for source in self.list_sources(directory)])

        cl.subtest(self.name, check_modules)


@dataclass(frozen=True)
class CaseGroup:
    #: The test's name.
    name: str
    #: With its document, such as "SPIR-V 3.3.8".
    section: str
    cases: Sequence[Case | CustomCase]

    def list_sources(self, directory: str) -> Iterator[ModuleSource]:
        return (source for case in self.cases for source in case.list_sources(directory))

    def list_partitions(self, settings: Settings) -> Iterable[object]:
        return ()

    def run(self, context: TestContext, directory: str) -> None:
        with context.describe_activity(FailureDetail(section=self.section)):
            FunctionTest(self.name, partial(self._run_cases, directory)).run_in_worker(context)

    def _run_cases(self, directory: str, cl: KernelFixture) -> None:
        for case in self.cases:
            case.run_subtests(cl, directory)


def require_features(features: str = "", **requirements: Any) -> Callable[[KernelFixture], None]:
    """Return a value for the `require` of a case."""
    return lambda cl: cl.require(features=features, **requirements)


def reduce_inputs(modulus: int) -> Callable[[np.random.Generator, Array], Array]:
    """Return a value for `prepare` that draws integers below `modulus`."""
    return lambda rng, inputs: rng.integers(0, modulus, inputs.shape)
