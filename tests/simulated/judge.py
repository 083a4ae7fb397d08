"""Says what must hold in any run. It goes by what the model was asked and by the logs, not by our accounts."""

import itertools
import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

TOKENS = 15
"""Of each reply."""


@dataclass
class Request:
    session: str
    at: int
    again: bool
    """It repeats one that the provider refused, so it is no new step."""
    logged_as: int | None = None
    """The place of its answer in the log, once there is one."""


class Judge:
    def __init__(self, host):
        self.host, self.requests, self.seen = host, [], Counter()
        self._ticks = itertools.count(1)
        self._spoken, self._addressed = defaultdict(int), defaultdict(int)
        self._silenced, self._stopped_by_person, self._muted = {}, set(), {}
        self._told, self._began = {}, {}
        host.database.create_function("spoken", 1, self._note_prompt)
        host.database.execute(
            "CREATE TEMP TRIGGER prompts AFTER INSERT ON outbox WHEN NEW.kind = 'prompt' AND NEW.id NOT LIKE '%/repair'"
            " AND NEW.id NOT LIKE '%/resume' BEGIN SELECT spoken(NEW.recipient); END"
        )

        self._completed = defaultdict(list)
        host.database.create_function("completed", 1, self._note_completed)
        host.database.execute(
            "CREATE TEMP TRIGGER results AFTER INSERT ON outbox WHEN NEW.kind = 'result'"
            " AND json_extract(NEW.body, '$.outcome') = 'completed' BEGIN SELECT completed(NEW.id); END"
        )

        self._failures = set()
        host.database.create_function("failed", 2, lambda *sent: self._failures.add(sent))
        host.database.execute(
            "CREATE TEMP TRIGGER failures AFTER INSERT ON outbox WHEN NEW.kind = 'result'"
            " AND json_extract(NEW.body, '$.outcome') <> 'completed'"
            " BEGIN SELECT failed(NEW.sender, NEW.changed_at); END"
        )

    def now(self):
        return next(self._ticks)

    def rows(self, query, *values):
        return self.host.database.execute(query, values).fetchall()

    def children(self):
        return {row["id"]: row for row in self.rows("SELECT id, parent, name, state, spec, life FROM children")}

    def last_attempt(self, session):
        following = _escalation(self.children()[session]).get("handedTo")
        return self.last_attempt(following) if following else session

    def _note_prompt(self, session):
        self._spoken[session] = self.now()
        self._began.setdefault(session, self._spoken[session])

    def person_is_heard(self, session):
        self._spoken[session] = self._addressed[session] = self.now()

    def person_stopped(self, session):
        self._stopped_by_person.add(session)

    def stop_returned(self, target, began):
        children = self.children()
        for session in _below(children, target):
            self._silenced[session] = (began, children[session]["state"] == "idle")
        self.seen["stops"] += 1

    def all_stopped(self, session, began):
        children = self.children()
        for child in (id_ for id_, row in children.items() if row["parent"] == session):
            self.stop_returned(child, began)
        if session in self.host.logs:
            self._muted[session] = (began, len(self.host.logs[session].events))
        self.seen["stop all"] += 1

    def refused(self, session, retry_after):
        self.seen["refusals"] += 1
        if retry_after:
            self._told[session] = (self.host.loop.time() + retry_after, self.host.skew)

    def host_died(self):
        """What had not reached the disk never happened, as far as anybody can know."""
        for request in self.requests:
            if request.logged_as is not None and request.logged_as >= len(self.host.logs[request.session].events):
                request.logged_as = None

    # At each request

    def request(self, session, again):
        children = self.children()
        self.seen["requests"] += 1
        self.seen[f"depth {len(_line(children, session)) - 1}"] += 1
        self._nobody_is_stopped(children, session)
        self._stop_all_holds(children, session)
        self._budgets_hold(children, session, again)
        self._the_wait_was_kept(session, again)
        self._the_cap_holds(children, session)
        self._no_attempt_follows_a_stop(children, session)
        self.requests.append(request := Request(session, self.now(), again))
        return request

    def _nobody_is_stopped(self, children, session):
        began, was_idle = self._silenced.get(session, (None, False))
        if began and self._spoken[session] < began:
            # The stop had nothing to end in it, and somebody has since given work to one of its own children.
            assert was_idle and any(self._spoken[below] > began for below in _below(children, session)), (
                "a request after a stop"
            )

    def _no_attempt_follows_a_stop(self, children, session):
        """A later attempt's prompt is ours, so it does not count as speaking to the child."""
        if session in children and (earlier := _escalation(children[session]).get("earlier")):
            attempts = (*earlier, session)
            stopped_at = max(self._silenced.get(id_, (0,))[0] for id_ in attempts)
            ours = {self._began[id_] for id_ in attempts[1:]}
            spoken = {self._spoken[one] for id_ in attempts for one in _below(children, id_)} - ours
            assert not stopped_at or max(spoken) > stopped_at, "an attempt after a stop"

    def _stop_all_holds(self, children, session):
        """Until somebody speaks in or below the session, no result that was still ours to send reaches it."""
        began, events = self._muted.get(session, (None, 0))
        if began and all(self._spoken[one] < began for one in (session, *_below(children, session))):
            spliced = [e["data"] for e in self.host.logs[session].events if e["type"] == "agent/inbox/spliced"]
            earlier = sum(event["type"] == "agent/inbox/spliced" for event in self.host.logs[session].events[:events])
            sent = [
                {m["id"] for it in part for m in it["inserted"] if "senderName" in m["source"]}
                for part in (spliced[:earlier], spliced[earlier:])
            ]
            assert sent[1] <= sent[0], "a result woke its parent after Stop all"

    def _the_wait_was_kept(self, session, again):
        until, skew = self._told.pop(session, (0, None))
        if again and skew == self.host.skew:
            assert self.host.loop.time() >= until - 0.01, "a request before the time that the provider named"
            self.seen["waits"] += 1

    def _budgets_hold(self, children, session, again):
        top, *line = _line(children, session)
        limits = [(top, self.host.config.get("treeBudget", {}))] if line else []
        for id_ in line:
            if children[id_]["state"] not in ("deleting", "deleted"):
                limits.append((id_, json.loads(children[id_]["spec"])["template"].get("budget", {})))
        for holder, budget in limits:
            members = _below(children, holder) - {top}
            made = [r for r in self.requests if r.session in members and r.at > self._spoken[holder]]
            in_flight = {r.session: r for r in made if r.session != session}.values()
            known = [r for r in made if all(r is not other for other in in_flight)]
            assert sum(not r.again for r in known) - again < budget.get("steps", 10**9), "a request past a step budget"
            used = TOKENS * sum(r.logged_as is not None for r in known)
            assert used < budget.get("tokens", 10**9), "a request past a token budget"

    def _the_cap_holds(self, children, session):
        if session in children and not self._addressed[session]:
            assert children[session]["state"] in ("working", "stopping", "deleting"), "a request without a slot"
            siblings = [c for c in children.values() if c["parent"] == children[session]["parent"]]
            working = [c for c in siblings if c["state"] == "working" and not self._addressed[c["id"]]]
            assert len(working) <= self.host.config["maxActiveSubagents"], "more work than slots"

    # When all is over

    def final(self):
        children = self.children()
        assert {c["state"] for c in children.values()} <= {"idle", "stopped", "paused", "deleted"}, (
            "a slot was never freed"
        )
        self._usage_adds_up(children)
        self._mail_arrived_once(children)
        self._completed_work_was_checked(children)
        self._attempts_make_one_child(children)

    def _attempts_make_one_child(self, children):
        """A failure is reported or handed over, never both, and the last attempt answers for the cost of all."""
        counted = Counter(r.session for r in self.requests if r.logged_as is not None)
        for id_, child in children.items():
            if following := _escalation(child).get("handedTo"):
                self.seen["escalations"] += 1
                assert (children[following]["parent"], children[following]["name"]) == (child["parent"], child["name"])
                below = [children[one] for one in _below(children, id_)]
                assert {one["state"] for one in below} == {"deleted"}, "a failed attempt lives on"
                assert Path(json.loads(child["spec"])["root"]) not in self.host.kept, "a failed attempt left a branch"
                [(ended_at,)] = self.rows("SELECT created_at FROM children WHERE id = ?", following)
                assert (id_, ended_at) not in self._failures, "a failure was both reported and handed over"
            elif earlier := _escalation(child).get("earlier"):
                [(account,)] = self.rows("SELECT account FROM accounts WHERE session = ?", id_)
                spend = json.loads(account).get("failed_attempts", {})
                used = TOKENS * sum(counted[one] for attempt in earlier for one in _below(children, attempt))
                assert spend.get("input", 0) + spend.get("output", 0) == used, "the cost of an attempt was lost"

    def _usage_adds_up(self, children):
        counted = Counter(r.session for r in self.requests if r.logged_as is not None)
        accounts = {row[0]: json.loads(row[1]) for row in self.rows("SELECT * FROM accounts")}

        def tokens(session, part):
            spend = accounts.get(session, {}).get(part, {})
            return spend.get("input", 0) + spend.get("output", 0)

        for session in {*children, *(child["parent"] for child in children.values())}:
            below = sum(counted[id_] for id_ in _below(children, session) - {session})
            assert tokens(session, "below") == below * TOKENS, "usage below differs from the server's count"
            assert not accounts.get(session, {}).get("own", {}).get("unpriced"), "a request has no price"
            if session in children:
                assert tokens(session, "own") == counted[session] * TOKENS, "usage differs from the server's count"

    def _mail_arrived_once(self, children):
        logged = {id_: _received(log) for id_, log in self.host.logs.items()}
        mail = {row["id"]: row for row in self.rows("SELECT * FROM outbox ORDER BY position")}
        for id_, row in mail.items():
            recipient, count = row["recipient"], logged.get(row["recipient"], []).count(id_)
            state = children[recipient]["state"] if recipient in children else "top"
            assert count <= 1, "a message was repeated"
            excused = state == "deleted" or (row["state"] == "dropped" and recipient in self._stopped_by_person)
            waits = state in ("stopped", "paused") or (
                state == "idle" and "muted" in (children[recipient]["life"] or "")
            )
            assert count or excused or (waits and row["state"] != "seen"), "a message was lost"
            if row["kind"] == "result":
                self.seen["budget reports" if "/stop-" in id_ else "results"] += count
            elif id_.endswith("/resume"):
                assert id_.removesuffix("/resume") not in mail, "a cut turn was reported, and went on too"
                asked = json.loads(children[recipient]["spec"])["template"].get("onRestart")
                assert asked or self._was_waiting(id_), "it went on unasked"
                self.seen["turns that went on"] += count
        place = {id_: index for index, id_ in enumerate(mail)}
        for ids in logged.values():
            by_sender = defaultdict(list)
            for id_ in ids:
                if not mail[id_]["call_key"]:  # a call's own answer stands before the questions asked during it
                    by_sender[mail[id_]["sender"]].append(place[id_])
            assert all(places == sorted(places) for places in by_sender.values()), "a message overtook another"
        for id_, child in children.items():
            if child["state"] != "deleted" and id_ in self.host.logs:
                self._results_were_sent(child, mail)

    def _was_waiting(self, message):
        """A turn that a crash caught between two requests, after a refusal, goes on whatever its template says."""
        session, turn = re.match(r"(.*)/turn-(\d+)", message).groups()
        events = self.host.logs[session].events
        start = next(i for i, e in enumerate(events) if e["type"] == "turn/start" and e["data"]["turn"] == int(turn))
        kinds = [e["type"] for e in itertools.takewhile(lambda e: e["type"] != "turn/end", events[start:])]
        return self.seen["refusals"] and kinds.count("tool/call") == kinds.count("tool/result")

    def _note_completed(self, message):
        session, _, turn = message.partition("/turn-")
        self._completed[session].append(int(turn))

    def _completed_work_was_checked(self, children):
        """Each report of `completed` has a turn of its own, after whose last request the check ran and passed."""
        for id_, child in children.items():
            if "verify" not in json.loads(child["spec"])["template"] or id_ not in self.host.logs:
                continue
            events, passed = self.host.logs[id_].events, [at for one, at, ok in self.host.checks if one == id_ and ok]
            for turn in self._completed[id_]:
                start = next(i for i, e in enumerate(events) if e["type"] == "turn/start" and e["data"]["turn"] == turn)
                end = next(i for i in range(start, len(events)) if events[i]["type"] == "turn/end")
                last_reply = max(i for i in range(start, end) if events[i]["type"] == "assistant/message")
                assert any(last_reply < at <= end for at in passed), "a task was completed without its check"
                self.seen["checked tasks"] += 1
            put_off = (
                e for e in events if e["type"] == "user/message" and "None of your" in e["data"]["content"][0]["text"]
            )
            self.seen["checks put off and asked for"] += sum(1 for _ in put_off)

    def _results_were_sent(self, child, mail):
        id_, log = child["id"], self.host.logs[child["id"]]
        keys = json.loads(child["spec"])["template"]
        for turn, started, prose in _answered_turns(log):
            # A child that owes JSON or a check may end a turn to wait, but then its parent must hear of a later end.
            later = [int(found[1]) for key in mail if (found := re.match(rf"{id_}/turn-(\d+)", key))]
            goes_on = (
                max(later, default=0) >= turn
                or f"{id_}/stop-" in " ".join(mail)
                or child["state"] in ("stopped", "paused")
            )
            sent = {f"{id_}/turn-{turn}", f"{id_}/turn-{turn}/repair"} & mail.keys()
            assert sent or (started and goes_on and ("verify" in keys or ("outputSchema" in keys and prose))), (
                "a result was lost"
            )


