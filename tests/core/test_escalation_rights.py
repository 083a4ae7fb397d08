"""No later attempt of `escalate` has a right that the first lacks."""

import re
from random import Random

from dsh_subagent_templates.core import dsh_tools
from dsh_subagent_templates.core.children.child import Rights, Spec
from dsh_subagent_templates.core.children.escalation import within
from dsh_subagent_templates.core.children.scope import allowed_dsh_tools, child_filter, equipped_filter, filter_pattern
from dsh_subagent_templates.core.config.catalog import ROW, STARTER, Entry
from dsh_subagent_templates.core.config.models import Template
from tests.stage import template

NAMES = ["*", "read", "re*", "*d", "write", "edit", "str_replace_editor", "bash", "workflow", "w*", "skill", "mcp__*"]
NAMES += ["subagent", "send_message", "theirs"]
TOOLS = [*dsh_tools.CLASSIFIED, "theirs", "mcp__a__get", "mcp__b__get"]


def later(first, own, sandbox="workspace-write", source=ROW, preset=None):
    first, own = (Template.model_validate(template(id_, **keys)) for id_, keys in (("first", first), ("own", own)))
    spec = Spec(template=first, root="/", cwd="/", rights=Rights(sandbox=sandbox), preset=preset)
    return first, own, within(spec, Entry(own, source)).under(preset)


def tools_of(it):
    pattern, of_dsh = filter_pattern(child_filter(equipped_filter(it))), allowed_dsh_tools(it.tool_filter)
    offered = [name for name in TOOLS if name not in dsh_tools.CLASSIFIED or name in (*of_dsh, "subagent")]
    started = [name for name in offered if not name.startswith("mcp__") or name[5] in (it.mcp_servers or ())]
    return {name for name in started if re.match(pattern, name)}


def test_a_later_attempt_has_only_tools_that_both_templates_have():
    random, kept = Random(0), 0

    def keys():
        lists = {key: random.sample(NAMES, random.randint(1, most)) for key, most in (("allow", 6), ("deny", 2))}
        only = {key: names for key, names in lists.items() if random.random() < 0.6}
        equipment = {"mcpServers": random.sample("ab", random.randint(1, 2)), "skills": ["one"]}
        return {key: it for key, it in {"toolFilter": only, **equipment}.items() if it and random.random() < 0.7}

    for _ in range(400):
        first, own, narrowed = later(keys(), keys())
        assert tools_of(narrowed) <= tools_of(first) & tools_of(own), (first, own)
        kept += len(tools_of(narrowed))
        assert tools_of(later(same := keys(), same)[2]) == tools_of(later(same, same)[0])
    assert kept > 1000


def test_it_gets_the_first_check_and_only_common_equipment():
    first = {"verify": ["make"], "hide": ["a"], "functions": ["f"], "skills": ["s"], "outputSchema": {"type": "array"}}
    own = {"verify": ["true"], "protect": [], "setup": ["trick"], "env": {"PATH": "."}, "hide": ["b"], "persona": "Me."}
    own |= {"functions": ["f", "g"], "skills": ["s", "t"], "memory": "user", "mcpServers": ["db"], "preset": "cordis"}

    narrowed = later(first, {**own, "backend": "fork", "budget": {"steps": 9}}, "read-only")[2]

    assert narrowed.dump() == template(
        "own", **{**first, "hide": ["a", "b"]}, sandbox="read-only", persona="Me.", budget={"steps": 9}
    )


def test_a_starter_does_not_lose_the_first_filter_under_another_preset():
    narrowed = later({"toolFilter": {"deny": ["bash"]}}, {}, source=STARTER, preset="minimal")[2]

    assert "bash" not in tools_of(narrowed)
