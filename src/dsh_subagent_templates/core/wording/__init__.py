"""All that a model reads: here, messages and tool results. None of this text holds a session id."""

import re
from collections.abc import Iterable, Sequence

from .. import tool_names
from ..children.child import Child
from ..children.usage import about, money
from ..life.causes import Cause
from ..life.reports import Report
from ..messages.message import Kind, Message
from . import work_wording
from .causes import cause_text as cause_text
from .causes import quote as quote
from .check_wording import HOW_TO_GIVE_UP

SIBLINGS_SHOWN = 20
ROSTER_SHOWN = 50
QUEUED_BEHIND_STALLED = (
    "It has not started: the subagents ahead of it in the queue have stalled. Its result will come as a message. "
    f"Stopping one of those with {tool_names.INTERRUPT} frees a slot."
)
GO_ON = (
    "Your work was cut off by a restart, which also ended any background jobs. Go on from where you were. "
    "Your last tool call may have run, so check its effect before you repeat it. "
    "End with your whole answer, even if you had already written it."
)
ASK_AGAIN = "Your work was cut off by trouble at the model's provider. Go on from where you were."
LOOP_WARNING = (
    "You have made the same tool calls, with the same results, many times in a row. Do something different, or "
    "answer with what you have. If you go on repeating them, you will be stopped."
)
SUM_UP = "This is the last step of your budget, so call no tool. Sum up what you found and did, and what is left to do."
PARENTS_TOOLS = "These of the listed tools are your parent's, and a call of yours to one fails:"
_JOBS_SHOWN = 3

_BREAKS = "\n\r\v\f\x1c-\x1e\x85\u2028\u2029"
_BLANKS = "\x00-\x09\x0e-\x1b\x1f \xa0\xad\u2000-\u200f\u202a-\u202f\u205f-\u206f\u3000\ufeff"
_OPENING = re.compile(rf"(?:\A|(?<=[{_BREAKS}]))(?=[{_BLANKS}]*subagent[{_BLANKS}]*[\"“”＂])", re.IGNORECASE)
_ENDINGS = {
    "completed": "finished.",
    "max-tokens": "ran out of tokens, so its answer is cut off.",
    "failed": "failed.",
    "budget": "was stopped by its budget.",
    "restart": "was stopped by a restart.",
    "interrupted": "was interrupted.",
}
_STANDINGS = {
    "subagents": "waiting for its subagents",
    "jobs": "waiting for its jobs",
    "approval": "needs an approval",
    "answer": "needs an answer",
    "stopping": "working",
    "provider": "waiting for its provider",
}
_NO_RESULTS = {Kind.QUESTION: "sent a message:", Kind.STALL: "has stalled."}


def quote_all(names: Iterable[str]) -> str:
    return ", ".join(map(quote, names))


def quote_some(names: Sequence[str]) -> str:
    more = len(names) - ROSTER_SHOWN
    return quote_all(names[:ROSTER_SHOWN]) + (f" and {more} more" if more > 0 else "")


def defuse(text: str) -> str:
    """Marks lines of a child's text that look like the opening of a notice as quoted."""
    return _OPENING.sub("> ", text)


def opening(message: Message) -> str:
    ending = _ENDINGS[message.body.outcome] if isinstance(message.body, Report) else _NO_RESULTS[message.kind]
    return f"subagent {quote(message.name)} {ending}"


def render(message: Message) -> str:
    """The text that the recipient reads."""
    if message.kind is Kind.PROMPT:
        return str(message.body)
    body = _account(message.body) if isinstance(message.body, Report) else message.body
    return f"{opening(message)}\n{defuse(body)}"


def frame(report: Report) -> tuple[int, int]:
    """How many lines of `render` stand before the child's text, and how many after it and the note of a cut."""
    before, after = (sum(line.count("\n") + 1 for line in lines) for lines in (_head(report), _foot(report)))
    return 1 + before, after


def _account(report: Report) -> str:
    lines = _head(report)
    if report.text or (report.outcome == "completed" and report.whole_text_file):
        lines.append(report.text)
    if report.whole_text_file:
        lines.append(cut_here(report.whole_text_file, len(report.text)))
    return "\n".join([*lines, *_foot(report)])


def _head(report: Report) -> list[str]:
    lines = []
    cause = cause_text(report.cause)
    if report.outcome == "failed":
        lines.append(f"Cause: {cause}")
    elif report.outcome == "budget":
        lines.append(f"It used up {'' if report.code in ('budget.tree', 'budget.shared') else 'its '}{cause}.")
    elif cause:
        lines.append(cause)
    if report.outcome in ("budget", "restart", "max-tokens", "interrupted"):
        lines.append(f"{tool_names.MESSAGE} continues it.")
    if report.outcome == "completed" and not (report.text or report.whole_text_file):
        lines.append("Its answer was empty.")
    elif report.outcome != "completed" and report.text:
        lines.append("What it last said:")
    return lines


