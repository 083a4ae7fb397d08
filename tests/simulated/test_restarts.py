"""Work that goes on after a restart: by `onRestart`, and under a program that has a run id."""

import asyncio
import contextlib
from collections import Counter
from random import Random

import pytest

from dsh_subagent_templates.core.children.child import Caller
from dsh_subagent_templates.core.config.models import Budget, Route
from dsh_subagent_templates.core.errors import HostError
from dsh_subagent_templates.core.wording import GO_ON
from dsh_subagent_templates.service.commands.prune import Pruning
from dsh_subagent_templates.service.resources.checkouts import ChildCheckouts
from dsh_subagent_templates.testing import Call
from tests.simulated.agent import HANG
from tests.simulated.host import ROUTE, SimulatedDsh
from tests.simulated.machine import Machine, delegate
from tests.simulated.sidecar import Died, Refused
from tests.simulated.test_long_life import notices

pytestmark = pytest.mark.usefixtures("simulation")


@pytest.mark.parametrize("end", [SimulatedDsh.kill, SimulatedDsh.stop])
def test_a_cut_turn_goes_on_and_its_parent_hears_only_the_end(machine, end):
    host = machine(top=[delegate("a", "lasting")], a=[Call("glob"), HANG, "Done."])
    host.restart(end, down_for=3600)

    (notice,) = notices(host, 1)
    assert (
        notice.startswith('subagent "a" finished.\nDone.') and "30 tokens" in notice and "; 1 s]" in notice
    )  # the second before the crash, and not the hour after it
    assert host.heard("a") == ["a", GO_ON]


def test_it_goes_on_three_times_at_most_for_one_task(machine):
    host = machine(top=[delegate("a", "lasting")], a=[*[Call("glob"), HANG] * 5, "Done."])
    for _ in range(4):
        host.restart()

    assert "stopped by a restart.\nIt had gone on by itself 3 times." in notices(host, 1)[0]
    host.sleep(5)
    assert host.asked["a"] == 8
    host.panel(action="message", child=host.session("a"), text="Again.")
    host.restart()
    assert "Done." in notices(host, 2)[1]


def test_a_restart_during_a_check_counts(machine):
    host = machine(top=[delegate("a", "checked")])
    for _ in range(4):
        host.restart()

    assert "It had gone on by itself 3 times." in notices(host, 1)[0]


def test_a_restart_that_the_task_cannot_have_caused_does_not_count(machine):
    host = machine(top=[delegate("a", "lasting")], a=[*[HANG] * 6, "Done."])
    for _ in range(6):
        host.restart()

    assert notices(host, 1)[0].startswith('subagent "a" finished.\nDone.')


@pytest.mark.parametrize("first", [HANG, Call("bash", command="sleep 500")], ids=["in a turn", "waiting for a job"])
def test_a_childs_time_runs_until_its_process_dies_and_not_while_it_is_down(machine, first):
    def view_and_timeline():
        views = host.sidecar.app.service.views
        child = views.child(host.session("a"))
        return host.do(lambda _: (views.overview(child), views.timeline(child)))

    host = machine(top=[delegate("a", "plain")], a=[first])
    host.sleep(72)
    host.skew = 0.25
    top, host.top = host.top, None
    host.restart(down_for=3600)
    before_opening = view_and_timeline()
    host.top = top
    host.open(top)
    host.sleep(5)

    for view, spans in (before_opening, view_and_timeline()):
        assert view.seconds == pytest.approx(72.9) and not view.ticking
        assert sum(span.end - span.start for span in spans) == pytest.approx(72.9 + host.skew)
    assert view.last.outcome == "restart" and view.last.seconds == 72.9


def test_going_on_renews_no_budget(machine):
    looks = [Call("glob", pattern=number) for number in range(999)]
    host = machine(top=[delegate("a", "steps"), delegate("b", "timed")], a=[HANG] * 9, b=looks)
    for _ in range(3):
        host.restart(down_for=100)

    assert "step budget of 3" in notices(host, 2)[0] and host.asked["a"] == 3
    assert "time budget of 10 s" in notices(host, 2)[1] and 90 <= host.asked["b"] <= 125


