"""Finds the words in subtest names that separate failures from the passes beside them, such as an image format."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from piglit_cl.findings.symptom import Symptom, parse_rule_name
from piglit_cl.results.model import SEPARATOR, Status

#: Words that a name must all have. The empty pattern means that nothing passes beside the failures.
Pattern = tuple[str, ...]

#: Starts the word that stands for the whole name of a test.
_TEST_PREFIX = SEPARATOR
_MAX_WORD_COUNT, _MAX_PATTERN_COUNT = 4, 24
#: A pattern may match this many passes for each failure.
_MAX_PASS_RATIO = 0.15
#: A pattern must explain this many failures for each of its words, or it may be a coincidence.
_MIN_FAILURES_PER_WORD = 2
_STOP_WORDS = frozenset(
    {"a", "an", "and", "as", "at", "by", "for", "from", "in", "is", "its", "of", "on", "the", "with"}
)
_CONVERSION = re.compile(r"%([-+_#0]*)[\d.]*(v\d+)?(?:hh|hl|[hlzt])?([a-z])")
_VECTOR_TYPE = re.compile(r"(u?(?:char|short|int|long)|half|float|double)(2|3|4|8|16)")


@lru_cache(maxsize=1 << 14)
def _split_word(word: str) -> tuple[str, ...]:
    if conversion := _CONVERSION.fullmatch(word):
        flags, width, letter = conversion.groups()
        return (*(f"the flag '{flag.replace('_', ' ')}'" for flag in flags), *[f"%{width}"] * bool(width), f"%{letter}")
    if vector := _VECTOR_TYPE.fullmatch(word):
        return vector[1], "vectors", f"width {vector[2]}"
    return () if word in _STOP_WORDS or word.isdigit() else (word.replace("buffers", "buffer"),)


def list_words(test: str, subtest: str) -> list[str]:
    return [*(part for word in subtest.replace(",", " ").split() for part in _split_word(word)), _TEST_PREFIX + test]


def _create_bitset(indices: Iterable[int], size: int) -> int:
    data = bytearray(size // 8 + 1)
    for index in indices:
        data[index >> 3] |= 1 << (index & 7)
    return int.from_bytes(data, "little")


def _is_alternative(
    first: Pattern, first_symptoms: Sequence[Symptom], second: Pattern, second_symptoms: Sequence[Symptom]
) -> bool:
    """Whether two patterns differ in one word, for the same tests. Single words also need the same wrong value."""
    if len(first) != len(second) or len(set(first) - set(second)) != 1:
        return False
    if {symptom.test for symptom in first_symptoms} != {symptom.test for symptom in second_symptoms}:
        return False
    values = {(symptom.detail.expected, symptom.detail.actual) for symptom in (*first_symptoms, *second_symptoms)}
    return len(first) > 1 or (len(values) == 1 and all(values.pop()))


def describe_patterns(patterns: Sequence[Pattern], subtests: Sequence[str]) -> str:
    """Widen each word that `patterns` share to the longest phrase around it that all of `subtests` have."""
    shared = [word for word in patterns[0] if all(word in pattern for pattern in patterns)]
    alternatives = [word for pattern in patterns for word in pattern if word not in shared]
    texts = [f" {subtest.replace(',', ' ')} " for subtest in set(subtests)]
    words = min(texts, key=lambda text: (len(text), text)).split()

    def is_common(start: int, stop: int) -> bool:
        return start >= 0 and stop <= len(words) and all(f" {' '.join(words[start:stop])} " in text for text in texts)

    def expand_word(word: str) -> str:
        if word not in words:
            return word
        stop = (start := words.index(word)) + 1
        while is_common(start - 1, stop):
            start -= 1
        while is_common(start, stop + 1):
            stop += 1
        while words[start] in _STOP_WORDS:
            start += 1
        while words[stop - 1] in _STOP_WORDS:
            stop -= 1
        return " ".join(words[start:stop])

    choice = " or ".join(word for word in alternatives if not word.startswith(_TEST_PREFIX))
    phrases = (expand_word(word) for word in shared if not word.startswith(_TEST_PREFIX))
    return ", ".join(filter(None, dict.fromkeys([choice, *phrases])))


class NameIndex:
    """The names of some failures and of the passes in their tests. A set of names is an integer with a bit for each."""

    def __init__(self, symptoms: Sequence[Symptom]) -> None:
        self._symptoms = symptoms
        indices: defaultdict[str, list[int]] = defaultdict(list)
        for index, symptom in enumerate(symptoms):
            for word in list_words(symptom.test, symptom.subtest):
                indices[word].append(index)
        size = len(symptoms)
        for result in {symptom.test: symptom.failure.result for symptom in symptoms}.values():
            for subtest, outcome in result.subtests.items():
                # A call that is rejected as it should be says nothing about valid calls.
                if outcome.status is Status.PASS and not parse_rule_name(subtest)[0]:
                    for word in indices.keys() & list_words(result.name, subtest):
                        indices[word].append(size)
                    size += 1
        # A word of one name can only be a coincidence, unless there is only one failure.
        self._names = {
            word: _create_bitset(found, size)
            for word, found in indices.items()
            if len(symptoms) == 1 or (len(found) > 1 and found[1] < len(symptoms))
        }
        self._failures = (1 << len(symptoms)) - 1
        self._passes = (1 << size) - 1 - self._failures

    def _build_pattern(self, failures: int, words: Iterable[str]) -> tuple[Pattern | None, int]:
        """Add the word with the highest information gain until few passes match. Also return the matching failures."""
        pattern, passes, words = list[str](), self._passes, list(words)

        def compute_precision(names: int) -> float:
            return (failures & names).bit_count() / ((failures | passes) & names).bit_count()

        def compute_gain(word: str) -> float:
            count = (failures & self._names[word]).bit_count()
            return count and count * math.log(compute_precision(self._names[word]) / precision)

        while passes.bit_count() > _MAX_PASS_RATIO * failures.bit_count():
            precision = compute_precision(-1)
            word = max(words, key=compute_gain, default=None)
            if word is None or len(pattern) == _MAX_WORD_COUNT or compute_gain(word) <= 0:
                return None, failures
            pattern.append(word)
            failures, passes = failures & self._names[word], passes & self._names[word]
        return tuple(sorted(pattern, key=words.index)), failures

    def find_common_patterns(self) -> list[Pattern]:
        """Return one pattern that all the failures match, or none."""
        common_words = (word for word, names in self._names.items() if names & self._failures == self._failures)
        pattern = self._build_pattern(self._failures, common_words)[0]
        return [] if pattern is None else [pattern]

    def split_failures(self) -> Iterator[tuple[list[Pattern], list[Symptom]]]:
        """Yield alternative patterns with their failures, and then no pattern with each test's other failures."""
        remaining, unexplained = self._failures, 0
        parts: list[tuple[list[Pattern], list[Symptom]]] = []
        for _ in range(_MAX_PATTERN_COUNT):
            if not remaining:
                break
            pattern, failures = self._build_pattern(remaining, self._names)
            remaining &= ~failures
            if pattern is None or failures.bit_count() < _MIN_FAILURES_PER_WORD * len(pattern):
                unexplained |= failures
                continue
            symptoms = self._select_symptoms(failures)
            if part := next((part for part in parts if _is_alternative(part[0][0], part[1], pattern, symptoms)), None):
                part[0].append(pattern)
                part[1].extend(symptoms)
            else:
                parts.append(([pattern], symptoms))
        yield from parts
        by_test: defaultdict[str, list[Symptom]] = defaultdict(list)
        for symptom in self._select_symptoms(unexplained | remaining):
            by_test[symptom.test].append(symptom)
        yield from (([], symptoms) for symptoms in by_test.values())

    def _select_symptoms(self, names: int) -> list[Symptom]:
        return [symptom for symptom, bit in zip(self._symptoms, reversed(f"{names:b}")) if bit == "1"]
