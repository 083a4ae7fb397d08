"""What the calls give, on one server with the real DSH behind it."""

import re
import sqlite3
from contextlib import closing

import pytest

from dsh_subagent_templates.testing import Call
from tests.backends.agents import dsh_shell
from tests.checkouts.repos import Repo
from tests.mcp.client import configure, connected
from tests.stage import Gate, template
from tests.support import wait_until
from tests.support.command import Command

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shared(tmp_path_factory, shared_model):
    command = Command(tmp_path_factory.mktemp("mcp"), shared_model)
    Repo.init(command.workspace, {"a.txt": "a\n"})
    configure(command, templates=[template("worker"), template("coder", isolation="worktree")])
    with connected(command) as client:
        yield client, command


@pytest.fixture
def client(shared, shared_stage):
    yield shared[0]
    shared_stage.close()
    shared[0].call("delete_subagent", names=["*"])
    assert shared[0].call("wait_subagents") == "None of your subagents is working."


def is_idle(shared, name):
    """Asks the database, as any call would take the result along."""

    with closing(sqlite3.connect(shared[1].home / "subagent-templates/state.sqlite3")) as db:
        return db.execute("SELECT 1 FROM children WHERE name = ? AND state = 'idle'", [name]).fetchone()


@pytest.mark.sampled
def test_foreground_calls_made_together_each_get_their_own_result(client, shared_stage):
    gates = {name: Gate(f"answer of {name}") for name in ("one", "two", "三")}
    calls = {
        name: client.begin(
            "subagent", name=name, template="worker", prompt=shared_stage.cue(gate), run_in_background=False
        )
        for name, gate in gates.items()
    }
    for gate in [gate.wait() for gate in gates.values()]:
        gate.open()

    for name, call in calls.items():
        assert re.findall(r'subagent "(.*)" finished.\n(.*)', client.text(call)) == [(name, f"answer of {name}")]
    assert "answer of" not in client.results()


def test_a_result_rides_along_once_and_not_on_an_error(shared, client, shared_stage):
    gate = Gate("the finding")
    assert "wait_subagents" in client.start("rider", shared_stage.cue(gate))
    gate.wait().open()
    wait_until(lambda: is_idle(shared, "rider"))

    assert "the finding" not in client.call("list_subagents", error=True, colour="red")
    listed = client.call("list_subagent_templates")
    assert listed.startswith("- worker") and 'subagent "rider" finished.\nthe finding' in listed
    assert "the finding" not in client.call("list_subagents") + client.results()


def test_a_wait_reports_progress_and_a_cancelled_one_loses_nothing(shared, client, shared_stage):
    gate = Gate("the finding")
    client.start("slow", shared_stage.cue(gate))
    waiting = client.begin("wait_subagents")
    first, second = client.progress(waiting, 2)[:2]
    assert first["progress"] < second["progress"] and second["message"].startswith('Working: "slow"; ')

    client.cancel(waiting)
    assert "working" in client.call("list_subagents")
    gate.wait().open()
    assert client.results().count("the finding") == 1
    assert not [message for message in client.messages if message.get("id") == waiting]


def test_a_cancel_that_crosses_its_answer_has_the_result_offered_again(client, shared_stage):
    gate = Gate("the finding")
    client.start("crossed", shared_stage.cue(gate))
    waiting = client.begin("wait_subagents")
    gate.wait().open()
    assert "the finding" in client.text(waiting)
    assert "the finding" not in client.call("wait_subagents")

    client.cancel(waiting)
    assert client.results().count("the finding") == 1


def test_a_repeated_call_gives_the_same_child(client, shared_stage):
    gate = Gate("the finding")
    order = {"name": "once", "template": "worker", "prompt": shared_stage.cue(gate)}
    client.cancel(client.begin("subagent", **order, run_in_background=False))
    together = [client.begin("subagent", **order, run_in_background=True) for _ in range(2)]
    assert "no other was started" in max(map(client.text, together), key=len)
    again = client.begin("subagent", **order, run_in_background=False)
    gate.wait().open()

    assert client.text(again).count("the finding") == 1 and "the finding" not in client.results()
    assert client.call("subagent", **order, run_in_background=False).count("the finding") == 1
    assert len(shared_stage.requests(order["prompt"])) == 1
    assert "name" in client.start("once", "Another task.", error=True)
    assert "name" in client.start("once", order["prompt"], "coder", error=True)

    client.call("delete_subagent", names="once")
    shared_stage.cue("afresh", text=order["prompt"])
    assert "afresh" in client.call("subagent", **order, run_in_background=False)


