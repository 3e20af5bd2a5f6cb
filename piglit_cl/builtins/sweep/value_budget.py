"""Selects the cases of a signature that fit in --max-values.

The selection consists of whole blocks of the unlimited inputs, so each case keeps its lane and the other lanes of its
call. The fixed cases of a smaller limit are a subset of those of a larger one.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from piglit_cl.builtins.shapes import Operand, Signature
from piglit_cl.builtins.sweep.cases import BLOCK_SIZE, Cases, concatenate_cases, get_operand_specials
from piglit_cl.builtins.sweep.oracle import select_cases
from piglit_cl.numeric.types import Array, get_bits
from piglit_cl.results.value_limit import Omission

_GOLDEN_RATIO = (5**0.5 - 1) / 2


def _order_evenly(count: int) -> Array:
    """Return a permutation of range(count), of which every prefix is spread over the whole range."""
    return np.argsort(np.arange(count) * _GOLDEN_RATIO % 1, kind="stable")


def _rank_special_values(operand: Operand, values: Array) -> Array:
    """Return the index of each of `values` among the operand's special values, which decrease in importance."""
    specials = get_bits(get_operand_specials(operand))
    order = np.argsort(specials)
    return order[np.searchsorted(specials[order], get_bits(values))]


class ValueBudget:
    def __init__(self, signature: Signature, max_values: int) -> None:
        self._signature, self._max_values = signature, max_values
        self._has_vector_cases = any(arg.lanes > 1 for arg in signature.args)
        is_call_per_case = self._has_vector_cases and all(overload.width == 1 for overload in signature.overloads)
        self._block_size = 1 if is_call_per_case else BLOCK_SIZE
        self._remaining_block_count = max_values // signature.width // self._block_size
        self._omitted_case_count = self._omitted_special_count = 0
        #: Set by `select_fixed_cases`: the index of each selected case among all fixed cases.
        self.fixed_indices = np.arange(0)

    def get_omission(self) -> Omission | None:
        width = self._signature.width
        omission = Omission(self._max_values, self._omitted_case_count * width, self._omitted_special_count * width)
        return omission if self._omitted_case_count else None

    def select_fixed_cases(self, batches: Sequence[Cases], special_count: int) -> list[Cases]:
        """The first `special_count` cases of `batches` have special values. The other cases are sampled evenly."""
        cases = concatenate_cases(batches)
        specials = self._select_indices(self._order_special_blocks(select_cases(cases, slice(special_count))))
        self._omitted_special_count = special_count - len(specials)
        others = self._select_indices(_order_evenly((len(cases[0]) - special_count) // self._block_size))
        self.fixed_indices = np.concatenate([specials, special_count + others])
        stops = np.searchsorted(self.fixed_indices, np.cumsum([len(batch[0]) for batch in batches]))
        return [select_cases(cases, indices) for indices in np.split(self.fixed_indices, stops[:-1])]

    def iter_added_cases(self, batches: Iterable[Cases], case_count: int) -> Iterator[Cases]:
        """Yield as much of `batches` as fits. They have about `case_count` cases, and are generated only if needed."""
        iterator = iter(batches)
        while self._remaining_block_count:
            if (batch := next(iterator, None)) is None:
                return
            case_count -= len(batch[0])
            yield select_cases(batch, self._select_indices(_order_evenly(len(batch[0]) // self._block_size)))
        self._omitted_case_count += max(case_count, 0)

    def _order_special_blocks(self, specials: Cases) -> Array:
        """A block of the cross product ranks as its best case, and a case as its least important argument."""
        if self._has_vector_cases:
            return _order_evenly(len(specials[0]) // self._block_size)
        ranks = np.max([_rank_special_values(*pair).ravel() for pair in zip(self._signature.args, specials)], axis=0)
        return np.argsort(ranks.reshape(-1, self._block_size).min(axis=1), kind="stable")

    def _select_indices(self, block_order: Array) -> Array:
        """Return the sorted case indices of as many leading blocks of `block_order` as the budget allows."""
        blocks = np.sort(block_order[: self._remaining_block_count])
        self._remaining_block_count -= len(blocks)
        self._omitted_case_count += (len(block_order) - len(blocks)) * self._block_size
        return (blocks[:, None] * self._block_size + np.arange(self._block_size)).ravel()
