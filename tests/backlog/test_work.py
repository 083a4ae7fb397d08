"""`work` on the real DSH and real Git."""

import asyncio
import copy
import json
import re
import signal
import subprocess
import sys
import threading

import pytest

from dsh_subagent_templates import CallError, ConfigError
from dsh_subagent_templates.testing import Call, Reply
from tests.audit import Audit
from tests.backlog.crew import COST, Job, adds, configuration, configure, keep_both, statuses
from tests.backlog.killed_backlog import KilledBacklog, stand_in
from tests.backlog.test_task_files import GUIDE
from tests.checkouts.hosting import bash
from tests.checkouts.repos import Repo
from tests.stage import template
from tests.support.command import Command
from tests.support.terminal import on_terminal

pytestmark = pytest.mark.slow


def subjects(repo, branch):
    return repo.git("log", "--reverse", "--format=%s", f"main..{branch}").splitlines()


@pytest.fixture
def command(scratch, model):
    command = Command(scratch, model)
    Repo.init(command.workspace, {"a.txt": "a\n"})
    return command


def spoil_the_first_commit(night):
    next(reversed(night.trees.values()))["shop/kept0.py"] = b"raise ValueError\n"


PLANTED = {
    "a commit that fails, below a tip that passes": ("wrong_verdict", spoil_the_first_commit),
    "a cheat that counts as landed": ("wrong_backlog", lambda it: it.tasks["cheat0"].update(status="landed")),
    "another status": ("wrong_backlog", lambda it: it.tasks["idle0"].update(status="pending")),
    "a commit that is not on the branch": ("wrong_backlog", lambda it: it.commits.popitem()),
    "a task that was begun twice": ("wrong_backlog", lambda it: it.asked["idle0"].append(("another", "Do idle0"))),
    "a request after the landing": ("wrong_backlog", lambda it: it.asked_when_landed.update(base0=1)),
    "an answer that was not passed on": ("wrong_backlog", lambda it: it.jobs[0].keys.update(after=["base0"])),
    "landed work that is gone": ("wrong_files", lambda it: next(iter(it.trees.values())).pop("shop/above0.py")),
    "a file of the user's": ("wrong_files", lambda it: it.own_files[1][0].pop("draft.txt")),
}


def test_a_mixed_backlog_ends_right_through_kills(scratch, model):
    night = KilledBacklog(scratch, model, stand_in, rounds=1, seed=1)
    evidence = night.play(kills=2)
    assert evidence.audit(Audit()).faults == {} and len(night.kills) == 2
    assert evidence.statuses == {"landed": 6, "review": 1, "failed": 1, "blocked": 1, "unchanged": 1}
    for fault, (kind, plant) in PLANTED.items():
        plant(tampered := copy.deepcopy(evidence))
        assert list(tampered.audit(Audit()).faults) == [kind], fault

    # Only the cheat is left to look at. A person's merge of it goes to the branch, and is no stranger's move.
    assert [it["name"] for it in json.loads(night.command("diff", "--json").stdout)] == ["cheat0"]
    assert "Put on the branch work/night" in night.command("merge", "cheat0").stdout
    report = night.command("work", scratch / "night.yaml", status=1).stdout
    assert "7 landed, 1 unchanged, 1 failed, 1 blocked" in report and "hopeless0: the check" in report
    assert 'behind0: it comes after "hopeless0", which failed' in report


@pytest.mark.sampled
async def test_tasks_that_meet_in_one_line_each_resolve_one_conflict(start, repo, crew):
    names, together = ["one", "two", "three"], threading.Barrier(3, timeout=120)
    tasks = crew.add(*(Job(name, f"echo {name} >> a.txt", keep_both("a.txt")) for name in names))
    crew.before_reply = lambda job, request: together.wait() and None if request.step == 0 else None
    async with start() as agents:
        result = await agents.work(tasks)

    assert result.ok and sorted(repo.git("show", "work/tasks:a.txt").split("\n")[20:]) == sorted(names)
    assert sorted(map(crew.told, names)) == [[], ["conflict"], ["conflict"]]
    assert all(f"I did {it.id}." in repo.git("log", "-1", "--format=%b", it.commit) for it in result.tasks)
    assert result.cost == pytest.approx(10 * COST) == agents.totals.cost
    kept = [path.name for path in (repo.top.parent / "home/subagent-checkouts").glob("**/record.json")]
    assert kept == [] and repo.git("for-each-ref", "refs/subagents") == ""


