"""The soak's audit passes a real run, and fails it once any one fault is written into the evidence."""

import copy
import json
from contextlib import closing

import pytest

from dsh_subagent_templates.testing import Call
from tests.checkouts.repos import Repo
from tests.soak.load import CONFIG
from tests.soak.program import Program
from tests.soak.running import gather
from tests.stage import Gate, Stage, text_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def evidence(shared_dsh, shared_model):
    with closing(Stage(shared_model)) as stage:
        host = shared_dsh(config=CONFIG | {"noticeBatchMs": 0}, start=False)
        Repo.init(host.workspace, {"README": "A project.\n"})
        top = stage.session(host.start())
        below = stage.delegate("below", "plain", "from below", background=False)
        top.start("lead", "lead", below, Call("ask_parent", question="a question"), "an answer")
        top.start("looper", "looper", *(Call("glob", pattern=f"*.{number}") for number in range(2)))
        top.start("writer", "writer", Call("write", file_path="1.txt", content="text"), "written")
        top.received(4)
        top.call(Call("merge_subagent", name="writer"))
        top.start("stopped", "plain", Call("glob", pattern="*.first"), gate := Gate())
        gate.wait()
        top.call(Call("interrupt_subagent", name="stopped"), Call("delete_subagent", names=["writer"]))
        top.wait_until_idle()
        host.stop()
    shared_model.script = lambda request: json.dumps({"square": 700 + int(request.prompt.split()[1])})
    with closing(Program(host.root, shared_model)) as program:
        program.finish(2)
    return gather(host, [top.id], [], program.yielded)


def find(evidence, type_, text):
    """The log and the last event in it that has this text."""
    [*_, found] = (
        (events, event)
        for events in evidence.logs.values()
        for event in events
        if event["type"] == type_ and text in str(event["data"])
    )
    return found


def notice(evidence, text):
    events = evidence.logs[evidence.tops[0]]
    return events, next(e for e in events if e["type"] == "user/message" and text in text_of(e["data"]))


def remove(events, event):
    events.remove(event)


def repeat(events, event):
    events.append(event)


def move_to_the_end(events, event):
    events.remove(event)
    events.append(event)


def one_more_request(events, answer):
    later = events[-1]["time"] + 60_000
    events += [
        {"type": "step/start", "time": later, "data": {}},
        {**answer, "time": later + 1, "data": {**answer["data"], "usage": {}}},
    ]


def end_oddly(_, end):
    end["data"]["reason"] = {"kind": "blocked"}


def miscount(evidence):
    evidence.reported[next(iter(evidence.reported))] += 1


PLANTED = {
    "the result of a child that was deleted later": ("lost", lambda it: remove(*notice(it, "written"))),
    "a grandchild's result": ("lost", lambda it: remove(*find(it, "tool/result", "from below"))),
    "the notice of a spent budget": ("lost", lambda it: remove(*notice(it, "by its budget"))),
    "a result twice": ("repeated", lambda it: repeat(*notice(it, "written"))),
    "a question after the answer": ("out_of_order", lambda it: move_to_the_end(*notice(it, "a question"))),
    "a turn that never ends": ("left_working", lambda it: remove(*find(it, "turn/end", "'parent'"))),
    "a turn that nothing ended": ("unexplained", lambda it: end_oddly(*find(it, "turn/end", "'parent'"))),
    "a request after a stop": ("after_a_stop", lambda it: one_more_request(*find(it, "assistant/message", "*.first"))),
    "a request past a budget": ("overspent", lambda it: one_more_request(*find(it, "assistant/message", "*.1"))),
    "one token too many": ("miscounted", miscount),
    "a merged file that is gone": ("wrong_files", lambda it: it.merged.clear()),
    "a file that nobody merged": ("wrong_files", lambda it: it.merged.update({"2.txt": "text"})),
    "an answer that a program never got": ("lost", lambda it: it.yielded[-1].pop()),
    "another answer in its earlier life": ("lost", lambda it: it.yielded.insert(0, [[0, 701]])),
    "an answer that it got twice": ("repeated", lambda it: it.yielded[-1].append([0, 700])),
}


def test_a_sound_run_passes_and_each_turn_is_accounted_for(evidence):
    found = evidence.audit()

    assert found.faults == {}
    assert found.turns == {"result": 5, "budget notice": 1, "stopped": 1}


@pytest.mark.parametrize("fault", PLANTED)
def test_a_planted_fault_is_found(evidence, fault):
    kind, plant = PLANTED[fault]
    plant(tampered := copy.deepcopy(evidence))

    assert list(tampered.audit().faults) == [kind]
