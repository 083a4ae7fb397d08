"""Delegating from Python, on one DSH."""

import asyncio
import json
import os
import threading
import time

import pytest
import pytest_asyncio
from pydantic import BaseModel, field_validator

from dsh_subagent_templates import CallError, Route, Subagents, TaskFailed, Template
from dsh_subagent_templates.backends import Capabilities, Provider, Run
from dsh_subagent_templates.service.requests.scope import Scopes
from dsh_subagent_templates.testing import Call, Reply
from tests.support import PROVIDERS

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]

TEMPLATES = [
    Template(id="plain", name="Plain", description="Works.", inherit_route=True),
    {"id": "reader", "name": "R", "description": "Reads.", "provider": "b", "model": "y", "sandbox": "read-only"},
    Template(id="local", name="Local", description="Python.", backend="here"),
]


class Here(Provider):
    name = "here"
    capabilities = Capabilities(sandbox=True)

    async def start(self, request):
        return Run(asyncio.sleep(0, f"{request.prompt} in {os.getpid()}"))


class Score(BaseModel):
    points: int

    @field_validator("points")
    @classmethod
    def _even(cls, points):
        assert points % 2 == 0, "must be even"
        return points


def delegate(name, prompt, template="plain"):
    return Call("subagent", name=name, template=template, prompt=prompt, run_in_background=True)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def subagents(scratch, shared_model):
    async with Subagents(
        TEMPLATES,
        providers=[Here()],
        config={"maxDepth": 2, "maxActiveSubagents": 2},
        route=Route(provider="a", model="x"),
        patch=shared_model.patch(PROVIDERS),
    ) as subagents:
        yield subagents


@pytest.fixture
def model(shared_model):
    shared_model.requests.clear()
    shared_model.script = lambda request: f"Re: {request.new_text}"
    return shared_model


@pytest.fixture
def gate():
    gate = threading.Event()
    yield gate
    gate.set()


async def arrival(model, text):
    return await asyncio.to_thread(model.wait_for, lambda request: text in request.new_text)


async def take_until(events, kind, name):
    taken = []
    async for event in events:
        taken.append(event)
        if (event.kind, event.name) == (kind, name):
            break
    return taken


async def test_a_child_answers_on_its_route_and_remembers(subagents, model):
    child = await subagents.spawn("reader", "one")
    first = await child.result()
    assert (first.value, first.route, first.usage.total) == ("Re: one", "b/y", 15)
    assert await child.result() == first and await child.status() == "idle"

    await child.message("two")
    assert (await child.result()).value == "Re: two"
    assert [(request.provider, request.prompt) for request in model.requests] == [("b", "one")] * 2


async def test_a_typed_answer_is_repaired_and_then_validated(subagents, model):
    model.script = lambda request: '{"points": 4}' if request.step else '{"points": "many"}'
    child = await subagents.spawn("plain", "score", output=Score)
    assert (await child.result()).value == Score(points=4) and len(model.requests) == 2

    model.script = lambda request: '{"points": 3}'
    await child.message("again")
    odd = await child.result()
    assert (odd.outcome, odd.text) == ("failed", '{"points": 3}') and "must be even" in odd.cause


async def test_a_failure_is_an_answer_with_its_cause_and_no_value(subagents, model):
    model.script = lambda request: Reply("Insufficient Balance", status=402)
    for answer in (await (await subagents.spawn("plain", "go")).result(), await subagents.run("go")):
        assert answer.outcome == "failed" and "Insufficient Balance" in answer.cause
        with pytest.raises(TaskFailed, match="Insufficient Balance"):
            _ = answer.value


async def test_a_long_answer_comes_whole(subagents, model):
    long = {"lines": ["审查"] * 30_000}
    model.script = lambda request: json.dumps(long)
    template = Template(**{**dict(TEMPLATES[0]), "output_schema": {"type": "object"}})
    assert (await (await subagents.spawn(template, "go")).result()).value == long


async def test_a_question_is_an_event_and_part_of_the_answer(subagents, model):
    model.script = lambda request: "Asked." if request.step else Call("ask_parent", question="Which?")
    events, began = subagents.events(), time.time()
    child = await subagents.spawn("plain", "go", name='审查 "A" {{x}}')
    assert (await child.result()).questions == ("Which?",)
    seen = await take_until(events, "idle", child.name)
    (result,) = [event for event in seen if event.kind == "tool-result"]
    assert (result.text, result.arguments) == ("ask_parent", {"question": "Which?"})
    assert [result.result] == model.requests[-1].results and began <= seen[0].time <= result.time <= time.time()
    assert [(event.kind, event.text) for event in seen if event is not result] == [
        ("prompt", "go"),
        ("working", ""),
        ("tool", "ask_parent"),
        ("question", "Which?"),
        ("result", "Asked."),
        ("idle", ""),
    ]
    await child.message("That one.")
    assert (await child.result()).questions == ()


async def test_an_interrupted_child_has_no_result_and_can_go_on(subagents, model, gate):
    child = await subagents.spawn("plain", "quick")
    await child.result()
    model.script = lambda request: "Resumed." if "go on" in request.new_text else gate.wait() and "Late."
    await child.message("slow")
    await arrival(model, "slow")
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(child.result(), 0.01)
    assert await child.status() == "working"

    await child.interrupt()
    assert (await child.result()).outcome == "interrupted"
    await child.message("go on")
    assert (await child.result()).value == "Resumed."


