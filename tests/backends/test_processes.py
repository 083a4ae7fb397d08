"""The life and death of each real agent's process."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from dsh_subagent_templates.backends import Activity, BackendError, Result
from dsh_subagent_templates.backends.drivers import dsh_sdk
from tests.backends.agents import AGENTS, calling
from tests.support import processes, wait_until

pytestmark = pytest.mark.slow
# Leaves its group, its session and its parent, and ignores a polite request.
DAEMON = """(setsid sh -c 'trap "" TERM; echo $$ > daemon.pid; exec sleep 600' </dev/null >/dev/null 2>&1 &)"""


def daemon_in(workspace):
    path = workspace / "daemon.pid"
    return psutil.Process(int(wait_until(lambda: path.exists() and path.read_text().strip())))


def agent_process():
    """The keeper's own child: the program that the backend runs."""
    for process in processes.descendants(os.getpid()):
        with suppress(psutil.Error):
            if any(word.endswith("keep.py") for word in process.cmdline()):
                return min(process.children()[0].children(), key=lambda child: child.create_time())
    raise AssertionError("no agent is running")


@pytest.mark.parametrize("kind", AGENTS)
@pytest.mark.sampled(always=["codex"])
async def test_an_agent_that_dies_mid_turn_is_reported_and_then_resumed(kind, converse, model, monkeypatch):
    monkeypatch.setenv("OUR_PRIVATE_VALUE", "kept-from-it")
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "kept-from-it")
    monkeypatch.setenv("SHARED_VALUE", "given-to-it")
    progress, over = [], threading.Event()
    conversation = await converse(
        kind, {"passEnv": ["SHARED_VALUE"]}, sandbox="danger-full-access", report=progress.append
    )
    model.script = lambda request: "Seen." if request.results else AGENTS[kind].shell("printenv")
    assert await conversation.turn("Show the heron.") == Result("Seen.")
    assert "SHARED_VALUE=given-to-it" in model.requests[-1].results[0]
    assert "kept-from-it" not in str([(r.body, r.headers) for r in model.requests])
    assert "kept-from-it" not in agent_process().environ().values()
    assert any(isinstance(item, Activity) and "printenv" in item.detail for item in progress)

    model.script = lambda request: str(over.wait(60))
    turn = asyncio.create_task(conversation.turn("Think for long."))
    await asyncio.to_thread(model.wait_for, lambda request: "Think for long." in request.text)
    agent_process().kill()
    result = await turn
    over.set()
    assert result.stop_reason == "error"
    assert "killed by signal 9" in result.error

    model.script = lambda request: "Back."
    assert await conversation.turn("Carry on.") == Result("Back.")
    assert "Show the heron." in model.requests[-1].text
    tree = processes.descendants(os.getpid())
    await conversation.close()
    wait_until(lambda: not any(map(processes.alive, tree)), 10)


@pytest.mark.parametrize("kind", AGENTS)
def test_nothing_outlives_a_kill_of_python(kind, model, tmp_path, workspace):
    agent = AGENTS[kind]
    model.script = lambda request: agent.shell(f"{DAEMON}; sleep 600")
    arguments = map(json.dumps, [agent.entry(model, tmp_path / "agent-home"), agent.route])
    command = [sys.executable, Path(__file__).with_name("owner.py"), *arguments]
    owner = subprocess.Popen(command, cwd=workspace, env=processes.scratch_env(tmp_path))
    tree = []
    try:
        tree = [daemon_in(workspace), *processes.descendants(owner.pid)]
        [address] = {word for it in tree for word in processes.fact(it, "cmdline") if word.endswith("/leash")}
        owner.kill()
        wait_until(lambda: not any(map(processes.alive, tree)), 20, lambda: list(filter(processes.alive, tree)))
        assert not Path(address).parent.exists()
    finally:
        owner.kill()
        owner.wait()
        processes.kill_all(tree)


