"""Starting and stopping DSH from Python."""

import asyncio
import stat
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import psutil
import pytest

import dsh_subagent_templates
from dsh_subagent_templates import BlockingSubagents, CallError, ConfigError, HostError, Route, Subagents
from dsh_subagent_templates.api.process import Process
from tests.support import processes, wait_until


def hosts_in(folder):
    children = processes.descendants(psutil.Process().pid)
    return [child for child in children if processes.alive(child) and processes.fact(child, "cwd") == str(folder)]


def test_the_package_exports_the_api_without_importing_it():
    names = dsh_subagent_templates.__all__
    assert [getattr(dsh_subagent_templates, name).__name__ for name in names] == names
    code = "import sys, dsh_subagent_templates.cli; print({'asyncio', 'pydantic', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


async def test_misuse_is_refused_before_anything_starts(tmp_path):
    with pytest.raises(CallError, match="async with"):
        await Subagents(home=tmp_path).run("task")
    with pytest.raises(CallError, match="must be a folder"):
        await Subagents(home=tmp_path, cwd=tmp_path / "missing").__aenter__()
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "error", "text"),
    [
        ({"config": {"maxDepht": 2}}, ConfigError, "did you mean `maxDepth`"),
        ({"route": Route(provider="nobody", model="m")}, HostError, "nobody/m cannot be used"),
        ({"patch": ["not a row"]}, HostError, "(?s)could not start.*must be a mapping"),
    ],
)
@pytest.mark.sampled(always=["options0"])
def test_a_failed_start_says_why_and_leaves_no_process(scratch, options, error, text):
    with pytest.raises(error, match=text), BlockingSubagents(Subagents(**options)):
        pass
    assert hosts_in(scratch / "workspace") == []


@pytest.mark.slow
async def test_a_dsh_that_has_found_its_profile_half_written_is_started_again(scratch, shared_model, monkeypatch):
    real_start = Process.start
    failures = [["sh", "-c", "echo 'TypeError: config file must be a top-level array of entries' >&2; exit 1"]]

    async def start(command, *rest):
        return await real_start(failures.pop() if failures else command, *rest)

    monkeypatch.setattr(Process, "start", start)
    shared_model.script = lambda request: "Up."
    async with Subagents() as subagents:
        assert (await subagents.run("Go.")).text == "Up."
    assert not failures and hosts_in(scratch / "workspace") == []


@pytest.mark.slow
async def test_the_socket_is_private_and_the_death_of_dsh_ends_every_wait(scratch, shared_model, monkeypatch):
    real_start, sockets = Process.start, []

    async def start(command, cwd, env, notifications):
        path = Path(env["DSH_SUBAGENTS_SOCKET"])
        sockets.append((path, stat.S_IMODE(path.parent.stat().st_mode)))
        return await real_start(command, cwd, env, notifications)

    monkeypatch.setattr(Process, "start", start)
    (too_long := scratch / ("t" * 120)).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(too_long))
    gate = threading.Event()
    shared_model.script = lambda request: gate.wait() and "Late."

    async with Subagents() as subagents:
        ((socket, mode),) = sockets
        assert mode == 0o700 and not socket.parent.exists()
        events, child = subagents.events(), await subagents.spawn("worker", "hang")
        waits = asyncio.gather(child.result(), subagents.run("hang too"), return_exceptions=True)
        await asyncio.to_thread(shared_model.wait_for, lambda request: request.prompt == "hang too")
        (host,) = hosts_in(scratch / "workspace")  # and no sidecar
        host.kill()
        assert [type(error) for error in await waits] == [HostError, HostError]
        assert [event.kind async for event in events] == ["prompt", "working"]
        with pytest.raises(HostError, match="has stopped"):
            await child.message("hello?")
    gate.set()


@pytest.mark.slow
@pytest.mark.sampled
def test_the_blocking_facade_does_the_same(scratch, shared_model):
    gate = threading.Event()
    shared_model.script = lambda request: "Quick." if "quick" in request.new_text else gate.wait() and "Late."
    with BlockingSubagents(Subagents()) as subagents:
        events, child = subagents.events(), subagents.spawn("worker", "slow")
        with pytest.raises(TimeoutError):
            child.result(timeout=0.01)
        shared_model.wait_for(lambda request: request.prompt == "slow")
        child.interrupt()
        child.message("quick")
        assert child.result().value == "Quick."
        child.delete()
        assert child.status() == "ended" and next(events).text == "slow"
        (host,) = hosts_in(scratch / "workspace")
    gate.set()
    assert [event.kind for event in events][-1] == "ended"
    wait_until(lambda: not processes.alive(host))
    with pytest.raises(CallError, match="not running"):
        subagents.run("more")
