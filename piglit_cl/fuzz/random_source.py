"""Random choices that are the same on every machine."""

import random
from collections.abc import Mapping, Sequence
from typing import TypeVar

Item = TypeVar("Item")


class RandomSource:
    """Derives everything from `random.Random.random`, the one method whose sequence Python keeps across versions."""

    def __init__(self, seed: int) -> None:
        self._draw_fraction = random.Random(seed).random

    def choose_boolean(self, probability: float = 0.5) -> bool:
        return self._draw_fraction() < probability

    def choose_integer(self, lowest: int, highest: int) -> int:
        """Both limits are inclusive."""
        return lowest + int(self._draw_fraction() * (highest - lowest + 1))

    def generate_bits(self, count: int) -> int:
        return (self.choose_integer(0, 2**32 - 1) << 32 | self.choose_integer(0, 2**32 - 1)) >> 64 - count

    def choose_item(self, items: Sequence[Item]) -> Item:
        return items[int(self._draw_fraction() * len(items))]

    def choose_weighted(self, weights: Mapping[Item, float]) -> Item:
        choices = [(item, weight) for item, weight in weights.items() if weight]
        total = 0.0
        for _, weight in choices:  # The rounding of `sum` differs between Python versions.
            total += weight
        position = self._draw_fraction() * total
        for item, weight in choices:
            if (position := position - weight) < 0:
                return item
        return choices[-1][0]

    def shuffle_items(self, items: Sequence[Item]) -> list[Item]:
        return sorted(items, key=lambda _: self._draw_fraction())
