"""What a program's batch yielded in each of its lives, against its children's logs."""

import json
from collections import Counter

from tests.audit.tree import Session
from tests.stage import text_of

ITEM = "Square "


def grow(logs, opening=ITEM, key=int):
    """A program as the top of a tree, in which each child is named by the second word of its task."""
    top = Session(None, [])
    for id_, events in logs.items():
        texts = (text_of(event["data"]) for event in events if event["type"] == "user/message")
        if (task := next(texts, "")).startswith(opening):
            top.children.append(Session(id_, events, key(task.split()[1]), parent=top))
    return top


def check(found, top, yielded):
    answers = {}
    for child in top.children:
        for number, answer in enumerate(_answers(found, child)):
            if number or child.name in answers:
                found.add("repeated", (child.name, "was worked out again"))
            answers.setdefault(child.name, answer)
    found.messages += 2 * len(answers)
    for life in yielded:
        found.add("repeated", *((key, "was yielded twice") for key, n in Counter(k for k, _ in life).items() if n > 1))
        found.add("lost", *((key, f"was yielded as {value}") for key, value in life if answers.get(key) != value))
    last = {key for life in yielded[-1:] for key, _ in life}
    found.add("lost", *((child.name, "was never yielded") for child in top.children if child.name not in last))


def _answers(found, child):
    for event in child.events:
        if event["type"] == "assistant/message":
            said = text_of(event["data"]["message"])
        elif event["type"] == "turn/end":
            reason = event["data"]["reason"]
            if reason["kind"] == "completed":
                found.turns["result"] += 1
                yield json.loads(said)["square"]
            elif reason["kind"] == "interrupted" or reason.get("reason") == {"kind": "disposed"}:
                found.turns["cut, and taken up again"] += 1
            else:
                found.add("unexplained", (child.name, reason))
    if len(child.of_type("turn/start")) > len(child.of_type("turn/end")):
        found.add("left_working", child.name)
