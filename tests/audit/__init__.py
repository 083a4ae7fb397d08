"""Checks the promises from DSH's session logs and from files. It never opens our database, and knows none of our ids.

It needs every prompt, question and answer to be a distinct line of text, and a parent never to reuse a name.
"""

from tests.support import logs

from . import delivery, limits
from .findings import FAULTS, Audit
from .tree import Session, grow

__all__ = ["FAULTS", "Audit", "Session", "audit", "audit_tree", "grow", "read_logs"]


def read_logs(home):
    return {id_: logs.read_records(path)[1:] for id_, path in logs.log_files(home).items()}


def audit(home, parents):
    """Of these parents and all below them. Call it when all is quiet."""
    return audit_tree(grow(read_logs(home), parents))


def audit_tree(tops, step_budgets=None):
    """`step_budgets` has the `steps` of each template that has them."""
    found = Audit()
    for session in (session for top in tops for session in top.below()):
        steps = (step_budgets or {}).get(session.template)
        delivery.check(found, session, budgeted=bool(steps))
        limits.check_stops(found, session)
        if steps:
            limits.check_steps(found, session, steps)
    return found
