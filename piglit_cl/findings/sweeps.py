"""Groups the wrong results of builtins: one builtin across types and widths, and related builtins that fail alike."""

import re
from collections.abc import Hashable, Iterator, Sequence
from enum import Enum

from piglit_cl.findings.cluster import Cluster, group_by_key
from piglit_cl.findings.symptom import Symptom
from piglit_cl.findings.wording import format_names, remove_bit_patterns
from piglit_cl.results.model import SEPARATOR, Status
from piglit_cl.results.severity import SEVERITIES

#: The groups that test builtins again under another condition, with that condition.
_VARIANTS = {
    "denorms_are_zero": "with -cl-denorms-are-zero",
    "relaxed": "with -cl-fast-relaxed-math",
    "correctly_rounded": "with -cl-fp32-correctly-rounded-divide-sqrt",
    "spir-v": "from SPIR-V",
}
#: Builtins that libraries implement with common code.
_FAMILIES = re.compile(
    r"(?:half_|native_|fast_)?(?:(?P<trigonometric>sin|cos|tan|sincos)|(?P<pi>sinpi|cospi|tanpi)"
    r"|(?P<inverse>a(?:sin|cos|tan2?)(?:pi)?)|(?P<exponential>exp(?:2|10|m1)?|sinh|cosh)|(?P<logarithm>log(?:2|10|1p)?)"
    r"|(?P<power>pow[nr]?|rootn)|(?P<remainder>fmod|remainder|remquo)|(?P<gamma>lgamma(?:_r)?)|(?P<exponent>i?logb)"
    r"|(?P<length>length|distance)|(?P<extremum>f(?:min|max)|(?:min|max)mag)|(?P<average>r?hadd)"
    r"|(?P<high>(?:mul|mad)_hi)|(?P<shuffle>shuffle2?)|(?P<vstore_half>vstorea?_half\w*)|(?P<vload_half>vloada?_half\w*)"
    r"|(?P<reinterpret>as_\w+)|(?P<convert_float>convert_(?:half|float|double)\w*)|(?P<convert_sat>convert_\w+_sat\w*)"
    r"|(?P<convert>convert_\w+)|(?P<instruction_conversion>op\w*convert\w*))"
)
_TYPE = re.compile(r"(u?(?:char|short|int|long)|half|float|double)(\d*)")
_REAL_TYPES = ("half", "float", "double")
_CITATION = re.compile(r"\((7\.[\d.]+|SPIR-V Environment [\d.]+)\)$")
_VALUES = re.compile(r"(.{,50}?)(?:, lane \d+)?(, through the pointer)?: expected (\S+), got ([^\s:]+)")


class MismatchClass(Enum):
    """With the words for a title."""

    NEVER_WRITTEN = "the result is never written"
    SIGN_OF_ZERO = "a zero has the wrong sign"
    VALUE = "wrong results"


def get_builtin_family(symptom: Symptom) -> str:
    family = _FAMILIES.fullmatch(symptom.test_name)
    return family.lastgroup or "" if family else symptom.test_name


def get_variant(symptom: Symptom) -> str:
    return next((level for level in symptom.test_group.split(SEPARATOR) if level in _VARIANTS), "")


def classify_mismatch(symptom: Symptom) -> MismatchClass:
    examples = [line for line in symptom.lines[1:] if ": expected " in line]
    severity = symptom.outcome.signature.get("severity")
    is_unwritten = "never written" in symptom.first_line or symptom.outcome.signature.get("values") == "never written"
    if is_unwritten or (examples and all("never written" in line for line in examples)):
        return MismatchClass.NEVER_WRITTEN
    if severity == SEVERITIES[0] or (not severity and examples and all("this zero" in line for line in examples)):
        return MismatchClass.SIGN_OF_ZERO
    return MismatchClass.VALUE


def _parse_type(subtest: str) -> tuple[str, bool]:
    """Return the element type of the overload's first operand, and whether that is a vector."""
    match = _TYPE.search(subtest)
    return (match[1], bool(match[2])) if match else ("", False)


def has_literal_arguments(symptom: Symptom) -> bool:
    return "literals" in symptom.subtest


def _is_minor(symptom: Symptom) -> bool:
    is_small = symptom.outcome.signature.get("severity") == SEVERITIES[1]
    return is_small or classify_mismatch(symptom) is MismatchClass.SIGN_OF_ZERO


