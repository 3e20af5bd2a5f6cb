"""Checks that a builtin's bug affects inputs with a defined result, and computes how large its error must be."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from faults import regions
from faults.bug import Bug, UnobservableFault, create_rng
from faults.builtin_bugs import BuiltinFaultSite
from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.references import Real
from piglit_cl.builtins.shapes import Operand
from piglit_cl.builtins.sweep.oracle import Oracle, reduce_lanes, select_cases
from piglit_cl.core.device import DeviceInfo
from piglit_cl.core.errors import Skip
from piglit_cl.numeric.acceptance import RealAcceptance
from piglit_cl.numeric.inputs import generate_random_values
from piglit_cl.numeric.rules import Unbounded, Within
from piglit_cl.numeric.types import Array, get_bits, is_signalling, is_subnormal
from piglit_cl.spec.requirements import Requires, choose_language

#: The number of random inputs, and how many of those with a defined result determine the perturbation.
_CANDIDATE_COUNT, _MAX_SAMPLE_COUNT = 1024, 48


@dataclass(frozen=True)
class Perturbation:
    """Flips the lowest bit of an integer or bit pattern, or offsets a real number and swaps NaN and infinity."""

    is_real: bool = False
    #: The ULPs added to the magnitude, or subtracted from it where the sum would overflow.
    ulps: int = 1
    #: Whether a zero is negated instead.
    negates_zero: bool = False


def _check_requirements(site: BuiltinFaultSite, device: DeviceInfo) -> None:
    builtin = site.builtin
    try:
        Requires(features=[*site.signature.features, *builtin.feature.split()]).check_device(device)
        since = (1, 1) if builtin.or_extension in device.extensions else builtin.since
        choose_language(device, max(since, site.signature.since), or_3_0=True)
    except Skip:
        raise UnobservableFault("the device lacks the overload") from None
    if builtin.float_capability and builtin.float_capability not in device.float_support["float"]:
        raise UnobservableFault("the device lacks the overload")


def _sample_region(region: regions.Region, operand: Operand, rng: Generator, count: int) -> Array:
    return rng.integers(*region, count, operand.scalar.unsigned.dtype, endpoint=True).view(operand.scalar.dtype)


def _generate_values(operand: Operand, rng: Generator) -> Array:
    """10% of the values are limit values, since an unbounded function has a known result only at those."""
    count = _CANDIDATE_COUNT * operand.values_per_case
    if operand.limit:
        return rng.integers(0, operand.limit, count, operand.scalar.dtype)
    limit_bits = np.array([low for low, _ in regions.list_limit_values(operand)], operand.scalar.unsigned.dtype)
    special = rng.choice(limit_bits, count)
    values = np.where(rng.random(count) < 0.1, special, get_bits(generate_random_values(operand.scalar, rng, count)))
    return values.view(operand.scalar.dtype).reshape(operand.get_shape(_CANDIDATE_COUNT))


def _generate_inputs(site: BuiltinFaultSite, oracle: Oracle, rng: Generator) -> list[Array]:
    operands = site.signature.args
    args = [_generate_values(operand, rng) for operand in operands]
    if site.builtin.prepare:
        args = [np.array(a, o.scalar.dtype) for a, o in zip(site.builtin.prepare(oracle.conditions, *args), operands)]
    for index, region in site.conditions.items():
        lanes = args[index].reshape(_CANDIDATE_COUNT, -1)
        # A vector case gets the region in the whole window of a load, and otherwise in one lane.
        lane = min(site.lane or 0, lanes.shape[1] - 1)
        selection = slice(None) if operands[index].name == "window" else slice(lane, lane + 1)
        lanes[:, selection] = _sample_region(region, operands[index], rng, _CANDIDATE_COUNT)[:, None]
    usable = oracle.is_defined(args)
    for operand, arg in zip(operands, args):
        if operand.scalar.is_float and not operand.storage:
            # Signalling NaNs and flushable subnormals have more than one valid result.
            usable &= ~reduce_lanes(is_signalling(arg) | (is_subnormal(arg) & _can_flush(oracle, operand)), every=False)
    return select_cases(args, usable)


def _can_flush(oracle: Oracle, operand: Operand) -> bool:
    return oracle.builtin.always_flushes or operand.scalar in oracle.conditions.flushing


@np.errstate(all="ignore")
def compute_perturbation(bug: Bug, device: DeviceInfo) -> Perturbation:
    """Derive the perturbation from the table's bound, independently of the suite's comparison.

    Raises UnobservableFault if no input exposes the bug. An `Unbounded` rule counts as having no bound, because its
    plausibility bound is not a rule of the specification.
    """
    site = BuiltinFaultSite.from_bug(bug)
    _check_requirements(site, device)
    builtin, check, result = site.builtin, site.builtin.checks[site.result], site.signature.results[site.result]
    conditions = Conditions.from_signature(site.signature, builtin.options, device)
    oracle = Oracle(builtin, replace(conditions, macros={name: values[0] for name, values in builtin.macros}))
    args = _generate_inputs(site, oracle, create_rng(bug))
    if check.unchecked and not result.lanes:
        args = select_cases(args, ~check.unchecked(conditions, *args))
    if not len(args[0]):
        raise UnobservableFault("no affected input has a unique defined result")
    if not isinstance(check.reference, Real):
        return Perturbation()
    rule = oracle.rules[site.result]
    if isinstance(rule, Unbounded):
        args = select_cases(
            args, reduce_lanes(check.prescribed(conditions, *args), every=False) if check.prescribed else slice(0)
        )
        if not len(args[0]):
            raise UnobservableFault("the specification sets no bound")
    args = select_cases(args, slice(_MAX_SAMPLE_COUNT))
    acceptance = oracle.create_acceptance(site.result, check.reference, args, True)
    assert isinstance(acceptance, RealAcceptance)
    return _compute_real_perturbation(acceptance, site, result)


def _compute_real_perturbation(acceptance: RealAcceptance, site: BuiltinFaultSite, result: Operand) -> Perturbation:
    """Return twice the bound plus 1 ULP, since the driver may already err by the bound in the other direction."""
    value, rule = acceptance.reals.value, acceptance.rule
    prescribed = np.broadcast_to(acceptance.prescribed, value.shape)
    if site.conditions and (prescribed & (value == 0) & (acceptance.reals.fractional_part == 0)).all():
        return Perturbation(True, negates_zero=True)
    if not isinstance(rule, Within) or (prescribed & (acceptance.reals.fractional_part == 0)).all():
        return Perturbation(True)
    magnitude = np.minimum(np.abs(np.nan_to_num(value)), result.scalar.max)
    ulps = np.broadcast_to(2 * np.ceil(rule.get_ulp_bound(acceptance.args, value)) + 1, value.shape)
    if rule.absolute is not None:
        absolute = replace(rule, ulps=rule.absolute).get_ulp_bound(acceptance.args, value)
        value_bits, limit_bits = (
            get_bits(x.astype(result.scalar.dtype)) for x in (magnitude, magnitude + 2 * absolute)
        )
        ulps = np.maximum(ulps, (limit_bits - value_bits).astype(float) + 1)
    # The median exceeds the bound for at least half of the sampled inputs.
    return Perturbation(True, int(np.quantile(np.nan_to_num(ulps, nan=1), 0.5, method="higher")))