def test_a_stop_that_the_crash_caught_halfway_still_holds(machine):
    host = machine(top=[delegate("a", "lasting")], a=[delegate("b", "lasting"), HANG], b=[HANG])
    host.sleep(1)
    host.trap = ("stop-recorded", host.kill)
    host.spawn(host.click(action="interrupt", child=host.session("a")))
    host.wait_until(lambda: host.epoch is None)
    host.start().open(host.top)
    host.sleep(30)

    assert (host.asked["a"], host.asked["b"], notices(host, 0)) == (2, 1, [])


@pytest.mark.parametrize("stop_is_first", [True, False], ids=["stop first", "notice first"])
def test_a_stop_just_after_a_restart_holds_and_the_task_ends_once(machine, monkeypatch, stop_is_first):
    host, listing, listed = machine(top=[delegate("a", "plain")], a=[HANG, "Done."]), asyncio.Event(), asyncio.Event()

    async def slow_listing(*_):
        listing.set()
        await listed.wait()
        return {}

    host.sleep(1)
    host.kill()
    monkeypatch.setattr(ChildCheckouts, "for_report", slow_listing)
    host.start().open(host.top)
    host.wait_until(listing.is_set)
    if not stop_is_first:
        listed.set()
        host.sleep(1)
    host.spawn(host.click(action="interrupt", child=host.session("a")))
    host.sleep(1)
    listed.set()
    host.sleep(30)

    assert host.asked["a"] == 1
    assert host.view("a").last.outcome == ("interrupted" if stop_is_first else "restart")
    host.run(host.click(action="message", child=host.session("a"), text="Go on."))
    host.sleep(5)
    restart = [] if stop_is_first else ['subagent "a" was stopped by a restart.']
    assert [text.splitlines()[0] for text in host.heard("top")[1:]] == [*restart, 'subagent "a" finished.']


@pytest.mark.parametrize(
    ("kind", "news"), [("short", "stopped by a restart"), ("steps", "finished.\nDone.")], ids=["report", "continue"]
)
def test_a_turn_that_a_person_began_during_a_stop_is_not_taken_for_the_stopped_one(machine, monkeypatch, kind, news):
    async def stop_and_type(host, params):
        killed = await SimulatedDsh._stop(host, params)
        await host.type(params["id"], "Go on.")
        return killed

    def reply(agent):
        heard = host.heard("a")
        return Call("glob") if heard == ["a"] else "Done." if GO_ON in heard else HANG

    monkeypatch.setattr(Machine, "_stop", stop_and_type)
    host = machine(top=[delegate("a", kind)], a=reply)
    assert "stopped by its budget" in notices(host, 1)[0]
    host.restart()
    host.sleep(30)

    assert "Go on." in host.heard("a")
    assert [news in notice for notice in notices(host, 1)] == [False, True]


def test_a_child_whose_job_died_with_the_host_goes_on_too(machine):
    host = machine(top=[delegate("a", "lasting")], a=[Call("bash", command="sleep 500"), "Waiting.", "Done."])
    host.restart()

    assert notices(host, 2)[1].startswith('subagent "a" finished.\nDone.') and host.heard("a")[-1] == GO_ON


def test_only_a_template_that_says_nothing_takes_the_default_of_its_order(machine):
    host = machine(a=[HANG, "Done."], b=[HANG], c=[HANG])
    host.enter()
    children = [host.order("a", continues=True), host.order("b", "reports", continues=True), host.order("c")]
    host.restart()
    host.enter()

    assert [host.result(child).outcome for child in children] == ["completed", "restart", "restart"]


def test_leaving_pauses_a_whole_tree_and_uses_up_no_restart(machine):
    replies = {"a": [delegate("b", "plain"), "Waiting.", "All done."], "b": [*[HANG] * 5, "Done."], "c": [HANG]}
    host = machine({"maxActiveSubagents": 1}, **replies)
    host.enter()
    a, c, queued = host.order("a"), host.order("c"), host.order("queued")
    host.sleep(1)
    host.do(lambda service: service.children.interrupt(queued))
    host.do(lambda service: service.children.interrupt(c))
    for _ in range(5):
        host.restart(Machine.leave)
        host.enter()

    assert host.result(a).text == "All done." and host.asked == {"a": 3, "b": 6, "c": 1}
    assert [host.result(child).outcome for child in (c, queued)] == ["interrupted"] * 2