def test_a_call_that_was_given_up_in_silence_leaves_the_result_to_its_retry(client, shared_stage):
    gate = Gate("the finding")
    client.start("slow", shared_stage.cue(gate))
    forgotten, retry = client.begin("wait_subagents"), client.begin("wait_subagents", names=["slow"])
    client.progress(retry)
    gate.wait().open()

    assert "the finding" in client.text(retry) and "the finding" not in client.text(forgotten)
    assert 'read_subagent has the last answer): "slow"' in client.call("wait_subagents")


def test_a_wait_that_names_a_child_gets_its_result_whichever_chat_had_it_first(shared, client, shared_stage):
    gates = {name: Gate(f"finding of {name}") for name in ("early", "late")}
    for name, gate in gates.items():
        client.start(name, shared_stage.cue(gate))
    gates["early"].wait().open()
    wait_until(lambda: is_idle(shared, "early"))
    assert "finding of early" in client.call("list_subagent_templates")
    said = client.call("wait_subagents", names=["early"])
    assert said.count("finding of early") == 1 and "nothing new" not in said

    owners, others = client.begin("wait_subagents", names=["late"]), client.begin("wait_subagents")
    assert "working" in client.call("list_subagents")
    gates["late"].wait().open()
    assert client.text(owners).count("finding of late") == 1 and "finding of early" not in client.text(others)
    assert "finding of" not in client.results()


def test_a_question_ends_a_foreground_call_and_the_reply_continues_the_child(client, shared_stage):
    gate = Gate("waiting")
    asked = client.start("asker", shared_stage.cue(Call("ask_parent", question="Which?"), gate), background=False)
    assert asked.startswith('subagent "asker" sent a message:\nWhich?') and "still works" in asked
    gate.wait().open()
    assert "Which?" not in client.results()

    said = client.call("message_subagent", name="asker", message=shared_stage.cue("That one it is."))
    assert (said + client.results()).count("That one it is.") == 1


def test_long_results_fit_what_clients_pass_on_and_can_be_read_whole(client, shared_stage):
    texts = {f"long-{number}": f"start {number}. " + "字" * 15_000 + f" end {number}." for number in range(3)}
    gates = {name: Gate(text) for name, text in texts.items()}
    for name, gate in gates.items():
        client.start(name, shared_stage.cue(gate))
    shared_stage.close()

    said = client.call("wait_subagents")
    assert 20_000 < len(said.encode()) <= 24_000 and all(f"start {number}." in said for number in range(3))
    pages, offset = [], [0]
    while offset:
        page = client.call("read_subagent", name="long-1", offset=int(offset[0]))
        pages.append(page.split("\n")[1])
        offset = re.findall(r"go on with offset (\d+)", page)
    assert "".join(pages) == texts["long-1"]


def test_an_isolated_childs_work_is_shown_and_merged(shared, client, shared_stage):
    workspace, outside = shared[1].workspace, shared[1].home / "escaped"
    prompt = shared_stage.cue(dsh_shell(f"echo b >> a.txt; echo x > {workspace}/direct; echo x > {outside}"), "Done.")

    assert "a.txt" in client.start("writer", prompt, "coder", background=False)
    assert (workspace / "a.txt").read_text() == "a\n" and not (workspace / "direct").exists() and not outside.exists()
    assert "+b" in client.call("read_subagent", name="writer", part="diff")
    assert "a.txt" in client.call("merge_subagent", name="writer")
    assert (workspace / "a.txt").read_text() == "a\nb\n"


def test_an_interrupt_ends_the_wait_and_wrong_calls_say_what_would_be_right(client, shared_stage):
    gate = Gate()
    client.start("stuck", shared_stage.cue(gate))
    gate.wait()
    assert 'Still working: "stuck"' in client.call("wait_subagents", timeout_seconds=0)
    waiting = client.begin("wait_subagents")
    client.call("interrupt_subagent", name="stuck")
    assert re.search("Stopped, until message_subagent", client.text(waiting))

    assert "worker" in client.start("typo", "Task.", "wroker", error=True)
    assert "This tool takes: template, prompt, name" in client.call("subagent", error=True, name="x")
    assert "There are: " in client.call("ask_parent", error=True, question="Who?")
    assert "1 MiB" in client.start("huge", "x" * (2**20 + 1), error=True)
    client.process.stdin.write("not JSON\n")
    assert client.call("list_subagents").count("\n") == 0
