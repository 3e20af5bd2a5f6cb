"""Groups crashes, rejections, wrong queries and failed checks: by symptom, and then by the words of their names."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from piglit_cl.core.failure import FailureKind
from piglit_cl.findings.cluster import Cluster, group_by_key
from piglit_cl.findings.logs import find_build_error, find_crash_site, find_fatal_error, get_crash_identity
from piglit_cl.findings.model import Harm
from piglit_cl.findings.name_patterns import NameIndex, Pattern, describe_patterns, list_words
from piglit_cl.findings.sweeps import get_builtin_family
from piglit_cl.findings.symptom import HANG, Symptom, get_entry_point_family
from piglit_cl.findings.wording import (
    describe_check,
    describe_subtests,
    format_names,
    mask_values,
    restore_case,
    truncate_title,
)

_FIRST_WORD = re.compile(r"(?:sub|work)[-_ ][a-z]+|[^-_ ]+")
#: A line of an image test about a fourth component that should be 1, exactly or within the filter's precision.
_WRONG_ALPHA = re.compile(r".*\bread.*, component 3: expected (?:1|0\.99\d* to 1[.\d]*), got (\S+)")
_ORDER_WITH_ALPHA = re.compile(r"\bcl_(a|ra|s?rgba|s?bgra|argb|abgr|intensity)\b")


@dataclass(frozen=True)
class _Bucket:
    """Failures of one cause have equal buckets."""

    harm: Harm
    #: The family of entry points or tests. Empty if the symptom alone identifies the cause.
    scope: str
    symptom: Hashable
    #: Whether the symptom is so unspecific that the names of the subtests must tell its causes apart.
    needs_split: bool = False


def _get_scope(symptom: Symptom) -> str:
    """Tests whose names start with the same word cover one feature, as "image read" and "image write" do."""
    if symptom.is_api_test:
        return get_entry_point_family(symptom.entry_point)
    word = _FIRST_WORD.search(symptom.test_name)
    return f"{symptom.test_group} {get_builtin_family(symptom) if symptom.is_sweep else word and word[0]}"


def _find_wrong_alpha(symptom: Symptom) -> str:
    """Return the first wrong alpha if an image read differs only in an alpha that its format lacks, or else ""."""
    alphas = [match[1] for match in map(_WRONG_ALPHA.fullmatch, symptom.lines) if match]
    has_other_mismatch = any(", component " in line and not _WRONG_ALPHA.fullmatch(line) for line in symptom.lines)
    return alphas[0] if alphas and not (has_other_mismatch or _ORDER_WITH_ALPHA.search(symptom.subtest)) else ""


def _is_integer_read(symptom: Symptom) -> bool:
    return "signed_int" in symptom.subtest


def _get_bucket(symptom: Symptom) -> _Bucket:
    """For an invalid call that crashed or was rejected, return the bucket of a valid call that does the same."""
    scope = _get_scope(symptom)
    if symptom.ending:
        harm = Harm.CRASH if symptom.entry_point else symptom.harm
        if identity := get_crash_identity(symptom):
            return _Bucket(harm, "", identity)
        return _Bucket(harm, scope, symptom.ending == HANG, needs_split=not symptom.is_sweep)
    if symptom.harm is Harm.WRONG_QUERY and symptom.query:
        return _Bucket(symptom.harm, "", symptom.query)
    if symptom.actual_code:
        error = find_build_error(symptom)
        # An error about an identifier has a cause for each feature. Any other error, or a rejected option, has one.
        is_specific = "'" not in error if error else symptom.actual_code.endswith("_OPTIONS")
        scope = "" if is_specific else symptom.test_group if symptom.is_sweep and error else scope
        call = get_entry_point_family(symptom.entry_point), symptom.actual_code, mask_values(error)
        return _Bucket(Harm.VALID_USE_REJECTED, scope, call)
    if _find_wrong_alpha(symptom):
        return _Bucket(symptom.harm, "", ("alpha", _is_integer_read(symptom)))
    if symptom.is_api_test:
        return _Bucket(symptom.harm, "", mask_values(symptom.first_line), needs_split=True)
    # Without subtests, nothing shows that two tests fail in the same case.
    return _Bucket(
        symptom.harm, scope if symptom.subtest else symptom.test, _describe_kernel_failure(symptom), needs_split=True
    )


def _describe_kernel_failure(symptom: Symptom) -> str:
    if not symptom.is_valid_use:
        return "an invalid program builds"
    if symptom.detail.kind is FailureKind.OUT_OF_BOUNDS_WRITE:
        return "a write outside the buffer"
    return "results are never written" if symptom.outcome.signature.get("wrong") == "never written" else "wrong results"


def describe_symptom(symptoms: Sequence[Symptom]) -> tuple[str, str]:
    """Return what happens, and the driver's message about it."""
    first = symptoms[0]
    if first.ending:
        endings = format_names((symptom.ending for symptom in symptoms), 2)
        symbol = find_crash_site(first).partition(" ")[2]
        text = "hangs" if first.ending == HANG else f"crashes with {endings}"
        return text + f" in {truncate_title(symbol)}" * bool(symbol), find_fatal_error(first)
    if first.actual_code and (error := find_build_error(first)):
        return "the build fails", error
    if first.actual_code:
        call = f"{first.entry_point} " * (not first.is_api_test) + f"{first.query} " * bool(first.query)
        return f"{call}returns {first.actual_code}", ""
    if first.is_api_test or first.query:
        return describe_check(first), ""
    return _describe_kernel_failure(first), describe_check(first) * (len(symptoms) == 1 and first.is_valid_use)