def test_a_check_that_was_put_off_is_still_owed_after_a_pause(machine):
    host = machine(a=[delegate("b", "plain"), "Waiting.", "Done alone."], b=[HANG] * 2)
    host.enter()
    a = host.order("a", "checked")
    host.restart(Machine.leave)
    host.enter()
    host.sleep(2)
    host.do(lambda service: service.children.interrupt(service.views.child(host.session("b"))))

    assert (host.result(a).text, host.result(a).verified) == ("Done alone.", True)


def test_a_cap_counts_earlier_processes_and_a_wider_one_lets_work_go_on(machine):
    host = machine(a=[*[Call("glob")] * 5, "Done."], b=[Call("glob")] * 9)
    host.enter(cap=Budget(steps=2))
    a = host.order("a")
    assert host.result(a).outcome == "budget"

    host.restart(Machine.leave)
    host.enter(cap=Budget(steps=2))
    assert host.result(host.order("a")).outcome == "budget" and host.asked["a"] == 2
    with pytest.raises(Refused, match="used up"):
        host.order("b")

    host.restart(Machine.leave)
    host.enter(cap=Budget(steps=50))
    assert host.result(a).text == "Done." and host.result(a).usage.total == 6 * 15
    assert [message.body.outcome for message in host.do(lambda s: s.views.unread_from(a))] == ["completed"]

    b = host.order("b", "steps")
    assert host.result(b).outcome == "budget"
    host.restart(Machine.leave)
    host.enter()
    assert host.result(b).outcome == "budget" and host.asked["b"] == 3  # its own budget is not the run's


def test_a_name_is_given_again_only_for_the_same_order(machine):
    host = machine()
    host.enter()
    first = host.order("a")

    assert host.order("a").id == first.id
    for change, what in (({"kind": "steps"}, "template"), ({"prompt": "x"}, "prompt"), ({"cwd": "."}, "prompt")):
        with pytest.raises(Refused, match=f"another {what}.*Choose another name"):
            host.order("a", **change)
    host.do(lambda service: service.children.delete(first.parent, ["a"], key="k"))
    assert host.order("a", prompt="x").id != first.id


def test_the_children_of_a_killed_program_are_settled_unless_it_had_an_id(machine):
    host = machine({"maxActiveSubagents": 1}, a=[HANG], c=[HANG])
    host.enter("python-1")
    lost = [host.order("a", "lasting"), host.order("b")]
    host.enter("named-job")
    kept = [host.order("c"), host.order("d")]
    host.restart()
    host.sleep(5)

    views = host.sidecar.app.service.views
    assert [views.child(it.id).state for it in (*lost, *kept)] == ["stopped", "stopped", "working", "queued"]
    assert [views.last_answer(child).outcome for child in lost] == ["restart"] * 2 and host.asked == {"a": 1, "c": 1}


@pytest.mark.parametrize("finish", [True, False])
def test_a_run_that_gets_a_new_task_is_told_that_its_children_stay_stopped(machine, finish):
    def resume(text, finish):
        host.restart(Machine.leave)
        load = lambda: asyncio.shield(host.spawn(host.reopen(top)))  # noqa: E731
        host.do(lambda service: service.runs.resume(top, Route(**ROUTE), load, finish=finish))
        host.prompt(top, text)
        host.sleep(5)

    host = machine(task=[delegate("a", "plain")], a=[HANG, "Done."])
    top = host.create_session()
    host.caller = Caller.model_validate(host._caller({"id": top}))
    host.do(lambda service: service.runs.begin(top, "task", "/", Route(**ROUTE)))
    host.prompt(top, "task")
    resume("Next.", finish)

    *_, spoken, news = host.heard("task")
    assert spoken == "Next." and ("finished.\nDone." if finish else '"a" (stopped)') in news
    resume("Finish.", True)
    assert host.asked["a"] == 1 + finish


def test_an_id_belongs_to_the_folder_of_its_children(machine):
    host = machine()
    host.enter(root="/tried")
    host.restart(Machine.leave)
    host.enter(root="/")
    host.order("a")
    host.restart()

    with pytest.raises(Refused, match=r"`job` belongs to the folder /\. Start there"):
        host.enter(root="/other")