def _foot(report: Report) -> list[str]:
    lines = [report.denied] if report.denied else []
    lines += work_wording.footer(report)
    if report.jobs:
        lines.append(f"[Its background jobs still run: {job_list(report.jobs)}. It reports again when they end.]")
    if report.route:
        moved = f", moved from {', '.join(report.moved_from)} after an error there" if report.moved_from else ""
        below = ", with its subagents" if report.has_work_below else ""
        spent = f"{about(report.estimated)}{report.usage.total:,} tokens; {money(report.cost)}"
        calls = "" if report.calls is None else f"; {report.calls:,} tool call{'s' * (report.calls != 1)}"
        lines.append(f"[{report.route}{moved}; {spent}{below}{calls}; {report.seconds:g} s]")
    return lines


def cut_here(file: str, offset: int | None = None) -> str:
    more = "" if offset is None else f"{tool_names.READ} with offset {offset} goes on. "
    return f"[Cut for its size. {more}The whole text is in {file}]"


def job_list(labels: Sequence[str]) -> str:
    more = len(labels) - _JOBS_SHOWN
    return quote_all(label[:80] for label in labels[:_JOBS_SHOWN]) + (f" and {more} more" if more > 0 else "")


def stalled(seconds: float, activity: str | None) -> str:
    last = f" Its last tool call: {quote(activity)}." if activity else ""
    return (
        f"It has shown no progress for {seconds:g} s.{last} It was not stopped, and if it recovers its result "
        f"comes as a message. {tool_names.INTERRUPT} stops it."
    )


def child_context(name: str, *, inherits: bool = False, structured: bool = False) -> str:
    """`inherits` is for a child that starts from its parent's history, `structured` for one with the answer tool."""
    sight = "You and your parent agent cannot see each other's conversation."
    if inherits:
        sight = (
            "The earlier turns are your parent agent's. From your task on, you cannot see each other's conversation."
        )
    hand_in = "Your final message is delivered to it by itself, so make it complete."
    if structured:
        hand_in = f"Hand in your answer by calling {tool_names.SUBMIT_ANSWER}."
    return f"You are the subagent {quote(name)}. {sight} {hand_in} No reply comes within your turn."


def repair_request(cause: Cause) -> str:
    """What a child is told when its answer is sent back."""
    if cause.code == "schema":
        mistake = cause.values.get("mistake", "it is not JSON")
        return f"Your answer does not match the required schema: {mistake}. Hand in only the corrected JSON."
    if cause.code == "check-put-off":
        return (
            "None of your subagents works any more. Finish your task without them, then give your whole answer again."
        )
    mend = f"Mend the cause, then give your whole answer again. {HOW_TO_GIVE_UP}"
    return f"Your task is not done: {cause_text(cause)}\n{mend}"


def standing(code: str) -> str:
    """A child's standing, in the words of a list."""
    return _STANDINGS.get(code, code)


def note(roster: Sequence[tuple[str, str]], count: int, killed_jobs: Sequence[str], *, stopped: bool) -> str:
    """What a session cannot know after a stop or a compaction. `roster` has the names and states of its children."""
    parts = ["Your earlier work was stopped." if stopped else "Your history was compacted."]
    if killed_jobs:
        parts.append(f"These background jobs were ended: {job_list(killed_jobs)}.")
    if roster:
        listed = ", ".join(f"{quote(name)} ({state})" for name, state in roster)
        more = f" and {count - len(roster)} more ({tool_names.LIST})" if count > len(roster) else ""
        parts.append(f"Your subagents: {listed}{more}. Results of those that work come by themselves.")
        if any(state == "stopped" for _, state in roster):
            parts.append(f"A stopped one does nothing until {tool_names.MESSAGE} continues it.")
    return " ".join(parts)


def started(child: Child) -> str:
    state = "is queued until a slot is free" if child.status == "queued" else "has started"
    return f"Subagent {quote(child.name)} {state}. Its result will come as a message: do not poll for it."


def siblings(shown: Sequence[tuple[str, str]], count: int) -> str:
    listed = ", ".join(f"{quote(name)} ({status})" for name, status in shown)
    more = f" and {count - len(shown)} older ({tool_names.LIST})" if count > len(shown) else ""
    return f"Your other subagents: {listed}{more}. Deleting them is up to you."


def name_taken(name: str) -> str:
    return (
        f"You already have a subagent named {quote(name)}. Choose another name, "
        f"continue it with {tool_names.MESSAGE}, or free the name with {tool_names.DELETE}."
    )


def unknown_name(name: str, close: Sequence[str]) -> str:
    hint = f"Did you mean {quote_all(close)}?" if close else f"{tool_names.LIST} shows the names."
    return f"You have no subagent named {quote(name)}. {hint}"


def has_ended(name: str) -> str:
    return f"Subagent {quote(name)} has ended: the user archived it or its session is gone. Start a new one."
