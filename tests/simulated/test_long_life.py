"""What only many children, or a fault of our own, would show."""

import asyncio
import contextlib
import gc
from types import FunctionType, ModuleType

import pytest

from dsh_subagent_templates.service.reconciler import facts
from dsh_subagent_templates.testing import Call
from tests.simulated.agent import HANG
from tests.simulated.host import SimulatedDsh
from tests.simulated.sidecar import Sidecar
from tests.stage import template, text_of

pytestmark = pytest.mark.usefixtures("simulation")

NOT_OURS = (SimulatedDsh, Sidecar, asyncio.BaseEventLoop, type, ModuleType)
TEMPLATES = [template("plain"), template("timed", budget={"seconds": 60})]


@contextlib.contextmanager
def running(home, reply, **config):
    async def model(agent):
        await asyncio.sleep(0.1)
        return reply(agent) if agent.id.startswith("subagent-") else "ok"

    with contextlib.closing(SimulatedDsh(home, model, {"templates": TEMPLATES, **config}).start()) as host:
        host.top = host.create_session()
        host.start_child = lambda name, kind="plain": host.panel(
            action="start", session=host.top, template=kind, name=name, prompt=name
        )
        yield host


def notices(host, count):
    def texts():
        heard = [event["data"] for event in host.log(host.top, "user/message")]
        return [text_of(message) for message in heard if message["source"]["kind"] == "subagent-settled"]

    host.wait_until(lambda: len(texts()) >= count, 120)
    return texts()


def child_ids_held_by(service):
    seen, found, todo = set(), set(), [service]
    while todo:
        if id(item := todo.pop()) in seen or isinstance(item, NOT_OURS):
            continue
        seen.add(id(item))
        if isinstance(item, str) and item.startswith("subagent-"):
            found.add(item)
        todo += item.__closure__ or () if isinstance(item, FunctionType) else gc.get_referents(item)
        todo += item if isinstance(item, dict) else ()
    return found


def test_no_memory_is_kept_of_a_child_that_dsh_has_unloaded(tmp_path):
    with running(tmp_path, lambda agent: "Done.") as host:
        for number in range(30):
            host.start_child(f"c{number}", "timed" if number % 2 else "plain")
        notices(host, 30)
        children = set(host.agents) - {host.top}
        assert child_ids_held_by(host.sidecar.app.service) >= children

        for child in children:
            host.panel(action="delete", child=child)
        host.sleep(1)

        assert len(child_ids_held_by(host.sidecar.app.service) & children) <= 1  # the last transaction's


def test_an_error_that_repeats_fails_that_child_and_frees_its_slot(tmp_path, monkeypatch):
    read = facts.read_event

    def choke(fold, event):
        if "poison" in str(event["data"].get("message")):
            raise ValueError("a secret of the prompt")
        return read(fold, event)

    monkeypatch.setattr(facts, "read_event", choke)
    replies = {"bad": ["poison", "recovered"], "next": ["fine"]}
    with running(tmp_path, lambda agent: replies[agent.log.prompt].pop(0), maxActiveSubagents=1) as host:
        host.start_child("bad")
        host.start_child("next")

        failed, finished = notices(host, 2)
        assert failed.startswith('subagent "bad" failed.') and "ValueError" in failed and "secret" not in failed
        assert finished.startswith('subagent "next" finished.\nfine')
        host.panel(action="message", child=next(i for i, it in host.logs.items() if it.prompt == "bad"), text="Again.")
        assert "recovered" in notices(host, 3)[2]


@pytest.mark.parametrize("skew", [-86_400, 86_400])
def test_a_time_budget_does_not_follow_the_wall_clock(tmp_path, skew):
    with running(tmp_path, lambda agent: HANG if agent.log.of_type("tool/call") else Call("glob")) as host:
        host.start_child("one", "timed")
        began = host.loop.time()
        host.skew = skew
        host.sleep(20)
        host.kill_python()

        assert "time budget of 60 s" in notices(host, 1)[0]
        assert host.loop.time() - began == pytest.approx(60, abs=0.5)
