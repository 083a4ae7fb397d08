"""Counts what happened in a soak, and how often a kill came in the middle of it."""

import math
from collections import Counter

from tests.audit.checks import GIVE_UP
from tests.audit.turns import turns_of
from tests.soak.coders import SHARED

PHASES = ("checks", "escalations", "merges", "undos", "waits for the provider")
CUT_REWRITES = "kills that left the user's files half written"
EXPECTED = (
    *(kind for phase in PHASES for kind in (phase, f"{phase} that a kill hit")),
    CUT_REWRITES,
    "reports of passed work",
    "reports of failed work",
    "reports of edited work",
    "merges refused by the check",
    "conflicts resolved",
    "discards",
    "saves by the user",
    "commits that a backlog landed",
    "backlog tasks sent back for a conflict",
    "backlog tasks sent back for a combination",
)
"""A long run must see each of these."""
EXPECTED_TURNS = (
    "result",
    "restart notice",
    "budget notice",
    "failure notice",
    "sent back",
    "handed over",
    "stopped",
    "cut during a wait, and went on",
)
_OF_THE_CHAT = ("kill-host", "term-host", "kill-python")


def events(evidence, tops):
    children = [child for top in tops for child in top.below()]
    handlings = [it for child in children if not child.successor for it in evidence.files.of(child)]
    spans = {
        "checks": [span for child in children for span in _checks(child, evidence.checks.snapshots)],
        "escalations": [_handover(child) for child in children if child.successor],
        "waits for the provider": [_wait(it) for it in evidence.refusals if it.session in {c.id for c in children}],
    }
    kills, seen = [it.began for it in evidence.kills if it.kind in _OF_THE_CHAT], Counter()
    for phase, each in spans.items():
        seen[phase] = len(each)
        seen[f"{phase} that a kill hit"] = sum(any(began <= it <= ended for it in kills) for began, ended in each)
    for phase, kind in (("merges", "merge"), ("undos", "undo"), ("discards", "discard")):
        each = [it for it in handlings if it.kind.startswith(kind)]
        seen[phase] = sum(it.sure for it in each)
        seen[f"{phase} that a kill hit"] = sum(any(it.began <= at <= it.ended for at in kills) for it in each)
    answers = [call.text for top in tops for call in top.calls if call.tool == "merge_subagent"]
    answers += [why for _, why in evidence.refused]
    seen["merges refused by the check"] = sum("the check fails when this work is combined" in it for it in answers)
    writes = [call for child in children for call in child.calls if call.tool == "write" and call.sure]
    seen["conflicts resolved"] = sum(it.arguments["file_path"] == SHARED for it in writes)
    seen["saves by the user"] = len(evidence.files.saves)
    seen[CUT_REWRITES] = sum(it.half_written for it in evidence.kills)
    return seen


def _checks(child, snapshots):
    for turn in turns_of(child):
        if turn.answered and turn.answers[-1] in snapshots and not turn.answers[-1].startswith(GIVE_UP):
            yield turn.answered, turn.ended


def _handover(failed):
    """From the failed attempt's last answer to the next one's first step."""
    began = max((it["time"] for it in failed.of_type("assistant/message")), default=math.inf)
    return began, min((it["time"] for it in failed.successor.of_type("step/start")), default=0)


def _wait(refusal):
    return refusal.at, min(refusal.retried, refusal.at + 1000 * max(refusal.seconds, 1))
