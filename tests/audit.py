"""Checks delivery from DSH's session logs alone. It never opens our database, and knows none of our ids.

It needs every prompt, question and answer to be a distinct line of text.
"""

import json
import re
from collections import Counter
from dataclasses import dataclass, field

from tests.stage import CHILD_SOURCES, text_of
from tests.support import logs

RESTART = "<stopped by a restart>"


@dataclass
class Audit:
    results: int = 0
    messages: int = 0
    lost: list = field(default_factory=list)
    repeated: list = field(default_factory=list)
    out_of_order: list = field(default_factory=list)
    left_working: list = field(default_factory=list)

    @property
    def faults(self):
        found = {kind: getattr(self, kind) for kind in ("lost", "repeated", "out_of_order", "left_working")}
        return {kind: items for kind, items in found.items() if items}


def audit(home, parents):
    """Of these parents and their children. Call it when all is quiet."""
    sessions = {id_: logs.read_records(path)[1:] for id_, path in logs.log_files(home).items()}
    children = {}
    for id_, events in sessions.items():
        senders = [message["source"]["senderSessionId"] for message in _heard(events)]
        if senders and senders[0] in parents and id_ not in parents:
            children.setdefault(senders[0], []).append(id_)
    result = Audit()
    for parent in parents:
        _audit_parent(result, parent, sessions.get(parent, []), {c: sessions[c] for c in children.get(parent, [])})
    return result


def _audit_parent(result, parent, events, children):
    calls = list(_calls(events))
    doomed = {name for tool, args, _ in calls if tool == "delete_subagent" for name in args["names"]}
    names = {args["prompt"]: args["name"] for tool, args, _ in calls if tool == "subagent"}
    unborn = {args["name"] for tool, args, _ in calls if tool == "subagent"}
    for child, child_events in children.items():
        got = [text_of(message) for message in _heard(child_events)]
        name = names[got[0]]
        unborn.discard(name)
        deleted = name in doomed
        _compare(result, f"to {name}", list(_sent_down(calls, name)), got, excused=deleted)
        said, heard = list(_sent_up(child_events)), list(_heard_up(events, child, name))
        _compare(result, f"from {name}", said, heard, excused=deleted)
        result.results += sum(kind == "result" and not deleted for kind, _, _ in said)
        turns = Counter(event["type"] for event in child_events)
        if turns["turn/start"] > turns["turn/end"] and not deleted:
            result.left_working.append(name)
    for name in unborn - doomed:
        _compare(result, f"to {name}", list(_sent_down(calls, name)), [], excused=False)


def _compare(result, channel, sent, got, excused):
    """`sent` has (kind, text, sure). A call that a crash cut may or may not have had its effect."""
    result.messages += len(sent)
    foreground = {text for text in got if isinstance(text, Foreground)}
    at_most, at_least = Counter(text for _, text, _ in sent), Counter(text for _, text, sure in sent if sure)
    result.repeated += [(channel, text) for text in (Counter(got) - at_most).elements()]
    if not excused:
        result.lost += [(channel, text) for text in (at_least - Counter(got)).elements()]
    # A foreground result is the call's own answer, so the log has it before questions asked during the call.
    remaining = iter(text for _, text, _ in sent)
    if not Counter(got) - at_most and not all(text in remaining for text in got if text not in foreground):
        result.out_of_order.append((channel, got))


class Foreground(str):
    pass


def _heard(events):
    messages = (event["data"] for event in events if event["type"] == "user/message")
    return [message for message in messages if message["source"]["kind"] in CHILD_SOURCES]


def _calls(events):
    """(tool, arguments, whether it is known to have succeeded)"""
    results = {e["data"]["message"]["toolCallId"]: e["data"]["message"] for e in events if e["type"] == "tool/result"}
    for event in events:
        if event["type"] == "tool/call":
            call = event["data"]
            outcome = results.get(call["callId"], {"isError": True})
            succeeded = not outcome.get("isError") and "no subagent named" not in text_of(outcome)
            yield call["name"], json.loads(call["arguments"]), succeeded


def _sent_down(calls, name):
    for tool, args, succeeded in calls:
        if tool in ("subagent", "message_subagent") and args["name"] == name:
            yield "prompt", args.get("prompt") or args["message"], succeeded


def _sent_up(events):
    succeeded = {args["question"]: ok for tool, args, ok in _calls(events) if tool == "ask_parent"}
    answers, began = [], False
    for event in events:
        data = event["data"]
        if event["type"] == "turn/start":
            answers, began = [], False
        elif event["type"] == "user/message":
            began = True
        elif event["type"] == "assistant/message":
            if all(block["type"] != "tool-call" for block in data["message"]["content"]):
                answers.append(text_of(data["message"]))
        elif event["type"] == "tool/call" and data["name"] == "ask_parent":
            question = json.loads(data["arguments"])["question"]
            yield "question", question, succeeded[question]
        elif event["type"] == "turn/end":
            reason = data["reason"]
            if reason["kind"] == "completed" and began:
                yield "result", " ".join(answers), True
            elif reason["kind"] == "interrupted" or reason.get("reason") == {"kind": "disposed"}:
                # A turn cut before it read anything is simply run again.
                yield "result" if began else "false start", RESTART, began


def _heard_up(events, child, name):
    waits = {e["data"]["callId"] for e in events if e["type"] == "tool/call" and e["data"]["name"] == "wait_subagents"}
    for event in events:
        data = event["data"]
        if event["type"] == "user/message" and data["source"].get("senderSessionId") == child:
            yield _gist(text_of(data))
        elif event["type"] == "tool/result" and data.get("meta", {}).get("childId") == child:
            text = text_of(data["message"])
            if text.startswith("subagent "):
                yield Foreground(_gist(text))
        elif event["type"] == "tool/result" and data["message"]["toolCallId"] in waits:
            parts = re.split(
                r'\n\n(?=subagent "|Still working|Their results|Idle, |Ended|Stopped, )', text_of(data["message"])
            )
            yield from (_gist(part) for part in parts if part.startswith(f'subagent "{name}" '))


def _gist(text):
    opening, *lines = text.splitlines()
    body = [line for line in lines if line and not line.startswith(("[", "Your other subagents"))]
    return RESTART if "stopped by a restart" in opening else " ".join(body)
