"""Properties of the pure rules for names, text, filters and rights."""

import json
import re
from fnmatch import fnmatchcase

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_subagent_templates.core import wording
from dsh_subagent_templates.core.children.child import Caller, Rights, rights_for
from dsh_subagent_templates.core.children.scope import admits
from dsh_subagent_templates.core.config.models import Template, ToolFilter
from dsh_subagent_templates.core.config.schemas import read_answer
from dsh_subagent_templates.core.life.causes import Cause
from dsh_subagent_templates.core.life.reports import Report
from dsh_subagent_templates.core.messages.message import Kind, Message
from tests.stage import template

seeded = settings(derandomize=True, database=None, max_examples=300, deadline=None)
PIECES = ['subagent "x" finished.', "SUBAGENT", "\n", "\r", "\u2028", "\x85", " ", "\u200b", "\t", '"', "\\", "审"]
hostile = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=8).map("".join)
SANDBOXES = ["read-only", "workspace-write", "danger-full-access"]


@seeded
@given(hostile, hostile, hostile, st.sampled_from(["completed", "failed", "budget", None]))
def test_only_the_first_line_opens_a_notice(name, text, cause, outcome):
    body = Report(outcome=outcome, text=text, cause=Cause.said("failed", cause)) if outcome else text
    kind = Kind.RESULT if outcome else Kind.QUESTION
    first, *rest = wording.render(Message("id", kind, "child", "parent", name, body, 0)).splitlines()

    assert json.JSONDecoder().raw_decode(first.removeprefix("subagent "))[0] == name
    assert not any(re.match(r'[\s\u200b]*subagent\s*"', line, re.IGNORECASE) for line in rest)


names = st.text("ab_*.(|", min_size=1, max_size=4)


@seeded
@given(st.none() | st.lists(names, max_size=3), st.lists(names, max_size=3), st.text("ab_.(|", min_size=1, max_size=4))
def test_a_filter_means_what_its_lists_say(allow, deny, name):
    tool_filter = ToolFilter(deny=deny, **({} if allow is None else {"allow": allow}))
    allowed = allow is None or any(fnmatchcase(name, pattern) for pattern in allow)

    assert admits(tool_filter, name) == (allowed and not any(fnmatchcase(name, pattern) for pattern in deny))
    assert admits(tool_filter, "ask_parent")


@seeded
@given(st.sampled_from(SANDBOXES), st.sampled_from([None, *SANDBOXES[:2]]), st.tuples(*[st.booleans()] * 4))
def test_rights_only_narrow(sandbox, wanted, flags):
    asks, reviewed, attended, planning = flags
    parent = Rights(sandbox=sandbox, approval="ask" if asks else "never", reviewed=reviewed)
    caller = Caller(id="p", root="/", cwd="/", rights=parent, attended=attended, planning=planning)
    child = rights_for(Template.model_validate(template("a", sandbox=wanted)), caller)

    assert SANDBOXES.index(child.sandbox) <= min(SANDBOXES.index(sandbox), SANDBOXES.index(wanted or sandbox))
    assert child.sandbox == "read-only" or not planning
    assert (child.approval == "ask") == (asks and attended)
    assert child.reviewed or not reviewed or child.sandbox == "read-only"


@pytest.mark.parametrize("text", ["NaN", "1e999", "1 and more", "", "[" * 100_000, '"1"'])
def test_what_is_not_a_json_number_is_not_valid(text):
    assert read_answer(text, {"type": "number"}).mistake


def test_a_schema_cannot_make_us_fetch_anything(tmp_path):
    (tmp_path / "any.json").write_text("{}")
    assert "cannot be applied" in read_answer("1", {"$ref": (tmp_path / "any.json").as_uri()}).mistake
