"""Two features together, in an order of events that the real DSH would give only now and then."""

import asyncio
import contextlib

import pytest

from dsh_subagent_templates.service.resources.surroundings import Surroundings
from dsh_subagent_templates.store import Store
from dsh_subagent_templates.testing import Call, Reply
from tests.simulated.agent import HANG
from tests.simulated.host import SimulatedDsh
from tests.stage import template, text_of

pytestmark = pytest.mark.usefixtures("simulation")

TEMPLATES = [
    template("plain"),
    template("json", outputSchema={"type": "array"}),
    template("checked", verify=["sleep", "1"]),
]
WAIT = Call("wait_subagents")


def delegate(name, kind="plain", background=True):
    return Call("subagent", name=name, template=kind, prompt=name, run_in_background=background)


def job(seconds):
    return Call("bash", command=f"sleep {seconds}")


@pytest.fixture
def play(tmp_path):
    """Each session has its replies under its first prompt. A reply takes a tenth of a second."""

    def start(config=None, **replies):
        async def model(agent):
            await asyncio.sleep(0.1)
            left = replies[agent.log.prompt]
            return left.pop(0) if left else "ok"

        config = {"templates": TEMPLATES, "maxDepth": 2, "stallSeconds": 10, **(config or {})}
        host = stack.enter_context(contextlib.closing(SimulatedDsh(tmp_path, model, config).start()))
        host.top = host.create_session()
        host.prompt(host.top, "top")
        return host

    with contextlib.ExitStack() as stack:
        yield start


def results(host, count):
    """Of the top session's tool calls."""
    host.wait_until(lambda: len(host.log(host.top, "tool/result")) >= count)
    return [text_of(event["data"]["message"]) for event in host.log(host.top, "tool/result")]


def session(host, prompt):
    return next(id_ for id_, log in host.logs.items() if log.prompt == prompt)


def answer_of(host, prompt):
    views = host.sidecar.app.service.views
    return views.last_answer(views.child(session(host, prompt)))


def test_a_stop_before_a_persons_message_is_read_is_no_news_of_the_task_before(play, monkeypatch):
    host = play(top=[delegate("a", background=False)], a=["The answer."])
    results(host, 1)
    child, store = session(host, "a"), host.sidecar.app.service.views._store
    monkeypatch.setattr(Surroundings, "acquire", lambda *_: asyncio.sleep(5))
    host.prompt(child, "More")
    host.sleep(1)

    host.panel(action="interrupt", child=child)

    host.wait_until(lambda: answer_of(host, "a").outcome == "interrupted")
    outcomes = store.tasks._sql.all("SELECT outcome FROM tasks WHERE session = ? ORDER BY number", child)
    assert [row[0] for row in outcomes] == ["completed", "interrupted"] and answer_of(host, "a").text == ""


def test_a_wait_for_a_child_that_has_stalled_already_ends_too(play):
    host = play(top=[delegate("a", background=False), WAIT], a=[HANG])

    assert results(host, 2)[1] == 'Stalled: "a".'


def test_a_foreground_call_behind_a_stalled_child_returns(play):
    host = play({"maxActiveSubagents": 1}, top=[delegate("a"), delegate("b", background=False)], a=[HANG], b=[])

    assert "ahead of it in the queue have stalled" in results(host, 2)[1]


def test_a_question_ends_one_wait_only(play):
    host = play(
        top=[delegate("a"), WAIT, WAIT],
        a=[Call("glob"), Call("ask_parent", question="Which?"), *[Call("glob")] * 9, "Done."],
    )

    assert ["Which?" in results(host, 3)[1], "Done." in results(host, 3)[2]] == [True, True]


def test_an_answer_that_was_handed_in_outlasts_a_late_notice(play):
    host = play(
        top=[delegate("a", "json", background=False)], a=[job(0.05), Call("submit_answer", answer=[1]), "Noted."]
    )

    assert results(host, 1)[0].startswith('subagent "a" finished.\n[1]')
    assert len(host.log(session(host, "a"), "step/start")) == 3


@pytest.mark.parametrize(
    ("first", "woken_by"), [(job(3), "tool-jobs"), (job(500), "agent-message"), (delegate("b"), "subagent-settled")]
)
def test_a_child_with_a_schema_may_end_its_turn_to_wait(play, first, woken_by):
    host = play(top=[delegate("a", "json", background=False)], a=[first, "Waiting.", "[2]"], b=[*[Call("glob")] * 9])

    assert results(host, 1)[0].startswith('subagent "a" finished.\n[2]')
    assert host.log(session(host, "a"), "user/message")[-1]["data"]["source"]["kind"] == woken_by


def test_it_is_asked_for_its_answer_when_what_it_waited_for_is_stopped(play):
    host = play(top=[delegate("a", "json", background=False)], a=[delegate("b"), "Waiting.", "[3]"], b=[HANG])
    host.sleep(2)
    host.panel(action="interrupt", child=session(host, "b"))

    assert results(host, 1)[0].startswith('subagent "a" finished.\n[3]')


