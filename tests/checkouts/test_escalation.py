"""`escalate` on the real DSH and real Git, at each front door."""

import json
import re

import pytest
from pydantic import BaseModel

from dsh_subagent_templates import CallError, Subagents
from dsh_subagent_templates.testing import Call
from tests.backends.agents import AGENTS
from tests.backends.hosting import outside
from tests.checkouts.hosting import bash
from tests.checkouts.repos import Repo
from tests.mcp.client import configure, connected
from tests.stage import template

pytestmark = pytest.mark.slow
GIVE_UP = "GIVE UP: it is beyond me."
CHECK = ["sh", "-c", "test -e good || { echo no file is good; exit 1; }"]
CHEAP = {"persona": "You are cheap.", "isolation": "worktree", "verify": CHECK, "toolFilter": {"deny": ["web_*"]}}
TEMPLATES = [
    template("cheap", **CHEAP, escalate=["dear"], sandbox="workspace-write"),
    template("dear", persona="You are dear.", isolation="worktree", verify=["true"]),
    template("helper", persona="You help.", isolation="worktree"),
]
CONFIG = {"templates": TEMPLATES, "maxDepth": 2, "prices": {"deepseek-official": {"input": 1, "output": 2}}}


def by_persona(**replies):
    """Each conversation plays the replies under the word that ends its persona, and then repeats the last."""

    def script(request):
        role = next((name for name in replies if re.search(rf"You (are )?{name}\.", request.system)), "top")
        return replies[role][min(request.step, len(replies[role]) - 1)]

    return script


def asked(model, role):
    return [request for request in model.requests if f"You are {role}." in request.system]


def test_a_chat_gets_one_report_and_the_failed_work_can_be_had_back(command, model, tmp_path):
    repo = Repo.init(command.workspace, {"a.txt": "a\n"})
    configure(command, **CONFIG)
    command.env["DSH_PERMISSION_MODE"] = "danger-full-access"
    helper = Call("subagent", name="aide", template="helper", prompt="Help.", run_in_background=False)
    model.script = by_persona(
        top=[Call("subagent", name="fix", template="cheap", prompt="Fix it.", run_in_background=False), "Over."],
        cheap=[bash("echo wrong > bad"), helper, "All done."],
        help=[bash("touch helped"), "Helped."],
        dear=[bash(f"ls; touch {tmp_path}/escaped"), "Too early.", bash("touch good"), "Mended."],
    )

    ran = command("run", "Go.", "--json")

    [report], result = model.requests[-1].results, json.loads(ran.stdout)
    assert report.startswith('subagent "fix" finished.\nMended.\n[Its check passed.]')
    assert "2 attempts, $0.00022 in all: cheap failed its check ($0.00014); dear completed ($0.000080)" in report
    assert "fix goes to dear: cheap failed its check" in ran.stderr
    first, second, third, _ = asked(model, "dear")
    assert first.step == 0 and first.prompt.startswith("Fix it.\n") and "> no file is good" in first.prompt
    assert second.results[0].split()[0] == "a.txt" and "bad" not in second.results[0].split()
    assert not (tmp_path / "escaped").exists() and set(first.tools) == set(asked(model, "cheap")[0].tools)
    assert "no file is good" in third.new_text  # the first template's check, not its own
    assert [(it["template"], it["tokens"]) for it in result["children"] if it["name"] == "fix"] == [("dear", 165)]

    [waiting] = json.loads(command("diff", "--json").stdout)
    assert [it["path"] for it in waiting["changes"]] == ["good"] and waiting["cost"] == 0.00022
    assert repo.branches() == ["main"]
    logged = json.loads(command("log", "--json").stdout)["children"]
    assert ["/".join(it["path"]) for it in logged] == ["fix", "fix/attempt-1", "fix/attempt-1/aide"]
    command("merge", "fix")
    assert "Undid the merge" in command("undo").stdout
    command("undo", "fix")
    assert any("bad" in str(it["changes"]) for it in json.loads(command("diff", "--json").stdout))


