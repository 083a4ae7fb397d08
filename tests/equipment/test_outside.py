"""Equipment on the real outside agents, and the manual's program, through `Subagents`."""

import asyncio
import json
import re

import pytest

from dsh_subagent_templates import Subagents
from dsh_subagent_templates.backends import Capabilities, Provider, Registry, Request, Tool, UnsupportedCapability
from dsh_subagent_templates.backends.loading import build
from dsh_subagent_templates.core.config.validation import parse_template
from dsh_subagent_templates.testing import Call
from tests.api.conftest import scratch  # noqa: F401
from tests.backends.agents import AGENTS
from tests.backends.hosting import entries, outside
from tests.backends.test_tables import table
from tests.equipment.kit import Doing, save, skill
from tests.equipment.test_keys import PAGE

VALUES = {"skills": ["house-style"], "mcpServers": ["db"], "functions": ["look_up", "ponder"], "memory": "user"}


def marked_yes(kind):
    return {key: VALUES[key] for key, cells in table("Equipment").items() if cells[kind] != "no"}


def refused(provider):
    problems = Registry([provider]).template_problems(parse_template(outside(provider.name, **VALUES)))
    assert all(problem.message.startswith("UNSUPPORTED_CAPABILITY") for problem in problems)
    return {problem.key for problem in problems}


@pytest.mark.parametrize("kind", AGENTS)
def test_what_is_marked_no_is_refused_and_the_rest_is_not(kind):
    provider = build(kind, kind, {"command": ["agent"]} if kind == "acp" else {})
    assert refused(provider) == VALUES.keys() - marked_yes(kind).keys()


async def test_a_provider_gets_only_what_it_declares():
    class Bare(Provider):
        capabilities = Capabilities(sandbox=True)

        async def start(self, request):
            raise AssertionError("it must not be reached")

    assert refused(Bare()) == refused(build("far", "acp", {"command": ["ssh", "box", "agent"]})) == set(VALUES)
    for name in ("bare", "spawn"):
        with pytest.raises(UnsupportedCapability, match="takes no tools"):
            await Registry([Bare()]).start(name, Request(tools=(Tool("a", "A.", {}, None),)))


def calling(name, **arguments):
    return lambda request: Call(next(tool for tool in request.tools if tool.endswith(name)), **arguments)


@pytest.mark.slow
@pytest.mark.sampled
async def test_what_is_marked_yes_works(scratch, shared_model):  # noqa: F811
    pondering, cancelled = asyncio.Event(), asyncio.Event()

    def look_up(id: int) -> dict[str, int]:
        return {"half": 10 // id}

    async def ponder() -> None:
        pondering.set()
        try:
            await asyncio.sleep(600)
        finally:
            cancelled.set()

    def play(*calls):
        doing = Doing(*calls)
        shared_model.script = lambda request: doing.replies.pop(0)(request) if request.tools else "A title."
        return doing

    skill(scratch / "workspace/.agents/skills", "house-style", "Write tersely.")
    skill(scratch / "workspace/.agents/skills", "other", "Another skill.")
    backends = entries(shared_model, scratch, *AGENTS)
    templates = [outside(kind, sandbox="read-only", **marked_yes(kind)) for kind in AGENTS]
    for template in templates:
        if "skills" in template:
            template["toolFilter"] = {"allow": ["read", "skill"]}
    async with Subagents(templates, config={"backends": backends}, functions=[look_up, ponder]) as agents:
        for kind in AGENTS:
            save(notes := scratch / f"home/agent-memory/{kind}.md", "- An old note.\n")
            doing = play(*(calling("look_up", id=id_) for id_ in (5, 0)), calling("memory", add="- A new note."))
            child = await agents.spawn(kind, "Go.")
            assert (await child.result()).text == "Done.", kind
            first = json.dumps(doing.first.body)
            assert '{"half":2}' in doing.results[0] and "raised ZeroDivisionError" in doing.results[1], kind
            assert "- An old note." in first and notes.read_text() == "- An old note.\n- A new note.\n", kind
            if "skills" in marked_yes(kind):
                assert "Write tersely." in first and "About other" not in first, kind

            pondering.clear(), cancelled.clear()
            play(calling("ponder"))
            await child.message("Think.")
            await asyncio.wait_for(pondering.wait(), 60)
            await child.interrupt()
            await asyncio.wait_for(cancelled.wait(), 8)
            await child.delete()


@pytest.mark.slow
@pytest.mark.sampled
def test_the_manuals_program_runs(scratch, shared_model, capsys):  # noqa: F811
    shared_model.script = lambda request: request.results[0] if request.results else Call("in_stock", item="tea")
    [program] = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    exec(program, {"__name__": "__main__"})
    assert capsys.readouterr().out == "12\n"