def test_commands_run_where_no_program_may_run_from_the_temporary_folder(model, tmp_path, workspace, tmp_path_factory):
    agent, temp = AGENTS["claude-code"], tmp_path_factory.mktemp("t")
    calling(model, agent.shell("touch ran"))
    arguments = map(json.dumps, [agent.entry(model, tmp_path / "agent-home"), agent.route])
    mounting = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o noexec none "$TMPDIR" && exec "$@"', "-"]
    command = [*mounting, sys.executable, Path(__file__).with_name("owner.py"), *arguments]
    subprocess.run(command, cwd=workspace, env=processes.scratch_env(tmp_path) | {"TMPDIR": str(temp)}, check=True)
    assert (workspace / "ran").exists()


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["no-such-agent"], "no-such-agent: No such file"),
        (["sh", "-c", "echo 'please log in' >&2; exit 3"], "please log in\nexit code 3"),
    ],
)
async def test_an_agent_that_cannot_start_says_why_and_leaves_nothing(command, cause, converse):
    with pytest.raises(BackendError, match=cause):
        await converse("acp", {"command": command}, sandbox="danger-full-access")
    wait_until(lambda: not any(map(processes.alive, processes.descendants(os.getpid()))), 10)


@pytest.mark.sampled
async def test_giving_up_during_the_start_ends_the_process(converse, workspace):
    command = ["sh", "-c", f"{DAEMON}; sleep 600"]
    opening = asyncio.create_task(converse("acp", {"command": command}, sandbox="danger-full-access"))
    daemon = await asyncio.to_thread(daemon_in, workspace)
    opening.cancel()
    await asyncio.wait([opening])
    assert not processes.alive(daemon)


@pytest.mark.parametrize("kind", ["claude-code", "codex"])
@pytest.mark.sampled(always=["codex"])
async def test_an_agent_that_dies_before_its_first_turn_starts_afresh(kind, converse):
    conversation = await converse(kind)
    tree = processes.descendants(os.getpid())
    agent_process().kill()
    await asyncio.to_thread(wait_until, lambda: not any(map(processes.alive, tree)))
    assert await conversation.turn("Go.") == Result("Done.")


@pytest.mark.parametrize("kind", ["claude-code", "codex"])
@pytest.mark.sampled(always=["codex"])
async def test_a_lost_history_is_an_error_and_not_a_silent_new_start(kind, converse):
    with pytest.raises(BackendError, match="could not resume"):
        await converse(kind, conversation_id="0199aaaa-bbbb-7ccc-8ddd-eeeeffff0000")


async def test_an_agent_does_not_outlive_its_keeper(converse):
    await converse("claude-code")
    agent = agent_process()
    agent.parent().kill()
    await asyncio.to_thread(wait_until, lambda: not processes.alive(agent), 20)


@pytest.mark.sampled
async def test_more_live_turns_than_asyncio_has_threads_can_all_be_interrupted(converse, model):
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
    over = threading.Event()
    model.script = lambda request: str(over.wait(200))
    conversations = [await converse("codex") for _ in range(3)]
    tree = processes.descendants(os.getpid())
    turns = [asyncio.create_task(conversation.turn("Go.")) for conversation in conversations]
    await asyncio.to_thread(wait_until, lambda: len(model.requests) == 3)
    for turn in turns:
        turn.cancel()
    await asyncio.wait(turns)
    over.set()
    assert len(processes.named(tree, "codex")) == 3


async def test_another_dsh_whose_plugin_is_accepted_late_still_starts(converse, model, monkeypatch):
    placed, serve, place = threading.Event(), dsh_sdk.AgentDriver._serve, dsh_sdk.Session.set_working_directory

    async def serve_late(*arguments):
        await asyncio.to_thread(placed.wait, 60)
        for _ in range(100):  # more turns of the loop than the driver needs to hear of the last call
            await asyncio.to_thread(os.sched_yield)
        await serve(*arguments)

    monkeypatch.setattr(dsh_sdk.AgentDriver, "_serve", serve_late)
    monkeypatch.setattr(dsh_sdk.Session, "set_working_directory", lambda *it: (place(*it), placed.set()))
    model.script = lambda request: "Done."

    assert await (await converse("dsh-sdk")).turn("Go.") == Result("Done.")


async def test_another_dsh_that_lacks_our_plugin_gets_no_task(converse, model, monkeypatch):
    monkeypatch.setattr(dsh_sdk.dsh_patch, "rows", lambda *_: [])
    monkeypatch.setattr(dsh_sdk, "_LINK_SECONDS", 0.1)

    with pytest.raises(BackendError, match="did not load the plugin"):
        await converse("dsh-sdk")
    assert not model.requests
