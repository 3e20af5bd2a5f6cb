"""Groups failures by probable cause, and ranks the groups by harm."""

from piglit_cl.findings.collect import FindingLog, collect_findings
from piglit_cl.findings.model import FailedResult, Finding, Harm, serialize_finding
from piglit_cl.findings.sections import Section

__all__ = ["FailedResult", "Finding", "FindingLog", "Harm", "Section", "collect_findings", "serialize_finding"]
