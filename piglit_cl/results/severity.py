"""The part of a sweep's failure signature that every input contributes to, and that pieces are joined on."""

from piglit_cl.results.signature import Signature

#: The `kind` of a sweep overload that returned wrong values.
WRONG_RESULTS_KIND = "wrong results"
#: Values of a signature's `severity`, in increasing order.
SEVERITIES = ("sign of zero", "small error", "large error")


def rank_signature(signature: Signature) -> int:
    """Order the failures of one overload. Any other kind of failure ranks above wrong results."""
    if signature.get("kind") != WRONG_RESULTS_KIND:
        return len(SEVERITIES)
    return SEVERITIES.index(signature.get("severity", SEVERITIES[-1]))
