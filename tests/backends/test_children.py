"""Outside agents as the children of a real DSH session."""

import json
import sqlite3
from contextlib import closing

import pytest

from dsh_subagent_templates.store import Store
from dsh_subagent_templates.testing import Call, Reply
from tests.backends.agents import AGENTS
from tests.backends.hosting import ENV, OutsideStage, agent_processes, entries, outside, session_of
from tests.stage import Gate
from tests.support import processes

pytestmark = pytest.mark.slow
SCHEMA = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}
SHELL = AGENTS["codex"].shell


@pytest.fixture(scope="module")
def host(shared_dsh, shared_model, tmp_path_factory):
    backends = entries(shared_model, tmp_path_factory.mktemp("agents"), *AGENTS)
    backends["brief"] = backends["codex"] | {"idleSeconds": 0.2}
    backends["shouter"] = {"type": "tests.backends.providers:Shouter"}
    backends["unconfined"] = {"type": "tests.backends.providers:Unconfined"}
    backends["absent"] = {"type": "acp", "command": ["no-such-agent"]}
    templates = [
        *(outside(kind, persona="You are the {{archivist}}.") for kind in AGENTS),
        *map(outside, ["shouter", "unconfined", "absent"]),
        outside("brief", **AGENTS["codex"].route),
        outside("steps", "codex", budget={"steps": 2}),
        outside("tokens", "claude-code", budget={"tokens": 1000}),
        outside("seconds", "codex", budget={"seconds": 10}),
        outside("reader", "claude-code", persona="You only read.", toolFilter={"allow": ["read"]}),
        outside("typed", "codex", outputSchema=SCHEMA),
        outside("typed-once", "shouter", outputSchema=SCHEMA),
    ]
    return shared_dsh(config={"backends": backends, "templates": templates, "noticeBatchMs": 0}, env=ENV)


@pytest.fixture
def stage(shared_model):
    stage = OutsideStage(shared_model)
    yield stage
    stage.close()


@pytest.fixture
def parent(stage, host):
    parent = stage.session(host)
    yield parent
    stage.close()
    parent.call(Call("delete_subagent", names=["*"]))
    host.wait_until(lambda: not agent_processes(host), 20)


def delegate(template, prompt, background=False):
    return Call("subagent", name="助手", template=template, prompt=prompt, run_in_background=background)


def message(text):
    return Call("message_subagent", name="助手", message=text)


def asking(request):
    [tool] = [tool for tool in request.tools if tool.endswith("ask_parent")]
    return Call(tool, question="Which river?")


@pytest.mark.parametrize("kind", AGENTS)
def test_a_child_of_a_read_only_parent_works_talks_and_writes_nothing(kind, parent, stage, host):
    agent, target = AGENTS[kind], host.workspace / "written.txt"
    parent.command("/permission read-only")
    calls = [Reply("Looking.", agent.shell("printenv")), *agent.writes(target)]
    first = stage.lines(*calls, "Found the heron.")
    result = parent.call(delegate(kind, first))
    assert result.startswith('subagent "助手" finished.\nFound the heron.\n')
    assert f"subagent-backend/{kind}" in result
    assert list(host.workspace.iterdir()) == []

    requests = stage.heard(first)
    sent = str([(request.body, request.headers) for request in requests])
    assert "kept-from-it" not in sent
    agents = [it for it in agent_processes(host) if "keep.py" not in " ".join(processes.fact(it, "cmdline"))]
    environments = list(filter(None, (processes.fact(it, "environ") for it in agents)))
    assert "given-to-it" in str(environments) and "kept-from-it" not in str(environments)
    assert "You are the {{archivist}}." in requests[0].system + requests[0].text
    assert 'subagent "助手"' in requests[0].system + requests[0].text
    child = session_of(parent, first)
    child.endings(1)
    assert child.id not in sent
    assert "printenv" in child.log("tool/call")[0]["data"]["arguments"]
    assert not [event for event in child.log("tool/result") if event["data"]["message"].get("isError")]
    steps = [event["data"] for event in child.log("assistant/message")]
    assert steps[0]["message"]["content"][0] == {"type": "text", "text": "Looking."}
    spent = sum(step.get("usage", {}).get("totalTokens", 0) for step in steps)
    assert spent == (0 if kind == "acp" else 15 * len(requests))

    gate = Gate()
    second = stage.lines(asking, gate)
    parent.call(message(second))
    assert parent.received(1) == ['subagent "助手" sent a message:\nWhich river?']
    gate.wait()
    parent.call(Call("interrupt_subagent", name="助手"))
    assert child.endings(2)[1]["kind"] == "aborted"

    third = stage.lines(*[Reply("The flux capacitor is missing", status=400)] * 5)
    parent.call(message(third))
    failed = parent.received(2)[1]
    assert failed.startswith('subagent "助手" failed.') and "flux capacitor" in failed
    assert [stage.heard(third)[-1].text.count(cue) for cue in (first, second, third)] == [1, 1, 1]


