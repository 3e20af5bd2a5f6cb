"""Collects the findings of a run, or of each result as it arrives."""

from collections.abc import Collection, Hashable, Iterable, Iterator

from piglit_cl.findings.citations import get_citation
from piglit_cl.findings.cluster import Cluster
from piglit_cl.findings.cts import is_beyond_cts
from piglit_cl.findings.invalid_calls import group_invalid_calls
from piglit_cl.findings.model import FailedResult, Finding, Harm
from piglit_cl.findings.random_kernels import group_random_kernels, is_triaged_kernel
from piglit_cl.findings.sections import find_section
from piglit_cl.findings.sweeps import group_sweeps
from piglit_cl.findings.symptom import Symptom
from piglit_cl.findings.valid_use import group_by_symptom
from piglit_cl.results.model import Result, Run
from piglit_cl.results.verdict import Expectations


def collect_findings(run: Run, expectations: Expectations | None = None) -> list[Finding]:
    """Return the findings with unexpected failures and then the others, each part with the most harmful first.

    `expectations` defaults to the run's own.
    """
    expectations = Expectations.from_run(run) if expectations is None else expectations
    symptoms = [
        symptom
        for result in run.results.values()
        if result.status.is_worse_than_pass
        for symptom in _iter_symptoms(result, {row.name for row in expectations.find_unexpected(result)}, run)
    ]
    # The order of results depends on the scheduler, and findings must not.
    return _rank_clusters(_create_clusters(sorted(symptoms, key=lambda symptom: symptom.failure.name)))


class FindingLog:
    """Tells which findings of a result are new, in time that does not depend on the number of earlier results."""

    def __init__(self) -> None:
        self._seen_keys: set[Hashable] = set()

    def collect_new_findings(self, result: Result, unexpected_names: Collection[str]) -> list[Finding]:
        """Return the findings of `result` that have unexpected failures, except those that an earlier result had."""
        clusters = [
            cluster
            for cluster in _create_clusters(_iter_symptoms(result, unexpected_names))
            if any(symptom.failure.is_unexpected for symptom in cluster.symptoms + cluster.masked_symptoms)
        ]
        new_clusters = [cluster for cluster in clusters if self._seen_keys.isdisjoint(cluster.keys)]
        self._seen_keys.update(key for cluster in clusters for key in cluster.keys)
        return _rank_clusters(new_clusters)


def _iter_symptoms(result: Result, unexpected_names: Collection[str], run: Run | None = None) -> Iterator[Symptom]:
    for name, outcome in result.iter_leaf_outcomes():
        if outcome.status.is_driver_failure:
            yield Symptom(FailedResult(result, name[len(result.name) + 1 :], outcome, name in unexpected_names, run))


def _create_clusters(symptoms: Iterable[Symptom]) -> list[Cluster]:
    invalid_calls, wrong_sweeps, others = list[Symptom](), list[Symptom](), list[Symptom]()
    random_kernels = []
    for symptom in symptoms:
        if is_triaged_kernel(symptom):
            random_kernels.append(symptom)
        elif symptom.entry_point and not symptom.is_valid_use:
            invalid_calls.append(symptom)
        else:
            (wrong_sweeps if symptom.is_sweep and symptom.harm is Harm.WRONG_RESULT else others).append(symptom)
    clusters = [*group_by_symptom(others, invalid_calls), *group_random_kernels(random_kernels)]
    return [*clusters, *group_invalid_calls(invalid_calls), *group_sweeps(wrong_sweeps)]


def _rank_clusters(clusters: Iterable[Cluster]) -> list[Finding]:
    def get_rank(pair: tuple[Finding, bool]) -> tuple[bool, Harm, bool, int, str]:
        finding, is_minor = pair
        count = finding.unexpected_count or len(finding.failures)
        return not finding.unexpected_count, finding.harm, is_minor, -count, finding.example.name

    pairs = ((_create_finding(cluster), cluster.is_minor) for cluster in clusters)
    return [finding for finding, _ in sorted(pairs, key=get_rank)]


def _create_finding(cluster: Cluster) -> Finding:
    def get_complexity(symptom: Symptom) -> tuple[bool, Harm, bool, int, str]:
        failure = symptom.failure
        return not failure.is_unexpected, symptom.harm, symptom is not cluster.example, len(failure.name), failure.name

    symptoms = sorted(cluster.symptoms + cluster.masked_symptoms, key=get_complexity)
    example = symptoms[0]
    citation = cluster.citation or get_citation(example.test, example.outcome)
    return Finding(
        title=cluster.title,
        harm=example.harm,
        failures=tuple(symptom.failure for symptom in symptoms),
        section=find_section(citation) if citation else None,
        is_beyond_cts=all(map(is_beyond_cts, cluster.symptoms)),
    )
