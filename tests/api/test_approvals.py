"""`on_approval`, on one read-only DSH."""

import asyncio
import json
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
import pytest_asyncio

from dsh_subagent_templates import Subagents
from dsh_subagent_templates.backends import Capabilities, Provider, Request, Result, Run
from dsh_subagent_templates.testing import Call
from tests.stage import template

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]

TEMPLATES = [
    template("free"),
    template("reader", sandbox="read-only"),
    template("writer", sandbox="workspace-write"),
    {"id": "outside", "name": "Outside", "description": "Is refused.", "backend": "refused"},
]


class Refused(Provider):
    name = "refused"
    capabilities = Capabilities(sandbox=True)

    async def start(self, request):
        return Run(asyncio.sleep(0, Result("Tried.", denied=("Bash rm -r build",))))


@pytest.fixture(scope="module")
def person():
    return SimpleNamespace()


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def subagents(scratch, person):
    def on_approval(approval):
        person.asked.append(approval)
        return person.reply(approval)

    async with Subagents(
        TEMPLATES,
        providers=[Refused()],
        config={"maxDepth": 2, "stallSeconds": 1},
        env={"DSH_PERMISSION_MODE": "read-only"},
        on_approval=on_approval,
    ) as subagents:
        yield subagents


@pytest.fixture(autouse=True)
def _anew(person, scratch):
    person.asked, person.reply = [], lambda approval: True
    for path in (scratch / "workspace").iterdir():
        path.unlink()


@pytest.fixture
def written(scratch):
    return lambda: sorted(path.name for path in (scratch / "workspace").iterdir())


def touch(name, sandbox="workspace-write"):
    why = "escalate sandbox to workspace-write: it is needed"
    return Call("bash", command=f"touch {name}", description="Touch", sandbox_permissions=sandbox, justification=why)


async def test_nothing_is_granted_past_a_templates_sandbox_or_one_above_it(subagents, shared_stage, person, written):
    stage, before = shared_stage, len(subagents.totals.denied)
    below_reader = stage.delegate("below", "free", touch("below"), background=False)
    task = stage.cue(
        stage.delegate("r", "reader", touch("reader"), below_reader, background=False),
        stage.delegate("w", "writer", touch("wide", "danger-full-access"), touch("writer"), background=False),
        stage.delegate("f", "free", touch("free", "danger-full-access"), background=False),
    )
    assert (await subagents.run(task)).ok

    assert written() == ["free", "writer"]
    assert [(it.name, it.tool, it.sandbox, it.arguments["command"]) for it in person.asked] == [
        ("w", "bash", "workspace-write", "touch writer"),
        ("f", "bash", "danger-full-access", "touch free"),
    ]
    assert [it.path for it in subagents.totals.denied[before:]] == [("r",), ("r", "below"), ("w",)]


async def test_nothing_is_granted_past_the_sandbox_of_a_registrys_request(subagents, shared_stage, person, scratch):
    request = Request(prompt=shared_stage.cue(touch("a")), cwd=scratch / "workspace", sandbox="read-only")
    await (await subagents.registry.start("spawn", request)).result
    assert person.asked == [] and subagents.totals.denied[-1].arguments["command"] == "touch a"


async def test_nothing_is_granted_in_plan_mode(shared_stage, written):
    plan_mode = {"insert": [{"id": "planning", "name": Path(__file__).with_name("plan_mode.mjs").as_uri()}]}
    task = shared_stage.cue(
        touch("top", "danger-full-access"), shared_stage.delegate("c", "free", touch("child"), background=False)
    )
    async with Subagents(TEMPLATES[:1], patch=[plan_mode], on_approval=lambda approval: True) as planning:
        await planning.run(task)
    assert written() == [] and [it.name for it in planning.totals.denied] == [None, "c"]


async def test_only_true_grants(subagents, shared_stage, person, written):
    person.reply = lambda approval: "no"
    await subagents.run(shared_stage.cue(touch("a")))
    assert written() == [] and subagents.totals.denied[-1] == person.asked[0]


async def test_questions_are_answered_or_skipped(subagents, shared_stage, person):
    options = [{"label": "red", "description": "Warm."}, {"label": "blue"}]
    questions = [
        {"id": "c", "question": "Colours?", "options": options, "multi_select": True},
        {"id": "n", "question": "Name?"},
    ]
    person.reply = lambda approval: asyncio.sleep(0, ["blue", "teal"] if approval.multiple else None)
    task = shared_stage.cue(Call("ask_user_question", questions=questions), lambda request: request.results[0])
    answer = await (await subagents.spawn("reader", task, name="asker")).result()

    assert json.loads(answer.value)["answers"] == [
        {"id": "c", "selected": ["blue"], "custom": "teal"},
        {"id": "n", "selected": []},
    ]
    assert person.asked[0].options == {"red": "Warm.", "blue": ""}
    denied = subagents.totals.denied[-1]
    assert (denied.kind, denied.name, denied.text) == ("question", "asker", "Name?")


@pytest.mark.parametrize(
    "call", [touch("a"), Call("ask_user_question", questions=[{"id": "q", "question": "So?"}])], ids=["bash", "ask"]
)
async def test_a_waiting_child_is_not_stalled_and_a_late_yes_grants_nothing(
    subagents, shared_stage, person, written, call
):
    asked, answer = threading.Event(), threading.Event()
    person.reply = lambda approval: asked.set() or answer.wait(60)
    task, events = shared_stage.cue(call), subagents.events()
    waiting = await subagents.spawn("free", task)
    await asyncio.to_thread(asked.wait, 60)
    # One that fell silent later is the clock.
    silent = await subagents.spawn("free", shared_stage.cue(lambda request: answer.wait(60) and "Late."))
    async for event in events:
        if event.kind == "tool":
            break
    async for event in events:
        if event.kind == "stalled":
            break
    assert event.name == silent.name

    await waiting.interrupt()
    answer.set()
    await silent.result()
    assert (await waiting.result()).outcome == "interrupted" and subagents.totals.denied[-1].name == waiting.name
    assert written() == [] and len(shared_stage.requests(task)) == 1


async def test_an_exception_fails_the_task_that_asked_and_no_other(subagents, shared_stage, person, written):
    person.reply = lambda approval: approval.name == "fine" or 1 / 0
    bad, fine = [await subagents.spawn("free", shared_stage.cue(touch(n)), name=n) for n in ("bad", "fine")]
    failed = await bad.result()
    assert failed.outcome == "failed" and "ZeroDivisionError" in failed.cause
    assert (await fine.result()).ok and written() == ["fine"]


async def test_what_an_outside_agent_was_refused_is_listed(subagents):
    await (await subagents.spawn("outside", "go", name="out")).result()
    denied = subagents.totals.denied[-1]
    assert (denied.name, denied.tool, denied.text) == ("out", "Bash", "rm -r build")