def _describe_cases(symptoms: Sequence[Symptom], patterns: Sequence[Pattern]) -> str:
    if not (patterns and symptoms[0].is_valid_use) or len({symptom.subtest for symptom in symptoms}) == 1:
        return describe_subtests(symptoms)
    words = describe_patterns(patterns, [symptom.subtest for symptom in symptoms])
    return f" [{truncate_title(restore_case(words))}]" if words else ""


def _list_keys(bucket: _Bucket, symptoms: Sequence[Symptom], patterns: Sequence[Pattern]) -> tuple[Hashable, ...]:
    if not bucket.needs_split or symptoms[0].is_api_test:
        return (bucket,)
    return tuple((bucket, part) for part in {*patterns, *(symptom.subtest for symptom in symptoms)})


def _create_cluster(bucket: _Bucket, symptoms: list[Symptom], patterns: Sequence[Pattern]) -> Cluster:
    if _find_wrong_alpha(symptoms[0]):
        alpha = format_names(map(_find_wrong_alpha, symptoms), 1).partition(" ")[0]
        is_border = all(", stored as " not in symptom.lines[1] for symptom in symptoms)
        text = f"{'the border colour has alpha' if is_border else 'alpha is'} {alpha}, not 1,"
        functions = "read_imagei, read_imageui" if _is_integer_read(symptoms[0]) else "read_imagef"
        title = f"{functions}: {text} for formats with no alpha channel"
        return Cluster((bucket,), title, symptoms, "OpenCL C 6.15.15.1.1" if is_border else "OpenCL C 6.15.15.7")
    subjects = (symptom.entry_point if symptom.is_api_test else symptom.test_name for symptom in symptoms)
    text, log = describe_symptom(sorted(symptoms, key=lambda symptom: len(symptom.failure.name)))
    cases = _describe_cases(symptoms, patterns)
    if (query := symptoms[0].query) and query in text:
        cases = cases.replace(f" [{query}]", "").replace(f"[{query} ", "[")
    title = f"{format_names(subjects, 2)}: {text}{cases}" + f": {truncate_title(log)}" * bool(log)
    return Cluster(_list_keys(bucket, symptoms, patterns), title, symptoms)


def group_by_symptom(symptoms: Sequence[Symptom], invalid_calls: list[Symptom]) -> Iterator[Cluster]:
    """Move into each cluster those of `invalid_calls` that fail in its way and match its pattern."""
    candidates = group_by_key((call for call in invalid_calls if call.ending or call.actual_code), _get_bucket)
    masked: set[Symptom] = set()
    for bucket, members in group_by_key(symptoms, _get_bucket).items():
        index = NameIndex(members)
        for patterns, part in (
            index.split_failures() if bucket.needs_split else [(index.find_common_patterns(), members)]
        ):
            cluster = _create_cluster(bucket, part, patterns)
            for call in candidates.get(bucket, ()):
                is_same_site = bucket.harm is Harm.CRASH and not bucket.scope
                matches = any(set(pattern) <= set(list_words(call.test, call.subtest)) for pattern in patterns)
                if call not in masked and (is_same_site or matches):
                    masked.add(call)
                    cluster.masked_symptoms.append(call)
            yield cluster
    invalid_calls[:] = [call for call in invalid_calls if call not in masked]