@pytest.mark.parametrize(("kind", "answer"), [("codex", "Both done."), ("acp", "First done.\n\nBoth done.")])
@pytest.mark.sampled
def test_a_message_reaches_a_working_child_and_no_answer_is_lost(kind, answer, parent, stage, host):
    hold, release = Gate(AGENTS[kind].shell("sleep 1")), Gate("First done.")
    first = stage.lines(hold, release)
    parent.call(delegate(kind, first, background=True))
    hold.wait()
    second = stage.lines("Both done.")
    parent.call(message(second))
    child = session_of(parent, first)
    host.wait_until(lambda: second in json.dumps(child.log("agent/inbox/spliced")))
    hold.open()
    release.open()
    [notice] = parent.received(1)
    assert notice.startswith(f'subagent "助手" finished.\n{answer}\n')
    assert stage.heard(second)[-1].text.count(second) == 1


@pytest.mark.sampled
def test_an_answer_that_a_message_follows_is_reported_once(parent, stage, host):
    last_step = Gate("First done.")
    first = stage.lines(last_step)
    parent.call(delegate("codex", first, background=True))
    last_step.wait()
    second = stage.lines("Second done.")
    parent.call(message(second))
    child = session_of(parent, first)
    host.wait_until(lambda: second in json.dumps(child.log("agent/inbox/spliced")))
    last_step.open()
    [notice] = parent.received(1)
    assert notice.startswith('subagent "助手" finished.\nFirst done.\n\nSecond done.\n')


@pytest.mark.sampled
def test_an_interrupt_while_the_agent_starts_loses_no_prompt(parent, stage, host):
    first, second = stage.lines(Gate()), stage.lines("Both read.")
    parent.call(delegate("dsh-sdk", first, background=True))
    host.wait_until(lambda: agent_processes(host))
    parent.call(Call("interrupt_subagent", name="助手"))
    parent.call(message(second))
    assert "Both read." in parent.received(1)[0]
    assert stage.heard(second)[-1].text.count(first) == 1


def test_a_child_that_the_user_moves_to_a_dsh_model_keeps_its_limits(parent, stage, host):
    first = stage.lines("One.")
    parent.call(delegate("reader", first))
    child = session_of(parent, first)
    host.select_model(child.id, "deepseek-official", "deepseek-flash")
    request = child.next_request()
    assert set(request.tools) == {"read", "ask_parent"}
    assert "You only read." in request.system and "One." in request.text


@pytest.mark.sampled
def test_an_idle_process_is_closed_and_comes_back_with_its_history(parent, stage, host):
    first, typed = stage.lines("One."), stage.lines("Two.")
    parent.call(delegate("brief", first))
    host.wait_until(lambda: not agent_processes(host))
    host.prompt(session_of(parent, first).id, typed)
    assert parent.received(1)[0].startswith('subagent "助手" finished.\nTwo.')
    assert first in stage.heard(typed)[0].text


@pytest.mark.sampled
def test_death_in_mid_turn_is_a_failure_with_its_cause(parent, stage, host):
    gate = Gate(saying="Half of it")
    first = stage.lines(Reply("Looking.", SHELL("true")), gate)
    parent.call(delegate("codex", first, background=True))
    gate.wait()
    processes.named(agent_processes(host), "codex")[0].kill()
    [notice] = parent.received(1)
    assert notice.startswith('subagent "助手" failed.') and "killed by signal 9" in notice
    assert "What it last said" in notice
    assert len(stage.heard(first)) == 2