def _escalation(child):
    return json.loads(child["spec"]).get("escalation", {})


def _line(children, session):
    return [*_line(children, children[session]["parent"]), session] if session in children else [session]


def _below(children, session):
    """With the session itself, if it is a child."""
    return {id_ for id_ in children if session in _line(children, id_)}


def _received(log):
    ids = []
    for event in log.events:
        data = event["data"]
        if event["type"] == "user/message" and "senderSessionId" in data["source"]:
            ids.append(data["id"])
        elif event["type"] == "tool/result" and (meta := data["meta"]):
            ids += [*meta.get("receipts", []), *filter(None, [meta.get("receipt")])]
    return ids


def _answered_turns(log):
    """Each with whether it completed after the session had started a job or a child, and whether it ended in prose."""
    turn = stepped = started = prose = 0
    for event in log.events:
        if event["type"] == "tool/call":
            started |= event["data"]["name"] in ("bash", "subagent")
        if event["type"] == "assistant/message":
            prose = event["data"]["message"]["content"][0].get("text") != "[]"
        if event["type"] == "turn/start":
            turn, stepped = event["data"]["turn"], False
        stepped |= event["type"] == "step/start"
        if event["type"] == "turn/end" and stepped and event["data"]["reason"]["kind"] in ("completed", "error"):
            yield turn, started and event["data"]["reason"]["kind"] == "completed", prose