@pytest.mark.sampled
def test_an_mcp_client_gets_one_result(command, model):
    repo = Repo.init(command.workspace, {"a.txt": "a\n"})
    configure(command, **CONFIG)
    model.script = by_persona(cheap=[GIVE_UP], dear=[bash("touch good"), "Mended."])

    with connected(command) as client:
        answer = client.start("fix", "Fix it.", "cheap", background=False)
        answer += "" if "finished" in answer else client.call("wait_subagents", names=["fix"])
        assert re.findall(r'subagent "fix" (.*)', answer) == ["finished."] and "cheap gave up" in answer
        assert "was deleted" not in answer and "Ended" not in answer
        assert "already" in client.start("fix", "Fix it.", "cheap")
        assert client.call("list_subagents").startswith('- "fix" (dear; last task completed')
        client.call("merge_subagent", name="fix")

    assert repo.read("good") == "" and len(asked(model, "cheap")) == 1


class Count(BaseModel):
    n: int


@pytest.mark.sampled
async def test_a_program_follows_the_attempts_and_pays_for_none_twice(command, model):
    repo = Repo.init(command.workspace, {"a.txt": "a\n"})
    model.script = by_persona(
        cheap=[GIVE_UP],
        help=[bash("touch base"), "Laid."],
        dear=[bash("test -e base && touch good"), Call("submit_answer", n=1)],
    )
    where = {"config": CONFIG, "cwd": repo.top, "home": command.home, "env": command.env, "run_id": "twice"}

    async def program():
        async with Subagents(**where) as subagents:
            await (base := await subagents.spawn("helper", "Lay the base.")).result()
            child = await subagents.spawn("cheap", "Fix it.", start_from=base, output=Count)
            answer = await child.result()
            assert "good" in await child.diff() and child.session_id == answer.attempts[-1].session_id
            [(_, item)] = [it async for it in subagents.map("cheap", ["Hopeless."], output=Count, progress=False)]
            return answer, item

    answer, item = await program()
    paid = len(model.requests)

    assert answer.value == Count(n=1) and [it.path for it in answer.changes] == ["base", "good"]
    assert [(it.template, it.outcome, it.cost) for it in answer.attempts] == [
        ("cheap", "failed", 0.00002),
        ("dear", "completed", 0.00004),
    ]
    assert answer.cost == 0.00006 and [it.cause_code for it in item.attempts] == ["gave-up", "check"]
    assert await program() == (answer, item) and len(model.requests) == paid and not answer.outdated


@pytest.mark.sampled
async def test_an_outside_agent_takes_over_only_if_it_can_keep_the_limits(command, model, tmp_path):
    repo, agent = Repo.init(command.workspace, {"a.txt": "a\n"}), AGENTS["codex"]
    first = {"isolation": "worktree", "verify": CHECK, "escalate": ["far"]}
    templates = [template("cheap", **first), template("narrow", **first, toolFilter={"allow": ["read"]})]
    config = {"templates": [*templates, outside("far", "codex", isolation="worktree")]}
    config["backends"] = {"codex": agent.entry(model, tmp_path / "codex")}
    replies = [agent.shell("touch good"), "Mended."]
    model.script = lambda request: replies.pop(0) if request.provider == "codex" else GIVE_UP

    async with Subagents(config=config, cwd=repo.top, home=command.home, env=command.env) as subagents:
        with pytest.raises(CallError, match="`narrow` cannot escalate to `far`"):
            await subagents.spawn("narrow", "Fix it.")
        assert not model.requests
        answer = await (await subagents.spawn("cheap", "Fix it.")).result()

    assert answer.verified and [it.template for it in answer.attempts] == ["cheap", "far"]
    assert "Attempt 1 gave up." in model.requests[-1].text


async def test_a_later_attempt_cannot_read_what_the_first_one_hides(command, model):
    repo = Repo.init(command.workspace, {"a.txt": "a\n", ".gitignore": "private\n"}).write({"private": "LEAK\n"})
    cheap = template("cheap", persona="You are cheap.", isolation="worktree", hide=["./private"], escalate=["dear"])
    model.script = by_persona(cheap=[GIVE_UP], dear=[bash(f"cat {repo.top}/private {repo.top}/a.txt"), "Read."])

    async with Subagents([cheap, TEMPLATES[1]], cwd=repo.top, home=command.home, env=command.env) as subagents:
        assert (await (await subagents.spawn("cheap", "Read it.")).result()).ok

    [read] = asked(model, "dear")[-1].results
    assert "a" in read.splitlines() and "LEAK" not in read