def test_what_a_later_process_would_pay_for_again_is_not_pruned(machine):
    host = machine()
    for id_, outcome, reads in (("done", "completed", True), ("unread", "completed", False), ("cut", "failed", True)):
        host.enter(f"named-{id_}")
        host.result(child := host.order("a"))
        if reads:
            host.do(lambda service, child=child: service.mail.acknowledge(service.views.unread_from(child)))
        host.restart(lambda it, outcome=outcome: it.leave(outcome))

    pruned = host.do(
        lambda service: Pruning(
            service._store, service._ledger, service.views._processes, host.wall() + 1, dry_run=True
        ).run()
    )
    ((reason, kept),) = pruned.kept.items()
    assert (pruned.runs, sorted(kept)) == (["named-done"], ["named-cut", "named-unread"]) and "that run id" in reason


def test_an_idle_child_is_unloaded_unless_it_has_a_job_or_work_below_it(machine):
    job = Call("bash", command="sleep 500")
    host = machine(top=[delegate("a", "plain"), delegate("b", "plain")], b=[delegate("c", "plain")], c=[job])
    host.sleep(5)

    assert {agent.log.prompt for agent in host.agents.values()} == {"top", "b", "c"}


@pytest.mark.sampled
def test_a_program_gets_every_answer_whatever_ends_its_processes(tmp_path):
    seen, seeds = Counter(), range(60)
    for seed in seeds:
        random = Random(seed)
        names = [f"n{number}" for number in range(5)]
        replies = dict.fromkeys(names, lambda agent: "Done." if agent.log.of_type("tool/result") else Call("glob"))
        jitter = lambda random=random: random.choice([0, 0, 0.001, 0.04])  # noqa: E731
        with contextlib.closing(Machine(tmp_path, replies, {"maxActiveSubagents": 2}, jitter)) as host:
            for _ in range(3):
                _live_and_die(host.start(), random, names)
            host.start().enter()
            children = [host.order(name, continues=True) for name in names]

            assert [host.result(child).text for child in children] == ["Done."] * 5, seed
            assert len(host.logs) == 5 and not host.failures, seed
            for child in children:
                *cut, last = [event["data"]["reason"]["kind"] for event in host.log(child.id, "turn/end")]
                assert last == "completed" and "completed" not in cut, seed
                assert host.asked[child.name] <= 2 + len(cut) and host.heard(child.name).count(child.name) == 1, seed
                assert len(host.do(lambda service, child=child: service.views.unread_from(child))) == 1, seed
                seen.update(cut)
    assert min(seen["aborted"], seen["interrupted"]) > len(seeds) / 2, seen


def _live_and_die(host, random, names):
    def kill():
        host.kill(random.choice([0, 1, 100]))

    host.trap = (random.choice(["child-recorded", "session-created", "stop-recorded", "turn-halted", "never"]), kill)
    with contextlib.suppress(Refused, Died):
        host.enter(cap=random.choice([None, Budget(steps=random.randint(1, 8))]))
        for name in names[: random.randint(1, 5)]:
            if host.sidecar:
                host.order(name, continues=True)
    host.sleep(random.choice([0.001, 0.05, 0.15, 0.3]))
    with contextlib.suppress(Died):
        if host.sidecar:
            random.choice([kill, host.stop, host.leave])()
    host.trap = None


def test_a_turn_that_was_reported_as_stopped_is_not_reported_again_when_a_kill_lost_its_end(machine):
    host = machine(top=[delegate("a", "short")], a=lambda agent: Call("glob"))
    read, stop, dying = host._read, host._stop, []
    host._stop = lambda params: dying.append(params["id"]) or stop(params)
    host._read = lambda params: HostError("DSH has stopped.") if params["id"] in dying else read(params)
    while not dying:
        host.sleep(0.01)
    host.sleep(0.01)
    host.kill()
    assert host.log(host.session("a"), "turn/end") == []
    host._read, host._stop, host.replies["a"] = read, stop, ["Done."]

    host.start().run(host.reopen(host.top))
    host.run(host.click(action="message", child=host.session("a"), text="Go on."))
    host.sleep(5)

    assert [text.splitlines()[0] for text in host.heard("top")[1:]] == [
        'subagent "a" was stopped by its budget.',
        'subagent "a" finished.',
    ]
