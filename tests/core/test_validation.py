import json
import re
from importlib.resources import files

import pytest

from dsh_subagent_templates.core.config.problems import WORDING
from dsh_subagent_templates.core.config.validation import parse_config
from dsh_subagent_templates.core.errors import ConfigError, Problem
from tests.stage import template


def problems(raw):
    with pytest.raises(ConfigError) as caught:
        parse_config(raw)
    for problem in caught.value.problems:
        assert WORDING[problem.code].format_map(problem.values) == problem.message
    return [str(problem) for problem in caught.value.problems]


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"id": "My Agent"}, "templates[0].id: must be lowercase"),
        ({"id": "a\n"}, "templates[0].id: must be lowercase"),
        ({"name": "  "}, "templates[0].name: is blank"),
        ({"descripton": "x"}, "templates[0].descripton: unknown key: did you mean `description`?"),
        ({"max_tokens": 5}, "templates[0].max_tokens: unknown key: did you mean `maxTokens`?"),
        ({"background": True}, "templates[0].background: unknown key: the caller chooses"),
        ({"inheritRoute": False}, "templates[0]: has no route"),
        ({"pool": "cheap"}, "templates[0]: has several routes"),
        ({"inheritRoute": None, "provider": "a"}, "templates[0]: `provider` and `model` go together: add `model`"),
        ({"inheritRoute": None, "provider": "a", "model": 4.1}, "templates[0].model: must be text"),
        ({"toolFilter": {}}, "templates[0].toolFilter: needs `allow` or `deny`"),
        ({"toolFilter": None}, "templates[0].toolFilter: is empty"),
        ({"toolFilter": {"allow": None, "deny": ["a"]}}, "templates[0].toolFilter: `allow` is empty"),
        ({"toolFilter": {"alow": [], "deny": []}}, "templates[0].toolFilter.alow: unknown key: did you mean `allow`?"),
        ({"sandbox": "danger-full-access"}, "templates[0].sandbox: must be 'read-only' or 'workspace-write'"),
        ({"budget": {"steps": 0}}, "templates[0].budget.steps: must be more than 0"),
        ({"budget": {"seconds": "soon"}}, "templates[0].budget.seconds: must be a number"),
        ({"maxTokens": 2**53}, "templates[0].maxTokens: must be less than 9007199254740992"),
        ({"inheritRoute": "maybe"}, "templates[0].inheritRoute: must be true or false"),
        ({"backend": "far"}, "templates[0]: backend `far` runs its own model"),
        ({"outputSchema": {"type": "objekt"}}, "templates[0].outputSchema: is not a valid JSON Schema"),
    ],
)
def test_a_mistake_in_a_template_has_a_path_and_a_remedy(change, problem):
    (found,) = problems({"templates": [template("a") | change]})
    assert found.startswith(problem)


@pytest.mark.parametrize(
    ("raw", "problem"),
    [
        ({"maxActiveSubagents": 0}, "maxActiveSubagents: must be more than 0"),
        ({"maxActiveSubagents": True}, "maxActiveSubagents: must be a number"),
        ({"maxDepth": -1}, "maxDepth: must be a whole number from 0, or `provider-managed`"),
        ({"toolName": "ask_parent"}, "toolName: is the name of another tool"),
        ({"toolName": "wait_subagents"}, "toolName: is the name of another tool"),
        ({"pools": {"p": {"routes": []}}}, "pools.p.routes: is empty"),
        (
            {"pools": {"p": {"routes": [{"provider": "a", "model": "m", "modle": 1}]}}},
            "pools.p.routes[0].modle: unknown",
        ),
        ({"templates": [template(f"t{n}") for n in range(5001)]}, "templates: has more than the limit of 5000"),
        ([], "must be a mapping"),
    ],
)
def test_a_mistake_in_the_row_has_a_path_and_a_remedy(raw, problem):
    (found,) = problems(raw)
    assert found.startswith(problem)


def test_all_problems_are_listed_together():
    assert len(problems({"whenFull": "wait", "templates": [template("a", colour=1), template("a", name="")]})) == 4


@pytest.mark.parametrize("tool_filter", [None, {"allow": []}, {"deny": ["write"]}, {"allow": ["read"], "deny": []}])
def test_absent_lists_stay_absent(tool_filter):
    raw = template("a", **({"toolFilter": tool_filter} if tool_filter else {}))
    assert parse_config({"templates": [raw]}).dump()["templates"] == [raw]


def test_every_problem_has_its_chinese_wording_with_the_same_values():
    def values(wordings):
        return {code: sorted(re.findall(r"\{\w+\}", text)) for code, text in wordings.items()}

    chinese = files("dsh_subagent_templates") / "plugin/client/settings/problems.zh.json"
    assert values(json.loads(chinese.read_text("utf-8"))) == values(WORDING)


def test_a_problem_is_still_made_and_compared_without_a_code():
    with pytest.raises(ConfigError) as caught:
        parse_config({"maxActiveSubagents": 0})
    assert set(caught.value.problems) == {Problem("must be more than 0", "error", ("maxActiveSubagents",), None, None)}