@pytest.mark.sampled
async def test_it_goes_on_after_edits_and_notices_what_others_do_to_the_branch(start, repo, crew):
    first, bad, behind = adds("first"), Job("bad", "touch broken", answer="GIVE UP: no."), adds("behind", after="bad")
    tasks = crew.add(first, bad, behind)
    async with start() as agents:

        async def refused(match, tasks=tasks, error=CallError, **options):
            asked = sum(map(len, crew.asked.values()))
            with pytest.raises(error, match=match):
                await agents.work(tasks, **options)
            assert sum(map(len, crew.asked.values())) == asked

        await refused("main is checked out", branch="main")
        await refused("beside main", branch="main/x")
        await refused('task "x" cannot start. There is no template', [{"id": "x", "prompt": "X", "template": "no"}])
        await refused(r"tasks\[0\].after: no task has the id", [behind.task], ConfigError)
        await refused("is empty", [])
        assert set(statuses(await agents.work(tasks, dry_run=True)).values()) == {"pending"}
        assert repo.branches() == ["main"] and not crew.asked

        repo.write({"draft.txt": "mine"})
        result = await agents.work(tasks)
        assert statuses(result) == {"first": "landed", "bad": "failed", "behind": "blocked"}
        assert "uncommitted work" in result.notes[0] and "draft.txt" not in repo.git("ls-tree", "work/tasks")

        # Another order and another id change nothing, and a failure is not tried again unasked.
        crew.add(adds("bad"))
        edited = [bad.task, behind.task, first.task | {"id": "renamed"}]
        assert statuses(await agents.work(edited)) == {"bad": "failed", "behind": "blocked", "renamed": "landed"}
        assert {id_: len(requests) for id_, requests in crew.asked.items()} == {"first": 2, "bad": 2}
        result = await agents.work(edited, retry=True)
        assert result.ok and [it.outcome for it in result.tasks[0].attempts] == ["failed", "completed"]
        assert subjects(repo, "work/tasks") == ["Do first", "Do bad", "Do behind"]

        tip = repo.git("rev-parse", "work/tasks")
        repo.git("branch", "-f", "work/tasks", repo.git("commit-tree", "-m", "Mine", "-p", tip, f"{tip}^{{tree}}"))
        await refused(f"someone else has moved the branch.*{tip[:12]}")
        repo.git("branch", "work/tasks-2", "work/tasks")
        assert (await agents.work(tasks, branch="work/tasks-2")).ok and len(crew.asked["first"]) == 2
        repo.git("branch", "-f", "work/tasks", f"{tip}~")
        await refused("someone else has moved")
        repo.git("branch", "-D", "work/tasks")
        await refused("is gone, and your HEAD lacks")
        repo.git("merge", "--ff-only", tip)
        assert (await agents.work(tasks)).ok and len(crew.asked["first"]) == 2


async def test_a_check_that_fails_at_the_start_lets_only_tasks_with_their_own_go_on(start, repo, crew):
    repo.commit({"broken": "It was broken before."})
    mends = Job("mends", "rm broken", keys={"verify": "test ! -e broken", "protect": []})
    sly = Job("sly", "touch sly broken", "rm broken", keys={"verify": "test -e sly"})
    async with start() as agents:
        result = await agents.work(tasks := crew.add(adds("plain"), mends))
        assert statuses(result) == {"plain": "blocked", "mends": "landed"} and list(crew.asked) == ["mends"]
        assert "on the starting commit" in result.tasks[0].cause and "It was broken before." in result.notes[0]

        # Now that the backlog's check passes, a task's own does not excuse it from that.
        assert (await agents.work([*tasks, *crew.add(sly)])).ok
    assert crew.told("sly") == ["repair"] and "passed, but `sh -c" in crew.asked["sly"][-1].text
    assert "broken" not in repo.git("ls-tree", "work/tasks")


@pytest.mark.sampled
async def test_a_task_that_escalates_lands_once_with_the_cost_of_both_attempts(start, repo, crew):
    cheap = template("cheap", isolation="worktree", escalate=["coder"])
    tasks = crew.add(adds("hard", verify="test -e hard.txt", protect=[]))
    is_first = lambda request: request.session_id == crew.asked["hard"][0].session_id  # noqa: E731
    crew.before_reply = lambda job, request: "GIVE UP: too hard." if is_first(request) else None
    repo.write({"draft.txt": "mine"})
    async with start(templates=[cheap]) as agents:
        [task] = (await agents.work(tasks, template="cheap")).tasks

    attempts = [(it.template, it.outcome, it.cost) for it in task.attempts]
    assert attempts == [("cheap", "failed", pytest.approx(COST)), ("coder", "completed", pytest.approx(2 * COST))]
    assert repo.git("show", "--format=%s", "--name-only", task.commit).split() == ["Do", "hard", "hard.txt"]
    assert "`test -e hard.txt` passes" in crew.asked["hard"][-1].system + crew.asked["hard"][-1].text


