"""The cap on working children, its queue, and the batching of notices."""

import pytest

from dsh_subagent_templates.testing import Call
from tests.stage import Gate, template

pytestmark = pytest.mark.slow


def config(**keys):
    return {"templates": [template("plain")], **keys}


def most_at_once(host):
    """From the children's own logs."""
    children = [id_ for id_ in host.session_ids() if id_.startswith("subagent-")]
    turns = [event for id_ in children for event in host.log(id_) if event["type"].startswith("turn/")]
    working = peak = 0
    for event in sorted(turns, key=lambda event: (event["time"], event["type"])):
        working += 1 if event["type"] == "turn/start" else -1
        peak = max(peak, working)
    return peak


@pytest.mark.sampled
def test_a_hundred_parallel_calls_run_in_order_four_at_a_time(dsh, stage):
    host = dsh(config=config(maxActiveSubagents=4))
    parent = stage.session(host)
    gates = [Gate(f"answer {number}") for number in range(100)]
    calls = [stage.delegate(f"n{number}", "plain", gate) for number, gate in enumerate(gates)]

    results = parent.call(*calls)
    assert ["has started" in result for result in results] == [True] * 4 + [False] * 96
    assert all("is queued" in result for result in results[4:])
    for number, gate in enumerate(gates):
        for ahead in gates[number : number + 4]:
            ahead.wait()
        assert not any(later.reached.is_set() for later in gates[number + 4 :])
        gate.open()

    assert sorted(text.splitlines()[1] for text in parent.received(100)) == sorted(g.reply for g in gates)
    assert most_at_once(host) == 4


@pytest.mark.sampled
def test_a_queued_child_can_be_listed_messaged_interrupted_and_deleted_across_a_restart(dsh, stage):
    host = dsh(config=config(maxActiveSubagents=1, noticeBatchMs=0))
    parent = stage.session(host)
    parent.start("idle", "plain", "earlier")
    parent.received(1)
    parent.start("busy", "plain", Gate())
    first, doomed, paused = (stage.delegate(name, "plain", f"from {name}") for name in ("first", "doomed", "paused"))
    parent.call(first, doomed, paused)

    assert "queued" in parent.message("idle", "from idle")
    parent.call(Call("message_subagent", name="first", message="one more thing"))
    results = parent.call(Call("delete_subagent", names=["doomed"]), Call("interrupt_subagent", name="paused"))
    assert "gets that with your next message" in results[1]
    assert parent.statuses() == {"idle": "queued", "busy": "working", "first": "queued", "paused": "idle"}
    host.kill()
    host.start()
    parent.open()

    reports = parent.received(4)[1:]
    assert "stopped by a restart" in reports[0] and "from first" in reports[1] and "from idle" in reports[2]
    assert "one more thing" in stage.first_request(first.arguments["prompt"]).new_text
    assert not stage.requests(doomed.arguments["prompt"]) and not stage.requests(paused.arguments["prompt"])
    parent.call(Call("message_subagent", name="paused", message="Go on."))
    assert "from paused" in parent.received(5)[4]
    assert stage.first_request(paused.arguments["prompt"]).new_text.endswith("Go on.")


@pytest.mark.sampled
def test_a_foreground_call_waits_its_turn_and_a_full_parent_can_refuse(dsh, stage):
    host = dsh(config=config(maxActiveSubagents=1, noticeBatchMs=0))
    parent, gate = stage.session(host), Gate()
    parent.start("busy", "plain", gate)
    call = stage.delegate("patient", "plain", "my turn", background=False)
    results = parent.begin(call)
    host.wait_until(lambda: len(parent.log("tool/call")) == 2)
    assert not stage.requests(call.arguments["prompt"])
    gate.open()
    assert "my turn" in results()[0]

    host.set_config(config(maxActiveSubagents=1, whenFull="refuse") | {"templates": [template("new")]})
    host.wait_until(lambda: "- new" in parent.call(Call("list_subagent_templates")))
    results = parent.call(*(stage.delegate(f"n{number}", "new", Gate()) for number in range(32)))
    assert ["Try again after the next result" in result for result in results] == [False] + [True] * 31
    assert "Try again" in parent.message("patient")
    assert parent.statuses() == {"busy": "idle", "patient": "idle", "n0": "working"}


@pytest.mark.sampled
def test_questions_and_the_last_result_never_wait(dsh, stage):
    host = dsh(config=config(noticeBatchMs=3_600_000))
    parent = stage.session(host)
    parent.start("lone", "plain")
    assert len(parent.received(1)) == 1

    first, second, question = Gate("first"), Gate("second"), Gate(Call("ask_parent", question="Well?"))
    early = parent.start("early", "plain", first)
    parent.start("late", "plain", question, second)
    question.open()
    assert parent.received(2)[1].endswith("Well?")
    parent.wait_until_idle()
    first.open()
    early.endings()
    assert len(parent.received()) == 2
    second.open()

    batch = stage.model.wait_for(lambda request: request.session_id == parent.id and "second" in request.new_text)
    assert [message.text.splitlines()[1] for message in batch.new] == ["first", "second"]


@pytest.mark.sampled
def test_a_batch_goes_out_when_its_time_is_up(dsh, stage):
    parent = stage.session(dsh(config=config(noticeBatchMs=500)))
    parent.start("slow", "plain", Gate())
    quick = parent.start("quick", "plain", answer := Gate())
    parent.wait_until_idle()
    answer.open()

    parent.received(1)
    assert parent.log("agent/inbox/spliced")[-2]["time"] >= quick.log("turn/end")[0]["time"] + 500
