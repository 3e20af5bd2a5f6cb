"""The content of a large memory object, which the host writes and checks in chunks without keeping a copy."""

import math

import numpy as np

#: Words in one transfer.
CHUNK_LENGTH = 1 << 20
SAMPLE_COUNT = 1024
_MULTIPLIER = np.uint32(0x9E3779B1)


class Pattern:
    """One word for each element of an array of `size`, which lists its fastest axis first."""

    def __init__(self, cl, size):
        self._cl, self.size, self._key = cl, size, cl.rng.integers(2**32, dtype=np.uint32)
        length = math.prod(size)
        corners = np.ravel_multi_index(np.indices([2] * len(size)).reshape(len(size), -1) * -1, size, "wrap", "F")
        boundaries = [2**bit + step for bit in range(8, 40) for step in (-1, 0) if 2**bit < length]
        #: The sorted linear indices that kernels access: corners, both sides of each power of two, and random ones.
        self.samples = np.unique([*corners, *boundaries, *cl.rng.integers(0, length, SAMPLE_COUNT)])

    def compute_words(self, indices):
        return indices.astype(np.uint32, copy=False) * _MULTIPLIER + self._key

    def _iter_chunks(self):
        """Yield the first linear index, the origin, the region and the words of each contiguous box."""
        size = (*self.size, 1, 1)[:3]
        axis = max(axis for axis in range(3) if math.prod(size[:axis]) <= CHUNK_LENGTH)
        step, start = CHUNK_LENGTH // math.prod(size[:axis]), 0
        for outer in np.ndindex(*size[:axis:-1]):
            for first in range(0, size[axis], step):
                self._cl.reset_timeout()
                region = (*size[:axis], min(step, size[axis] - first), 1, 1)[:3]
                indices = np.arange(math.prod(region), dtype=np.uint32) + np.uint32(start % 2**32)
                yield start, (*[0] * axis, first, *outer[::-1]), region, self.compute_words(indices)
                start += indices.size

    def write(self, write_chunk):
        """Call `write_chunk(origin, region, words)` for each chunk."""
        for _, origin, region, words in self._iter_chunks():
            write_chunk(origin, region, words)

    def check_inverted_samples(self, read_chunk):
        """The words that `read_chunk(origin, region, words)` stores must be the pattern, inverted at `samples`."""
        for start, origin, region, expected in self._iter_chunks():
            expected[self.samples[(start <= self.samples) & (self.samples < start + expected.size)] - start] ^= (
                2**32 - 1
            )
            actual = ~expected
            read_chunk(origin, region, actual)
            if not np.array_equal(actual, expected):
                self._cl.check_equal(actual, expected, f"the words from index {start} on")