@pytest.mark.parametrize(
    ("template", "kind", "budget"),
    [("steps", "codex", "step budget of 2"), ("tokens", "claude-code", "token budget of 1,000")],
)
def test_a_budget_stops_an_outside_agent(template, kind, budget, parent, stage):
    busy = Reply("Still at it.", AGENTS[kind].shell("sleep 0.2"), input_tokens=600)
    first = stage.lines(*[busy] * 50)
    result = parent.call(delegate(template, first))
    assert budget in result and "Still at it." in result
    parent.call(message(stage.lines("Wrapped up.")))
    assert "Wrapped up." in parent.received(1)[0]
    assert len(stage.heard(first)) < 20


def test_a_time_budget_keeps_the_partial_text(parent, stage):
    parent.call(delegate("seconds", stage.lines("Started."), background=True))
    parent.received(1)
    # On a busy machine the agent's start can use up a turn's time, so the turn that counts is one that got to speak.
    for turns in range(2, 7):
        parent.call(message(stage.lines(stuck := Gate(saying="Half of it"))))
        result = parent.received(turns)[-1]
        if stuck.reached.is_set():
            break
    assert "time budget of 10 s" in result and "Half of it" in result


def test_an_invalid_answer_goes_back_to_the_agent_for_repair(parent, stage):
    first = stage.lines("Three, I think.", '{"count": 3}')
    assert parent.call(delegate("typed", first)).splitlines()[1] == '{"count": 3}'
    assert "does not match the required schema" in stage.heard(first)[-1].new_text


def test_a_one_shot_provider_answers_once(parent, host):
    assert parent.call(delegate("shouter", "hello there")).splitlines()[1] == "HELLO THERE"
    assert "takes no follow-up" in parent.call(message("again"))
    host.prompt(session_of(parent, "hello there").id, "typed by a person")
    assert "takes no follow-up" in parent.received(1)[0]


@pytest.mark.parametrize(
    ("template", "prompt", "words"),
    [
        ("shouter", "break", ["failed.", "KeyError: 'volume'"]),
        ("typed-once", "three", ["failed.", "does not match the output schema", "THREE"]),
        ("absent", "hello", ["failed.", "could not start", "no-such-agent"]),
    ],
)
def test_a_failing_backend_is_reported_with_its_cause(template, prompt, words, parent):
    result = parent.call(delegate(template, prompt))
    assert [word for word in words if word not in result] == []


def test_a_backend_that_cannot_keep_to_the_parents_sandbox_starts_nothing(parent, host):
    parent.call(delegate("shouter", "first"))
    parent.call(Call("delete_subagent", names=["助手"]))
    before = set(host.session_ids())
    assert "UNSUPPORTED_CAPABILITY" in parent.call(delegate("unconfined", "hello"))
    assert set(host.session_ids()) == before
    parent.command("/permission danger-full-access")
    assert "HELLO" in parent.call(delegate("unconfined", "hello"))


def test_deleting_a_working_child_ends_its_process(parent, stage, host):
    gate = Gate()
    parent.call(delegate("claude-code", stage.lines(gate), background=True))
    gate.wait()
    assert agent_processes(host)
    parent.call(Call("delete_subagent", names=["助手"]))
    host.wait_until(lambda: not agent_processes(host), 20)
    assert parent.received() == []


def test_an_agent_does_not_run_ahead_of_a_budget_that_cannot_be_checked(parent, stage, host):
    busy = Reply("Still at it.", AGENTS["claude-code"].shell("sleep 0.5"), input_tokens=600)
    first = Gate(busy)
    cue = stage.lines(first, *[busy] * 40)
    parent.call(delegate("tokens", cue, True))
    first.wait()
    with closing(sqlite3.connect(Store.path(host.home), isolation_level=None, timeout=10)) as other:
        other.execute("BEGIN IMMEDIATE")
        first.open()
        host.wait_until(lambda: "usage is not booked yet" in host.stderr)

    assert len(stage.heard(cue)) <= 4
    assert "budget" in parent.received(1)[0]
