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


def audit_tree(tops, step_budgets=None, rejected=frozenset(), escalating=()):
    """`step_budgets` has the `steps` of each template that has them, and `escalating` those with a second attempt.

    `rejected` has the answers that give up, or whose files fail their check.
    """
    found = Audit()
    for session in (session for top in tops for session in top.below()):
        steps, escalates = (step_budgets or {}).get(session.template), session.template in escalating
        if not session.successor:
            delivery.check(found, session, budgeted=bool(steps), rejected=rejected, escalates=escalates)
        limits.check_stops(found, session)
        if steps:
            limits.check_steps(found, session, steps)
    return found