@pytest.mark.parametrize("action", ["interrupt", "delete"])
@pytest.mark.parametrize("passes", [True, False])
def test_a_check_that_was_put_off_runs_when_the_helper_is_stopped(play, action, passes):
    host = play(top=[delegate("a", "checked", background=False)], a=[delegate("b"), "Done."], b=[HANG])
    host.passes = lambda _: passes
    host.sleep(5)
    assert not host.checks and not host.log(host.top, "tool/result")
    host.panel(action=action, child=session(host, "b"))

    results(host, 1)
    last = answer_of(host, "a")
    assert (last.outcome, last.code, last.verified) == (
        ("completed", None, True) if passes else ("failed", "check", False)
    )
    assert len(host.checks) == (1 if passes else 3)


def test_stop_all_does_not_wake_a_child_that_waits_for_those_it_stops(play):
    host = play(top=[delegate("a", "checked")], a=[delegate("b"), "Waiting.", "Done alone."], b=[HANG])
    host.sleep(3)
    host.panel(action="stop-all", session=session(host, "a"))
    host.sleep(5)

    assert len(host.log(session(host, "a"), "step/start")) == 2
    assert answer_of(host, "a").outcome == "interrupted" and not host.checks


def test_a_result_that_waits_for_its_batch_waits_for_the_person_after_stop_all(play):
    host = play(top=[Reply(delegate("a"), delegate("b")), "Waiting."], a=[*[Call("glob")] * 9, "Done."], b=[HANG])
    host.sleep(1.5)
    host.panel(action="stop-all", session=host.top)
    host.sleep(60)
    assert len(host.log(host.top, "step/start")) == 2

    host.prompt(host.top, "What came of it?")
    host.sleep(5)
    heard = [text_of(event["data"]).splitlines()[0] for event in host.log(host.top, "user/message")]
    assert heard == ["top", "What came of it?", 'subagent "a" finished.']


@pytest.mark.parametrize("interrupted_first", [False, True])
def test_a_foreground_call_returns_after_stop_all_and_nothing_new_starts(play, interrupted_first):
    host = play(top=[delegate("a", background=False), delegate("b"), "Stopped.", delegate("b")], a=[HANG], b=[])
    host.sleep(2)
    if interrupted_first:
        host.panel(action="interrupt", child=session(host, "a"))
    host.panel(action="stop-all", session=host.top)

    returned, refused = results(host, 2)
    assert "A person stopped the work" in returned and "Nothing was started" in refused
    host.prompt(host.top, "Go on.")
    assert "has started" in results(host, 3)[2]


def test_work_that_a_person_gives_after_stop_all_is_reported(play):
    host = play(top=[delegate("a")], a=[HANG, "Done."])
    host.sleep(2)
    host.panel(action="stop-all", session=host.top)
    host.prompt(session(host, "a"), "Go on.")

    host.wait_until(lambda: any("Done." in text_of(event["data"]) for event in host.log(host.top, "user/message")))


def test_the_time_of_a_task_does_not_follow_the_wall_clock(play):
    host = play(top=[delegate("a", background=False)], a=[*[Call("glob")] * 9, "Done."])
    host.sleep(0.5)
    host.skew = 3600

    results(host, 1)
    assert answer_of(host, "a").seconds == 1


def test_the_requests_before_a_first_delegation_count_from_the_start_of_that_turn(play):
    host = play(top=[Call("glob"), delegate("a", background=False)], a=[])
    host.sleep(5)

    assert host.sidecar.app.service.views.used(host.top).own.tokens.total == 3 * 15


def test_the_watch_for_other_processes_outlives_an_unforeseen_error(play, monkeypatch):
    looks = []
    monkeypatch.setattr(Store, "foreign_commits", lambda _: looks.append(1) or 1 / 0)
    play(top=[]).sleep(2500)

    assert len(looks) == 2


def test_ending_a_server_that_a_grandchild_left_relabels_no_finished_work(play):
    stop_and_list = Reply(Call("interrupt_subagent", name="a"), Call("list_subagents"))
    host = play(
        top=[delegate("a"), WAIT, stop_and_list], a=[delegate("b"), "Waiting.", "Done."], b=[job(500), "It serves."]
    )

    assert "last task completed" in results(host, 4)[3]
    assert not host.agents[session(host, "b")].jobs


def test_an_answer_can_be_read_after_a_later_task_was_interrupted(play):
    again = Call("message_subagent", name="a", message="More.")
    stop = Call("interrupt_subagent", name="a")
    host = play(
        top=[delegate("a", background=False), again, stop, Call("read_subagent", name="a")], a=["The answer.", HANG]
    )

    assert results(host, 4)[3].endswith("ended as interrupted with no text. Its answer before that:\nThe answer.")
