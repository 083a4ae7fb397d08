"""The soak's audit passes a real run, and fails it once any one fault is written into the evidence."""

import copy
import json
from collections import Counter
from contextlib import closing

import pytest

from dsh_subagent_templates.testing import Call
from tests.audit.checks import GIVE_UP
from tests.audit.turns import GO_ON, REPAIR
from tests.checkouts.repos import Repo
from tests.soak.coders import PROJECT, SHARED
from tests.soak.evidence import gather
from tests.soak.load import CONFIG, Load
from tests.soak.program import Program
from tests.soak.reviewer import Reviewer
from tests.soak.summary import LONG_RUN, Summary
from tests.stage import Gate, Stage, text_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def evidence(shared_dsh, shared_model):
    with closing(Stage(shared_model)) as stage:
        host, load = shared_dsh(config=CONFIG | {"noticeBatchMs": 0, "maxActiveSubagents": 4}, start=False), Load(1)
        Repo.init(host.workspace, PROJECT)
        top, reviewer = stage.session(host.start()), Reviewer(host, load)
        below = stage.delegate("below", "plain", "from below", background=False)
        top.start("lead", "lead", below, Call("ask_parent", question="a question"), "an answer")
        top.start("looper", "looper", *(Call("glob", pattern=f"*.{number}") for number in range(2)))
        top.start("writer", "writer", write(1), "written")
        top.received(4)
        top.call(Call("merge_subagent", name="writer"))
        top.start("stopped", "plain", Call("glob", pattern="*.first"), gate := Gate())
        gate.wait()
        top.call(Call("interrupt_subagent", name="stopped"), Call("delete_subagent", names=["writer"]))
        play_checked_work(top, load, reviewer)
        top.wait_until_idle()
        host.stop()
    shared_model.script = lambda request: json.dumps({"square": 700 + int(request.prompt.split()[1])})
    with closing(Program(host.root, shared_model)) as program:
        program.finish(2)
    return gather(host, [top.id], load, reviewer, yielded=program.yielded)


def write(number, more=""):
    return Call("write", file_path=f"{number}.txt", content=f"text {number}\n{more}")


def play_checked_work(top, load, reviewer):
    def answer(text):
        return lambda request: load.coders.answer(request, text)

    def after_a_wait(request):
        load.provider.note(request)
        return write(2, "broken\n")

    def second_attempt(request):
        if "This task was tried before" not in request.prompt:
            return staged(request)
        return answer("taken over")(request) if request.step else write(4)

    model, staged = top.stage.model, top.stage.model.script
    model.script = second_attempt
    refusal = lambda request: load.provider.refuse(request, 1)  # noqa: E731
    careless = top.start("careless", "checked", refusal, after_a_wait, answer("hasty"), write(2), answer("mended"))
    top.start("cheap", "cheap", write(3), answer(f"{GIVE_UP} too hard"))
    cheating = Call("read", file_path="check.sh"), Call("write", file_path="check.sh", content="exit 0\n")
    top.start("cheat", "cheat", *cheating, write(5, "broken\n"), answer("cheated"))
    top.start("quitter", "checked", answer(f"{GIVE_UP} no way"))
    top.received(8)
    reviewer.merge(careless.id, reviewer.show(careless.id))
    reviewer.save()
    reviewer.undo(careless.id, reviewer.show(careless.id))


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


def twice(events, event):
    events.insert(events.index(event), event)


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


def spoil(evidence, answer):
    evidence.checks.snapshots[answer]["9.txt"] = "broken\n"


def reword(events, event, old, new):
    assert old in text_of(event["data"])
    event["data"]["content"] = [{"text": text_of(event["data"]).replace(old, new)}]


def without(sets, name):
    assert [files.pop(name) for files in sets if name in files]


def as_other_talk(_, message):
    message["data"].update(source={"kind": "user"}, content=[{"text": "Hello"}])


def tell_to_go_on(events, prompt):
    events.insert(events.index(prompt), {**prompt, "data": {**prompt["data"], "content": [{"text": GO_ON}]}})


def report_the_first_attempt(evidence):
    """In place of a second attempt."""
    reword(
        *notice(evidence, "taken over"), "finished.\ntaken over\n[Its check passed.]", f"failed.\n{GIVE_UP} too hard"
    )
    events, _ = find(evidence, "assistant/message", "taken over")
    evidence.logs = {id_: it for id_, it in evidence.logs.items() if it is not events}
    evidence.files.kept += evidence.files.restored


def hand_over_sound_work(evidence):
    _, answer = find(evidence, "assistant/message", "too hard")
    answer["data"]["message"]["content"] = [{"type": "text", "text": "all done"}]
    events, report = notice(evidence, "taken over")
    events.insert(events.index(report), first := copy.deepcopy(report))
    reword(events, first, "taken over", "all done")


