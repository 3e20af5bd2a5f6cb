"""Keeps the groups of `piglit-cl fuzz`, which compares reduced kernels and so knows more than their results."""

from collections.abc import Iterator, Sequence

from piglit_cl.findings.cluster import Cluster, group_by_key
from piglit_cl.findings.symptom import Symptom
from piglit_cl.findings.valid_use import describe_symptom
from piglit_cl.findings.wording import truncate_title


def is_triaged_kernel(symptom: Symptom) -> bool:
    return "constructs" in symptom.outcome.measured or "duplicate_of" in symptom.outcome.measured


def group_random_kernels(symptoms: Sequence[Symptom]) -> Iterator[Cluster]:
    groups = group_by_key(symptoms, lambda symptom: str(symptom.outcome.measured.get("duplicate_of", symptom.test)))
    for name, members in groups.items():
        example = next((symptom for symptom in members if symptom.test == name), members[0])
        text, log = describe_symptom([example])
        constructs = ", ".join(map(str, example.outcome.measured.get("constructs", ())))
        title = f"random kernel: {text}" + f" [{truncate_title(constructs)}]" * bool(constructs)
        title += f": {truncate_title(log)}" * bool(log and (example.ending or example.actual_code))
        yield Cluster((("random kernel", name),), title, members, "OpenCL C 6", example=example)
