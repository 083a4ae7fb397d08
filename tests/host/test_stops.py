"""A stop ends the turn, the jobs and all work below, and nothing but a message undoes it."""

import pytest

from dsh_subagent_templates.testing import Call
from tests.stage import Gate, template
from tests.support import processes

pytestmark = pytest.mark.slow

STEP = Call("glob", pattern="*.nothing")


@pytest.fixture(scope="module")
def host(shared_dsh):
    config = {"templates": [template("plain")], "noticeBatchMs": 0, "maxDepth": 3, "maxActiveSubagents": 2}
    return shared_dsh(config=config)


@pytest.fixture
def stage(shared_stage):
    return shared_stage


@pytest.fixture
def parent(stage, host):
    return stage.session(host)


def job(command):
    return Call("bash", description="Run it", command=command, run_in_background=True)


def sleeps(host, seconds):
    """Whether a job's process runs."""
    return any(processes.fact(it, "cmdline") == ["sleep", seconds] for it in processes.descendants(host.process.pid))


def requests_below(stage, parent):
    """After two more turns of the parent, so that whatever was about to happen has."""
    parent.next_request()
    parent.next_request()
    return [request for request in stage.model.requests if request.session_id != parent.id]


class Tree:
    """a > b > c, d and e. a and b are idle, c and d work, e is queued, and a has a job."""

    def __init__(self, stage, parent, seconds):
        self.gates = Gate(STEP), Gate(STEP)
        self.leaves = [
            stage.delegate(name, "plain", reply) for name, reply in zip("cde", (*self.gates, "from e"), strict=True)
        ]
        b = stage.delegate("b", "plain", *self.leaves, "b waits")
        self.a = parent.start("a", "plain", job(f"sleep {seconds}"), b, "a waits", "a waits on")
        self.b = self.a.child(b)
        for gate in self.gates:
            gate.wait()
        parent.host.wait_until(lambda: "b waits" in str(self.a.received()) and sleeps(parent.host, seconds))
        self.a.wait_until_idle()


@pytest.mark.parametrize("how", ["interrupt", "delete", "archive"])
def test_a_stop_reaches_jobs_and_every_level(parent, stage, host, how):
    seconds = str(700 + len(how))
    tree = Tree(stage, parent, seconds)
    assert "3 at work below it; 1 background job(s)): idle" in parent.call(Call("list_subagents"))
    c = tree.b.child(tree.leaves[0])

    if how == "archive":
        tree.a.archive()
        c.endings()
    else:
        call = Call("interrupt_subagent", name="a") if how == "interrupt" else Call("delete_subagent", names=["a"])
        assert '"c", "d", "e", "b"' in parent.call(call)
        assert not sleeps(host, seconds)
    before = len([request for request in stage.model.requests if request.session_id != parent.id])
    for gate in tree.gates:
        gate.open()

    assert c.endings() == [{"kind": "aborted", "reason": {"kind": "parent"}}]
    assert len(requests_below(stage, parent)) == before and not stage.requests(tree.leaves[2].arguments["prompt"])
    host.wait_until(lambda: not sleeps(host, seconds))


def test_a_stopped_tree_is_told_what_ended_and_goes_on_level_by_level(parent, stage, host):
    tree = Tree(stage, parent, "720")
    parent.call(Call("interrupt_subagent", name="a"))
    assert "last task interrupted" in parent.call(Call("list_subagents"))

    to_b = stage.cue(Call("message_subagent", name="e", message="Now you."), "b waits again", "b is done")
    parent.message("a", Call("message_subagent", name="b", message=to_b), "a waits again")

    told = stage.model.wait_for(lambda request: to_b in request.new_text).text
    assert '"e" (stopped), "d" (stopped), "c" (stopped)' in told
    host.wait_until(lambda: "from e" in str(tree.b.received()))
    assert stage.first_request(tree.leaves[2].arguments["prompt"]).new_text.endswith("Now you.")
    last = stage.requests(tree.a.prompt)[-1].text
    assert last.count('These background jobs were ended: "sleep 720"') == 1


def test_a_result_waits_for_a_stopped_child_until_a_person_speaks_to_it(parent, stage, host):
    late, busy = Gate("from b"), Gate()
    b = stage.delegate("b", "plain", late)
    a = parent.start("a", "plain", b, busy)
    busy.wait(), late.wait()
    host.cancel(a.id)
    host.wait_until(lambda: "last task interrupted" in parent.call(Call("list_subagents")))

    late.open()
    a.child(b).endings()
    requests_below(stage, parent)
    assert len(stage.requests(a.prompt)) == 2

    a.say("Heard you.", "Heard b.")
    assert "from b" in a.received(2)[1]
    assert parent.received(1)[0].startswith('subagent "a" finished.\nHeard you.')


def test_a_persons_stop_ends_the_awaited_child_and_leaves_the_others(parent, stage, host):
    background, foreground = Gate("from the background"), Gate(STEP)
    parent.start("free", "plain", background)
    call = stage.delegate("awaited", "plain", foreground, background=False)
    parent.say(call)
    foreground.wait()

    host.cancel(parent.id)
    assert parent.child(call).endings() == [{"kind": "aborted", "reason": {"kind": "parent"}}]
    background.open()

    assert "from the background" in parent.received(1)[0]
    assert len(stage.requests(call.arguments["prompt"])) == 1
    parent.message("awaited", "continued")
    assert parent.received(2)[1].startswith('subagent "awaited" finished.\ncontinued')


def test_a_report_names_a_running_job_whose_end_brings_another(parent, host):
    flag = host.workspace / "tests-may-end"
    parent.start("one", "plain", job("until [ -e tests-may-end ]; do sleep 0.1; done"), "Tests run.", "Tests pass.")

    assert '[Its background jobs still run: "until [ -e tests-may-end' in parent.received(1)[0]
    flag.touch()
    assert parent.received(2)[1].startswith('subagent "one" finished.\nTests pass.\n[deepseek')


@pytest.mark.sampled
def test_jobs_that_die_with_the_host_are_reported(parent, host):
    child = parent.start("one", "plain", job("sleep 730"), "Tests run.")
    parent.received(1)
    parent.wait_until_idle()
    host.restart()
    parent.open()

    report = parent.received(2)[1]
    assert "stopped by a restart" in report and '"sleep 730"' in report and "Tests run." in report
    assert len(child.endings()) == 1 and parent.statuses() == {"one": "idle"}


def test_stop_all_ends_a_foreground_call_and_the_parent_starts_nothing_until_a_person_speaks(parent, stage, host):
    gate, again = Gate(), stage.delegate("again", "plain")
    first = stage.delegate("first", "plain", gate, background=False)
    cue = parent.say(first, again, "Stopped.")
    gate.wait()

    host.api("subagentTemplates/call", {"request": {"action": "stop-all", "session": parent.id}})

    assert parent.endings(1) == [{"kind": "completed"}]
    _, returned, refused = (request.results for request in stage.requests(cue) if request.tools)
    assert "A person stopped the work" in returned[0] and "Nothing was started" in refused[0]
    assert "has started" in parent.call(again)
