"""The demo's little project, and the script that stands in for every model in it.

Each agent decides from its own conversation alone, so the story ends only if every message arrives.
"""

import re
import time
from collections.abc import Iterator

from ...testing import Call, Reply, Request
from . import backlog, writers

TITLE = "Why is the discount wrong?"
TASK = "Customers say that their discount is wrong. Find out why, and fix it."

SOLVED = "Solved."

FILES = {
    "README.md": "# Shop\n\nOrders of 100 or more get 10% off.\n",
    "pricing.py": "def total(prices):\n    amount = sum(prices)\n    return amount * 0.9 if amount > 100 else amount\n",
    "checkout.py": "from pricing import total\n\nprint(total([60, 40]))\n",
}

PROVIDERS = {"scripted": ["planner", "quick", "careful"]}
CONFIG = {
    # Made up, so that the demo has costs to show.
    "prices": {
        f"scripted/{model}": {"input": dollars, "output": 4 * dollars}
        for model, dollars in {"planner": 1, "quick": 0.3, "careful": 3}.items()
    },
    "treeBudget": {"cost": 1},
    "templates": [
        {
            "id": "explorer",
            "name": "Explorer",
            "description": "Read-only. Searches and reads, on a quick model.",
            "provider": "scripted",
            "model": "quick",
            "sandbox": "read-only",
            "toolFilter": {"allow": ["read", "grep", "glob"]},
        },
        {
            "id": "reviewer",
            "name": "Reviewer",
            "description": "Read-only. Looks for faults, on a careful model.",
            "provider": "scripted",
            "model": "careful",
            "sandbox": "read-only",
            "persona": "You review code with fresh eyes.",
        },
        {"id": "worker", "name": "Worker", "description": "Makes changes.", "inheritRoute": True},
        writers.TEMPLATE,
    ],
}

_BYTES_PER_TOKEN = 4
_FIND = "Find where an order's total is worked out."
_FOLLOW_UP = "Thanks. Who calls it?"
_PROMISE = "What discount do the docs promise?"
_REVIEW = "Review pricing.py."
_QUESTION = "Should an order of exactly 100 get the discount?"
_FIX = "Make an order of exactly 100 get the discount."
_OFF_SCRIPT = "I am a script, not a model, and know only one story. Start a new session to see it again."


def script(request: Request) -> Reply:
    time.sleep(0.5)  # slow enough to watch
    reply = _reply(request)
    reply.input_tokens = len(str(request.body)) // _BYTES_PER_TOKEN
    return reply


def _reply(request: Request) -> Reply:
    if reply := writers.script(request) or backlog.script(request):
        return reply
    if "ask_parent" not in request.tools:
        return _parent(request)
    parts = {_FIND: _find, _PROMISE: _promise, _REVIEW: _review, _FIX: _fix}
    part = next((part for prompt, part in parts.items() if prompt in request.prompt), None)
    return part(request) if part else _say(_OFF_SCRIPT)


def _parent(request: Request) -> Reply:
    if request.step == 0:
        return _say(
            "I will split this three ways.",
            _delegate("code", "explorer", _FIND),
            _delegate("docs", "explorer", _PROMISE),
            _delegate("review", "reviewer", _REVIEW),
        )
    heard = "\n".join(message.text for message in request.messages if message.role != "assistant")
    news = dict(re.findall(r"\b(Location|Promise|Callers|Fault|Fix): (.+)", heard))
    due = []
    if "Location" in news:
        due.append(Call("message_subagent", name="code", message=_FOLLOW_UP))
    if _QUESTION in heard and "Promise" in news:
        due.append(Call("message_subagent", name="review", message=f"Yes: {news['Promise']}"))
    if "Fault" in news:
        due.append(_delegate("fix", "worker", _FIX, background=False))
    made = [call for message in request.messages for call in message.calls]
    if calls := [call for call in due if call not in made]:
        return Reply(*calls)
    if "Fix" not in news or "Callers" not in news:
        return _say("Waiting for the others.")
    if any(message.text.startswith(SOLVED) for message in request.messages):
        return _say(_OFF_SCRIPT)
    return _say("\n".join([SOLVED, *(f"- {k}: {news[k]}" for k in ("Promise", "Fault", "Fix", "Callers"))]))


def _find(request: Request) -> Reply:
    following_up = _FOLLOW_UP in request.text
    if not request.results:
        return Reply(Call("grep", pattern="import total" if following_up else "def total"))
    file = _found(r"\w+\.py", request)
    return _say(f"Callers: only {file} uses it." if following_up else f"Location: total() is in {file}.")


def _promise(request: Request) -> Reply:
    if not request.results:
        return Reply(Call("read", file_path="README.md"))
    return _say(f"Promise: {_found('Orders.+', request)}")


def _review(request: Request) -> Reply:
    if request.step == 0:
        return Reply(Call("read", file_path="pricing.py"))
    if request.step == 1:
        return Reply(Call("ask_parent", question=_QUESTION))
    if "Yes: " not in request.text:
        return _say("I will finish once I know about an order of exactly 100.")
    return _say("Fault: pricing.py tests `amount > 100`, which leaves out 100 itself.")


def _fix(request: Request) -> Reply:
    if request.step == 0:
        return Reply(Call("read", file_path="pricing.py"))
    if not request.results:
        return _say(_OFF_SCRIPT)
    if request.step == 1 and "amount > 100" in request.new_text:
        edit = Call("edit", file_path="pricing.py", old_string="> 100", new_string=">= 100")
        return Reply(edit, Call("read", file_path="pricing.py"))
    return _say(f"Fix: pricing.py now tests `{_found(r'amount >= 100', request)}`.")


def _delegate(name: str, template: str, prompt: str, *, background: bool = True) -> Call:
    return Call("subagent", name=name, template=template, prompt=prompt, run_in_background=background)


def _found(pattern: str, request: Request) -> str:
    match = re.search(pattern, request.results[-1])
    return match[0] if match else f"nothing, for the tool said {request.results[-1]!r}"


def _say(text: str, *calls: Call) -> Reply:
    def words() -> Iterator[str]:
        for word in re.findall(r"\S+\s*", text):
            time.sleep(0.02)
            yield word

    return Reply(words(), *calls)