def _iter_keys(symptoms: Sequence[Symptom]) -> Iterator[tuple[Symptom, tuple[Hashable, ...]]]:
    """`symptoms` are those of one test. A key's first element is the class of the mismatch."""
    family = get_builtin_family(symptoms[0])
    for mismatch_class, members in group_by_key(symptoms, classify_mismatch).items():
        loaded = [symptom for symptom in members if not has_literal_arguments(symptom)]
        types = {_parse_type(symptom.subtest) for symptom in loaded}
        elements, is_minor = frozenset(element for element, _ in types), all(map(_is_minor, loaded))
        for symptom in members:
            element = _parse_type(symptom.subtest)[0]
            if mismatch_class is MismatchClass.SIGN_OF_ZERO:
                yield symptom, (mismatch_class,)
            elif element not in elements:  # Only constant folding fails.
                yield symptom, (mismatch_class, "literals", family.startswith("convert"))
            elif family.startswith("convert"):
                yield symptom, (mismatch_class, family, element in _REAL_TYPES)
            else:
                yield symptom, (mismatch_class, family, elements, all(is_vector for _, is_vector in types), is_minor)


def _describe_types(symptoms: Sequence[Symptom]) -> str:
    """Name the operand types, unless all of the builtins' overloads fail."""
    if all(map(has_literal_arguments, symptoms)):
        return "for constant arguments"
    types = {_parse_type(symptom.subtest) for symptom in symptoms if not has_literal_arguments(symptom)}
    results = {symptom.test: symptom.failure.result for symptom in symptoms}.values()
    passed = {
        _parse_type(subtest)
        for result in results
        for subtest, outcome in result.subtests.items()
        if outcome.status is Status.PASS
    }
    elements = sorted({element for element, _ in types})
    shapes = {is_vector for _, is_vector in types}
    is_one_shape = len(shapes) == 1 and any((element, True not in shapes) in passed for element in elements)
    shape = (" vectors" if True in shapes else " scalars") * is_one_shape
    return f"for {format_names(elements, 4)}{shape}" if any(elements) else ""


def _get_example(symptom: Symptom) -> str:
    return next((line for line in symptom.lines if ": expected " in line), "")


def _get_worst_error(symptom: Symptom) -> float:
    """Return the error in ULPs, or 0 if the bound is not what the result violates."""
    error = symptom.outcome.measured.get("worst_ulp")
    return error if isinstance(error, int | float) and error > 0 and " ulp" in _get_example(symptom) else 0


def _choose_example(symptoms: Sequence[Symptom]) -> Symptom:
    """Return the failure with the shortest name among those with about the worst error."""
    threshold = max(map(_get_worst_error, symptoms)) / 16
    return min(symptoms, key=lambda symptom: (_get_worst_error(symptom) < threshold, len(symptom.failure.name)))


def _create_cluster(keys: tuple[tuple[Hashable, ...], ...], symptoms: list[Symptom]) -> Cluster:
    example, error = _choose_example(symptoms), max(map(_get_worst_error, symptoms))
    mismatch_class, variants = classify_mismatch(example), set(map(get_variant, symptoms))
    variant = _VARIANTS.get(variants.pop(), "") if len(variants) == 1 else ""
    has_error = error and mismatch_class is MismatchClass.VALUE
    parts = (
        f"errors of up to {error:.3g} ulp" if has_error else mismatch_class.value,
        _describe_types(symptoms),
        variant,
    )
    # The example's builtin comes first.
    names = format_names([example.test_name, *{symptom.test_name for symptom in symptoms}])
    title = f"{names}: {' '.join(filter(None, parts))}"
    values = _VALUES.match(remove_bit_patterns(_get_example(example)))
    if values and mismatch_class is not MismatchClass.NEVER_WRITTEN:
        title += f"; {values[1]} {'stores' if values[2] else 'is'} {values[4]}, not {values[3]}"
    cited = _CITATION.search(_get_example(example))
    citation = "OpenCL C " * cited[1][0].isdigit() + cited[1] if cited else ""
    return Cluster(keys, title, symptoms, citation, all(map(_is_minor, symptoms)), example)


def group_sweeps(symptoms: Sequence[Symptom]) -> Iterator[Cluster]:
    tests = group_by_key(symptoms, lambda symptom: symptom.test).values()
    own_keys = {symptom: key for members in tests for symptom, key in _iter_keys(members)}

    def get_overload(symptom: Symptom) -> Hashable:
        return symptom.test_name, _parse_type(symptom.subtest)[0], own_keys[symptom][:2], _is_minor(symptom)

    plain_keys = {get_overload(symptom): key for symptom, key in own_keys.items() if not get_variant(symptom)}

    def get_key(symptom: Symptom) -> tuple[Hashable, ...]:
        """A variant's failure joins the plain test's. If that passes, the variant's condition is the cause."""
        key, variant = own_keys[symptom], get_variant(symptom)
        if not variant or key[1:2] in ((), ("literals",)):
            return key
        # Flushing is one mechanism for all builtins, whereas the other variants have code for each.
        return plain_keys.get(get_overload(symptom)) or (key[0], variant, *key[1:2] * (variant != "denorms_are_zero"))

    for key, members in group_by_key(symptoms, get_key).items():
        yield _create_cluster((key, *{own_keys[symptom] for symptom in members}), members)