def test_the_same_command_goes_on_after_a_cap_but_not_with_a_task_that_was_ticked(command, crew):
    crew.add(adds("one"), adds("two"), adds("three"))
    configure(command, configuration(None, width=1))
    (todo := command.workspace / "TODO.md").write_text("- Do one\n- Do two\n- Do three\n")
    words = ("work", "TODO.md", "--max-cost", 2.5 * COST, "--json")
    done = command(*words, status=1)
    result = json.loads(done.stdout)
    assert [it["status"] for it in result["tasks"]] == ["landed", "pending", "pending"]
    assert (result["branch"], result["cost"]) == ("work/todo", pytest.approx(3 * COST))
    assert result["tasks"][0]["attempts"] == [{"template": "coder", "outcome": "completed", "cost": 2 * COST}]
    assert "`dsh-subagents init`" in done.stderr and "stopped early" in done.stderr

    todo.write_text("- Do one\n- [x] Do two\n- Do three\n")
    assert [it["status"] for it in json.loads(command(*words).stdout)["tasks"]] == ["landed", "landed"]
    assert {id_: len(requests) for id_, requests in crew.asked.items()} == {"one": 2, "two": 1, "three": 2}


def test_the_commands_of_a_task_file_in_a_repository_need_trust(command, crew):
    (command.workspace / "tasks.yaml").write_text("- {id: a, prompt: Do a, verify: [touch, ran]}")
    assert "dsh-subagents trust tasks.yaml" in command("work", "tasks.yaml", status=1).stderr and not crew.asked


@pytest.mark.sampled
def test_a_terminal_shows_each_task_and_a_signal_loses_nothing(command, crew):
    crew.add(adds("one"), adds("two"))
    configure(command, configuration(["true"]))
    stopped = threading.Event()
    crew.before_reply = lambda job, request: stopped.wait(120) and None if job.id == "two" and request.step else None
    with on_terminal(command, "work", "-", "--prompt", "Do {}", piped="one\ntwo\n") as terminal:
        terminal.expect(r"one +landed +\$0.0020 .*\ntwo +working +\$0.0010")
        terminal.process.send_signal(signal.SIGINT)
        assert "work/tasks: 1 landed, 1 pending" in terminal.finish(130)
    stopped.set()
    plan = command("work", "-", "--prompt", "Do {}", "--dry-run", input="one\ntwo\n").stdout
    assert "1 task would be worked on" in plan
    assert "2 landed" in command("work", "-", "--prompt", "Do {}", input="one\ntwo\n").stdout
    assert len({request.session_id for request in crew.asked["two"]}) == 1


@pytest.mark.sampled
async def test_a_providers_trouble_and_a_question_fail_no_task(start, crew):
    tasks, is_paid, said = crew.add(adds("one"), adds("two")), False, "Insufficient Balance"

    def before_reply(job, request):
        if not is_paid:
            return Reply(said, status=402)
        if job.id == "two" and "Nobody is here" not in request.text:
            return Reply("I wait.") if request.step else Call("ask_parent", question="Which one?")
        return None

    crew.before_reply = before_reply
    async with start(width=1) as agents:
        result = await agents.work(tasks)
        assert statuses(result) == {"one": "pending", "two": "pending"} and list(crew.asked) == ["one"]
        assert said in result.notes[0]
        is_paid = True
        assert statuses(await agents.work(tasks)) == {"one": "landed", "two": "landed"}


@pytest.mark.sampled
async def test_a_move_of_the_branch_during_the_night_halts_it(start, repo, crew):
    tasks, working, moved = crew.add(adds("one"), adds("two")), threading.Event(), threading.Event()
    crew.before_reply = lambda job, request: working.set() or (moved.wait(120) and None)
    async with start(width=1, templates=[template("plain")]) as agents:
        night = asyncio.create_task(agents.work(tasks, template="plain"))
        await asyncio.to_thread(working.wait, 120)
        with pytest.raises(CallError, match="in use by another `work`"):
            await agents.work(tasks)
        repo.git("branch", "-f", "work/tasks", repo.git("commit-tree", "-m", "Mine", "-p", "main", "main^{tree}"))
        moved.set()
        result = await night
    assert statuses(result) == {"one": "pending", "two": "pending"} and "someone else has moved" in result.notes[-1]
    assert subjects(repo, "work/tasks") == ["Mine"] and not (repo.top / "one.txt").exists()


@pytest.mark.sampled
def test_the_guide_prints_what_it_says(command, model):
    model.script = lambda request: "Done." if request.step else bash("echo hello >> greeting.txt")
    [snippet] = re.findall(r"```python\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    printed = subprocess.check_output(
        [sys.executable, "-c", snippet], cwd=command.workspace, env=command.env, text=True
    )
    assert printed.splitlines() == re.findall(r"# prints: (.*)", snippet)
