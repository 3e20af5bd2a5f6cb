"""Helpers for the tests of the builtin table."""

from dataclasses import replace

import numpy as np

from piglit_cl.builtins import table
from piglit_cl.builtins.conditions import Conditions
from piglit_cl.builtins.sweep.cases import InputGenerator
from piglit_cl.builtins.sweep.oracle import Oracle, select_cases

MACROS = {"FP_ILOGB0": -(2**31), "FP_ILOGBNAN": 2**31 - 1}


def find_oracle(key, name, **conditions):
    builtin = table.find_row(key)
    signature = next(s for s in builtin.signatures if s.name == name or s.name.startswith(f"{name} "))
    return create_oracle(builtin, signature, **conditions)


def create_oracle(builtin, signature, **conditions):
    return Oracle(builtin, replace(Conditions.from_signature(signature, builtin.options), macros=MACROS, **conditions))


def generate_all_cases(oracle, depth="quick", seed=1):
    batches = InputGenerator(oracle, np.random.default_rng(seed)).iter_batches(depth, None)
    return [np.concatenate(columns) for columns in zip(*batches)]


def sample_cases(oracle, count):
    """Return a seeded sample of the suite's inputs: edge cases, hard cases and random values."""
    cases = generate_all_cases(oracle)
    return select_cases(cases, np.random.default_rng(2).permutation(len(cases[0]))[:count])


def create_acceptance(oracle, args, result=0, use_mpfr=True):
    return oracle.create_acceptance(result, oracle.builtin.checks[result].reference, args, use_mpfr)