async def test_deleting_ends_the_wait_and_frees_the_name(subagents, model, gate):
    model.script = lambda request: "New." if request.prompt == "new" else gate.wait() and "Late."
    old = await subagents.spawn("plain", "old", name="twin")
    with pytest.raises(CallError, match="twin"):
        await subagents.spawn("plain", "clash", name="twin")
    waiting = asyncio.create_task(old.result())
    await old.delete()
    with pytest.raises(CallError, match="deleted"):
        await waiting

    new = await subagents.spawn("plain", "new", name="twin")
    await old.delete()
    assert (await new.result()).value == "New." and await old.status() == "ended"


async def test_children_past_the_cap_wait_their_turn(subagents, model, gate):
    model.script = lambda request: gate.wait() and request.prompt
    children = await asyncio.gather(*(subagents.spawn("plain", str(n)) for n in range(5)))
    assert [await child.status() for child in children] == ["working"] * 2 + ["queued"] * 3
    gate.set()
    assert [(await child.result()).value for child in children] == list("01234")


async def test_a_read_only_child_cannot_write_and_another_can(subagents, model, scratch):
    model.script = lambda r: "Tried." if r.step else Call("write", file_path=f"{r.prompt}.txt", content="x")
    for template in ("reader", "plain"):
        await (await subagents.spawn(template, template)).result()
    assert [path.name for path in (scratch / "workspace").iterdir()] == ["plain.txt"]


async def test_a_mistake_is_refused_with_its_remedy(subagents, model):
    with pytest.raises(CallError, match="reader"):
        await subagents.spawn("raeder", "go")
    with pytest.raises(CallError, match="UNSUPPORTED_CAPABILITY"):
        await subagents.spawn("local", "go", output=Score)
    with pytest.raises(CallError, match="task"):
        await subagents.run("  ")
    with pytest.raises(CallError, match="pydantic model"):
        await subagents.spawn("plain", "go", output=list[int])
    assert model.requests == []


@pytest.mark.parametrize("how", ["run", "spawn"])
async def test_the_answer_comes_from_the_end_of_the_whole_tree(subagents, model, how):
    def script(request):
        if request.step == 0:
            return delegate("middle", "mid") if request.prompt == "top" else delegate("leaf", "ran", "local")
        done = f"ran in {os.getpid()}"
        return f"{request.prompt}: {done}" if done in request.text else "Waiting."

    model.script = script
    events = subagents.events()
    answer = await (subagents.run("top") if how == "run" else (await subagents.spawn("plain", "mid")).result())
    # A result that comes during a step goes on in the same turn, whose answers are then joined.
    assert answer.value.removeprefix("Waiting.\n\n") == f"{'top' if how == 'run' else 'mid'}: ran in {os.getpid()}"
    assert answer.route == "a/x"
    leaf = (await take_until(events, "result", "leaf"))[-1]
    assert len(leaf.path) == 2 and leaf.template == "local"


async def test_cancelling_a_run_interrupts_its_children_and_starts_no_queued_one(subagents, model, gate):
    def script(request):
        if request.prompt != "top":
            return gate.wait() and "Late."
        return "Waiting." if request.step else Reply(*(delegate(f"c{n}", f"job {n}") for n in range(3)))

    model.script = script
    events = subagents.events()
    running = asyncio.create_task(subagents.run("top"))
    await take_until(events, "queued", "c2")
    await arrival(model, "job 1")
    running.cancel()
    await asyncio.wait([running])

    after = [await anext(events) for _ in range(3)]
    assert sorted((event.name, event.kind) for event in after) == [(f"c{n}", "idle") for n in range(3)]
    made = len(model.requests)
    gate.set()
    assert (await (await subagents.spawn("plain", "later")).result()).ok
    prompts = [request.prompt for request in model.requests]
    assert "job 2" not in prompts and prompts[made:] == ["later"]


async def test_result_waits_for_a_background_job(subagents, model, scratch):
    job = Call("bash", command="until [ -e go ]; do sleep 0.05; done; rm go", description="W", run_in_background=True)
    model.script = lambda request: [job, "Started.", "Built."][request.step]
    events = subagents.events()
    child = await subagents.spawn("plain", "build")
    waiting = asyncio.create_task(child.result())
    first = (await take_until(events, "result", child.name))[-1].answer
    assert first.text == "Started." and len(first.jobs) == 1 and not waiting.done()
    (scratch / "workspace/go").touch()
    assert ((await waiting).value, (await waiting).jobs) == ("Built.", ())


async def test_the_totals_grow_by_what_the_server_counted(subagents, model):
    before = subagents.totals
    model.script = lambda r: delegate("c", "below") if (r.prompt, r.step) == ("top", 0) else "Done."
    answer, after = await subagents.run("top"), subagents.totals
    assert after.usage.total - before.usage.total == answer.total_usage.total == 15 * len(model.requests)
    assert after.run_ids[:-1] == before.run_ids and (answer.cost, after.cost) == (None, None)


@pytest.mark.sampled
async def test_the_top_agent_waits_for_a_program_that_is_slow_to_answer(subagents, model, monkeypatch):
    answer = Scopes.before_request

    async def slowly(self, outlook):
        await asyncio.sleep(5.5)  # longer than a session of somebody else's DSH waits
        return await answer(self, outlook)

    monkeypatch.setattr(Scopes, "before_request", slowly)
    model.script = lambda request: "Done."
    await subagents.run("task")
    [request] = model.requests
    assert "list_subagent_templates" in request.tools and "subagent_fork" not in request.tools
