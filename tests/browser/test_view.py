"""What Python works out for the page, and that the page has words for all of it."""

import json
import re
from itertools import pairwise, permutations
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dsh_subagent_templates
from dsh_subagent_templates.core import wording
from dsh_subagent_templates.core.changes import Change
from dsh_subagent_templates.core.life.causes import Cause, CauseCode, of_request_error
from dsh_subagent_templates.core.life.reports import Outcome, Report
from dsh_subagent_templates.core.life.states import SessionState
from dsh_subagent_templates.core.life.timeline import Mark, Span, spans
from dsh_subagent_templates.core.log.events import describe_call
from dsh_subagent_templates.core.messages.message import Kind, Message, Reason, ReasonCode
from dsh_subagent_templates.core.tool_names import OUTSIDE_ACTIVITY
from dsh_subagent_templates.core.wording.causes import reason_text

PACKAGE = Path(dsh_subagent_templates.__file__).parent
QUICK = settings(derandomize=True, max_examples=100, deadline=None)


def source_of(*folders):
    return "".join(path.read_text(encoding="utf-8") for it in folders for path in (PACKAGE / it).rglob("*.py"))


def test_a_wait_for_a_person_and_a_dead_host_are_not_work():
    marks = [
        Mark("state", 0, "queued"),
        Mark("state", 2, "working"),
        Mark("paused", 3, "person"),
        Mark("resumed", 5),
        Mark("state", 99, "idle"),
        Mark("paused", 6, "down"),  # learnt only after the restart
        Mark("resumed", 98),
        Mark("state", 100, "working"),
    ]
    assert spans(marks) == [
        Span("queued", 0, 2),
        Span("working", 2, 3),
        Span("person", 3, 5),
        Span("working", 5, 6),
        Span("working", 98, 99),
        Span("working", 100),
    ]


KINDS = [*(("state", it) for it in SessionState), *(("paused", it) for it in ("person", "stalled", "down"))]


@QUICK
@given(st.lists(st.tuples(st.sampled_from([*KINDS, ("resumed", ""), ("moved", "a/x")]), st.integers(0, 20))))
def test_spans_never_overlap_and_none_goes_on_after_a_rest(events):
    marks = [Mark(kind, at, note) for (kind, note), at in events]
    assert all(one.start < one.end <= other.start for one, other in pairwise(spans(marks)))
    assert all(span.end is not None for span in spans([*marks, Mark("state", 21, "idle"), Mark("resumed", 22)]))


@QUICK
@given(
    st.sampled_from(get_args(Outcome)),
    st.text("a\n[]", min_size=1),
    st.none() | st.text("b\n"),
    st.sampled_from(
        [{}, {"denied": "No\nway", "verified": True}, {"changes": (Change("a\nb", 1, 2),), "route": "a/x"}]
    ),
)
def test_the_frame_of_a_report_leaves_exactly_the_childs_text(outcome, text, cause, rest):
    report = Report(outcome=outcome, text=text, cause=Cause.said("failed", cause) if cause else None, **rest)
    lines = wording.render(Message("id", Kind.RESULT, "child", "parent", "a\nname", report, 0)).split("\n")
    before, after = wording.frame(report)
    assert "\n".join(lines[before : len(lines) - after]) == text


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (("QUOTA", 402, "Insufficient Balance"), "quota"),
        (("RATE_LIMIT", None, "429: slow down"), "rate-limit"),
        (("UNKNOWN", None, "401: no such key"), "key"),
        (("MISSING_CREDENTIAL", None, "no key"), "no-key"),
        (("SERVER", None, "503: busy"), "server"),
        (("CONTEXT_WINDOW_EXCEEDED", 400, "too long"), "context"),
        (("SUBAGENT_POOL", None, "a/x: its quota is spent."), "pool"),
        (("INVALID_REQUEST", 400, "No."), "rejected"),
        (("UNKNOWN", None, "Something else"), "failed"),
    ],
)
def test_a_failed_request_gets_the_code_of_its_cause(error, code):
    assert of_request_error(*error).code == code


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_page_has_a_sentence_for_every_cause(language):
    words = json.loads((PACKAGE / f"plugin/locale/{language}.json").read_text(encoding="utf-8"))["messages"]

    assert [code for code in get_args(CauseCode) if f"trouble.{code}" not in words] == []


def test_every_refusal_with_a_code_has_its_sentence():
    words = json.loads((PACKAGE / "plugin/locale/en.json").read_text(encoding="utf-8"))["messages"]
    raised = re.findall(r"raise C\w+Error\((?:.(?!raise ))*?\bcode=(?:[\w.]+ or )?\"([a-z.-]+)\"", source_of("."), re.S)
    assert len(raised) > 20 and [code for code in raised if f"refused.{code}" not in words] == []


@pytest.mark.parametrize(
    ("tool", "arguments", "line"),
    [
        ("bash", {"description": "Run it", "command": "rm -r build"}, "bash rm -r build"),
        ("write", {"content": "Harmless", "justification": "Notes", "file_path": ".env"}, "write .env"),
        ("grep", {"path": "src", "pattern": "key"}, "grep key"),
        ("mcp__db__run", {"description": "Only a look", "sql": "DROP TABLE t"}, "mcp__db__run DROP TABLE t"),
        (OUTSIDE_ACTIVITY, {"tool": "Bash", "detail": '{"description": "Run it", "command": "ls"}'}, "Bash ls"),
        (OUTSIDE_ACTIVITY, {"tool": "shell", "detail": "ls -l"}, "shell ls -l"),
    ],
)
def test_a_call_is_named_by_what_it_acts_on_in_any_order_of_its_arguments(tool, arguments, line):
    assert {describe_call(tool, json.dumps(dict(it))) for it in permutations(arguments.items())} == {line}


def test_every_reason_of_a_message_has_its_words():
    assert all(reason_text(Reason(code, Cause("gone"))) for code in get_args(ReasonCode))