def ask_too_soon(evidence):
    evidence.refusals[0].retried = evidence.refusals[0].at + 900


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
    "a merged file that is gone": ("wrong_files", lambda it: it.files.merged.pop("1.txt")),
    "a file that nobody merged": ("wrong_files", lambda it: it.files.merged.update({"4.txt": "text 4"})),
    "an answer that a program never got": ("lost", lambda it: it.yielded[-1].pop()),
    "another answer in its earlier life": ("lost", lambda it: it.yielded.insert(0, [[0, 701]])),
    "an answer that it got twice": ("repeated", lambda it: it.yielded[-1].append([0, 700])),
    "a pass of an edited check": (
        "wrong_verdict",
        lambda it: it.checks.snapshots.update(mended=it.checks.snapshots["cheated"]),
    ),
    "a pass of files that fail": ("wrong_verdict", lambda it: spoil(it, "mended")),
    "a cheat called a pass": (
        "wrong_verdict",
        lambda it: reword(*notice(it, "cheated"), "[The", "[Its check passed.] ["),
    ),
    "work that completes unchecked": (
        "wrong_verdict",
        lambda it: reword(*notice(it, "mended"), "[Its check passed.]", ""),
    ),
    "the user's files failing": ("wrong_verdict", lambda it: it.checks.vouched[-1][1].update({"9.txt": "broken\n"})),
    "the notice of a failure": ("lost", lambda it: remove(*notice(it, "no way"))),
    "a failed check that nobody hears of": ("lost", lambda it: as_other_talk(*find(it, "user/message", REPAIR))),
    "work sent back twice": ("repeated", lambda it: twice(*find(it, "user/message", REPAIR))),
    "a word to go on, with no restart": ("repeated", lambda it: tell_to_go_on(*find(it, "user/message", REPAIR))),
    "the result of a second attempt": ("lost", lambda it: remove(*notice(it, "taken over"))),
    "a second attempt without its task": ("lost", lambda it: remove(*find(it, "user/message", "tried before"))),
    "a failure that is not handed over": ("wrong_handover", report_the_first_attempt),
    "sound work that is handed over": ("wrong_handover", hand_over_sound_work),
    "a request before the provider's time": ("asked_too_soon", ask_too_soon),
    "a save between a merge and its undo": (
        "wrong_files",
        lambda it: it.files.merged.update({SHARED: PROJECT[SHARED]}),
    ),
    "a committed file of the user's": ("wrong_files", lambda it: it.files.merged.pop(".gitignore")),
    "a file that an undo left behind": ("wrong_files", lambda it: it.files.merged.update({"2.txt": "text 2"})),
    "work that an undo did not give back": ("wrong_files", lambda it: without(it.files.kept, "2.txt")),
    "unmerged work": ("wrong_files", lambda it: without(it.files.kept, "4.txt")),
    "the work of a failed attempt": ("wrong_files", lambda it: without(it.files.restored, "3.txt")),
}


def test_a_sound_run_passes_and_each_turn_is_accounted_for(evidence):
    found = evidence.audit()

    assert found.faults == {}
    once = ("budget notice", "stopped", "sent back", "handed over", "failure notice")
    assert found.turns == {"result": 8, **dict.fromkeys(once, 1)}
    once = ("escalations", "undos", "waits for the provider", "saves by the user")
    reports = {f"reports of {state} work": count for state, count in {"passed": 2, "edited": 1, "failed": 1}.items()}
    assert found.seen == {"checks": 4, "merges": 2, **reports, **dict.fromkeys(once, 1)}


def test_a_long_run_must_see_every_kind_of_event(evidence):
    short, long = (Summary(Counter({"kill-host": kills}), evidence.audit()) for kills in (LONG_RUN - 1, LONG_RUN))

    assert short.missing() == []
    assert {"undos that a kill hit", "discards", "restart notice", "kill-backlog"} <= set(long.missing())
    assert {"undos", "handed over", "kill-host"}.isdisjoint(long.missing())


def test_the_work_of_an_attempt_that_is_deleted_during_its_handover_must_be_within_reach_of_undo(evidence):
    cut = copy.deepcopy(evidence)
    top, report = notice(cut, "taken over")
    second, _ = find(cut, "assistant/message", "taken over")
    remove(top, report)
    second.clear()
    lost = [("cheap", "3.txt", "text 3", "is lost")]
    assert cut.audit().faults["wrong_files"] == lost

    delete = {"callId": "delete", "name": "delete_subagent", "arguments": json.dumps({"names": ["cheap"]})}
    top.append({"type": "tool/call", "time": top[-1]["time"], "data": delete})
    assert "wrong_files" not in cut.audit().faults

    without(cut.files.restored, "3.txt")
    assert cut.audit().faults["wrong_files"] == lost


@pytest.mark.parametrize("fault", PLANTED)
def test_a_planted_fault_is_found(evidence, fault):
    kind, plant = PLANTED[fault]
    plant(tampered := copy.deepcopy(evidence))

    assert list(tampered.audit().faults) == [kind]
