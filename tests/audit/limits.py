"""Stops, budgets, sums and waits."""

import math

from tests.audit.tree import STOPPING

_COUNTS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")


def _requests(session):
    """When each answered request began and ended."""
    for event in session.events:
        if event["type"] == "step/start":
            began = event["time"]
        elif event["type"] == "assistant/message":
            yield began, event["time"]


def check_stops(found, target):
    for stop in (call for call in target.called(*STOPPING) if call.sure):
        for session in (target, *target.below()):
            # One that the stop found idle is woken by work that somebody has since given to a child of its own.
            spans = [span for one in (session, *session.below()) for span in one.spoken_to()]
            again = min((began for began, ended in spans if ended >= stop.began), default=math.inf)
            if any(began > stop.ended and ended < again for began, ended in _requests(session)):
                found.add("after_a_stop", session.name)


def check_steps(found, child, steps):
    tasks = [began for began, _ in child.spoken_to()]
    for count, (_, ended) in enumerate(_requests(child), 1):
        if count > steps * sum(began <= ended for began in tasks):
            return found.add("overspent", child.name)
    return None


def check_totals(found, tops, reported):
    """`reported` gives the tokens that the plugin shows for a child, with its earlier attempts and all below it."""

    def own(session):
        answers = (event["data"].get("usage") for event in session.of_type("assistant/message"))
        attempts = (event["data"]["stream"] for event in session.of_type("assistant/attempt"))
        last = (
            next(filter(None, (it.get("chunk", {}).get("usage") for it in stream[::-1])), {}) for stream in attempts
        )
        return sum((usage or {}).get(key) or 0 for usage in (*answers, *last) for key in _COUNTS)

    for child in (child for top in tops for child in top.below() if child.id):
        if (logged := sum(map(own, (*child.attempts, *child.below())))) != reported[child.id]:
            found.add("miscounted", (child.name, logged, reported[child.id]))


def check_waits(found, refusals, kills):
    """A request is not made again sooner than the provider asked, unless the DSH that made it may have died unaware."""
    deaths = [kill for kill in kills if kill.kind != "kill-python"]
    for it in refusals:
        is_early = it.retried < it.at + it.seconds * 1000
        if is_early and not any(kill.began <= it.retried and it.at <= kill.ended for kill in deaths):
            found.add("asked_too_soon", (it.session, f"waited {it.retried - it.at:.0f} ms of {it.seconds} s"))
