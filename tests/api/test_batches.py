"""`map`, on the real DSH."""

import asyncio
import itertools
import json
import re
import sqlite3
import sys
import threading
from collections import Counter
from contextlib import aclosing
from pathlib import Path

import psutil
import pytest
from pydantic import BaseModel

from dsh_subagent_templates import BlockingSubagents, CallError, Subagents
from dsh_subagent_templates.api.batch_input import BatchInput
from dsh_subagent_templates.service.reconciler import unloading
from dsh_subagent_templates.testing import Call, Reply
from tests.api.killed_batch import KilledBatch
from tests.cli.running import served
from tests.stage import template
from tests.support import processes, wait_until
from tests.support.terminal import on_terminal

slow = pytest.mark.slow
MANUAL = Path(__file__).parents[2] / "docs/batches.md"
TEMPLATES = [template("bare", toolFilter={"allow": []}), template("nowhere", provider="nobody", model="m")]


class Length(BaseModel):
    length: int


async def collect(answers):
    return {key: answer async for key, answer in answers}


def read_all(prompts, durable=False):
    source = BatchInput(prompts, durable=durable)
    items = [(item.key, item.prompt) for item in source.take(100)]
    source.finish()
    return items


def test_the_forms_of_input():
    assert read_all({"a": "x", 2: "y"}) == read_all(iter([("a", "x"), [2, "y"]])) == [("a", "x"), (2, "y")]
    assert read_all(text for text in ("xy", "xy")) == [(0, "xy"), (1, "xy")]
    assert read_all({(Path("a\udcff"), "x")}, durable=True) == [(Path("a\udcff"), "x")]


@pytest.mark.parametrize(
    ("prompts", "remedy"),
    [
        ("one prompt", "use `spawn`"),
        (None, "mapping of keys"),
        ({"a", "b"}, "sort it"),
        ({1: "a", "1": "b"}, 'key "1" is repeated at item 1.*a key of its own'),
        ([(object(), "a")], "use a string"),
    ],
)
def test_input_that_could_not_be_told_apart_is_refused(prompts, remedy):
    with pytest.raises(CallError, match=remedy):
        read_all(prompts, durable=True)


@slow
@pytest.mark.sampled
async def test_what_goes_wrong_with_one_item_or_with_the_whole(scratch, shared_model):
    asked, release = Counter(), threading.Event()

    def script(request):
        asked[request.prompt] += 1
        if request.prompt == "bad" or (request.prompt == "flaky" and asked["flaky"] == 1):
            return Reply("No.", status=400)
        if request.prompt == "wrong" and not request.step:
            return "Not JSON."
        if request.prompt.startswith("hang"):
            release.wait(100)
        return json.dumps({"length": len(request.prompt)})

    shared_model.script = script
    async with Subagents(TEMPLATES, config={"maxActiveSubagents": 2, "whenFull": "refuse"}) as subagents:
        prompts = {name: name for name in ("bad", "flaky", "wrong", "fine")} | {"blank": " ", "none": None}
        got = await collect(subagents.map("bare", prompts, output=Length, retries=1))
        assert {key: answer.value.length for key, answer in got.items() if answer.ok} == {
            "flaky": 5,
            "wrong": 5,
            "fine": 4,
        }
        assert asked == {"bad": 2, "flaky": 2, "wrong": 2, "fine": 1}
        for key, cause in {"bad": "No.", "blank": "is blank", "none": "NoneType"}.items():
            assert got[key].outcome == "failed" and cause in got[key].cause
        assert sum(answer.cost for answer in got.values()) == pytest.approx(subagents.totals.cost)

        # What would fail every item is an error, and a repeated key costs no answer that was under way.
        for name, error in (("bar", "nearest ids are: bare"), ("nowhere", "nobody")):
            with pytest.raises(CallError, match=error):
                await collect(subagents.map(name, ["a", "b"]))
        with pytest.raises(CallError, match="whole number"):
            subagents.map("bare", ["a"], retries=-1)
        keys = []
        with pytest.raises(CallError, match='"k" is repeated'):
            async for key, _ in subagents.map("bare", [("k", "fine"), ("k", "never"), ("l", "never")]):
                keys.append(key)
        assert keys == ["k"] and asked["fine"] == 2 and "never" not in asked

        # The input is read lazily, and leaving the loop stops what is at work.
        numbers, events = itertools.count(), subagents.events()
        async with aclosing(subagents.map("bare", (f"hang {n}" if n else "first" for n in numbers))) as answers:
            assert (await anext(answers))[0] == 0
            await asyncio.to_thread(shared_model.wait_for, lambda request: request.prompt == "hang 2")
        assert next(numbers) == 4
        release.set()
        assert (await collect(subagents.map("bare", ["last"])))[0].ok
    assert [event.text async for event in events if event.kind == "result"] == ['{"length": 5}', '{"length": 4}']
    assert "hang 3" not in asked


@slow
@pytest.mark.sampled
def test_idle_children_are_unloaded_and_come_back_whole(scratch, shared_model, monkeypatch):
    def script(request):
        if request.new_text.startswith("Write"):
            return Call("write", file_path="no.txt", content="x")
        if request.new_text.startswith("Serve"):
            return Call("bash", command="sleep 600", description="Serves.", run_in_background=True)
        return request.results[0] if request.results else "Done."

    def open_logs():
        return {Path(file.path).parent.name for file in dsh.open_files() if "/sessions/" in file.path}

    monkeypatch.setattr(unloading, "KEPT", 2)
    monkeypatch.setattr(unloading, "DELAY_SECONDS", 0)
    shared_model.script = script
    careful = template("careful", persona="You are careful.", sandbox="read-only", toolFilter={"allow": ["write"]})
    rows = sqlite3.connect(":memory:").execute("VALUES ('a'), ('b'), ('c'), ('d'), ('e')")  # tied to this thread
    subagents = Subagents([*TEMPLATES, careful, template("plain")], config={"stallSeconds": 1})
    with BlockingSubagents(subagents) as blocking:
        dsh = psutil.Process(subagents._runtime.process._process.pid)
        early, server = blocking.spawn("careful", "Wait."), blocking.spawn("plain", "Serve.")
        assert early.result().ok and server.result().jobs
        assert sorted(key for key, answer in blocking.map("bare", (row[0] for row in rows)) if answer.ok) == [*range(5)]
        wait_until(lambda: sum(name.startswith("subagent-") for name in open_logs()) == 3, explain=open_logs)
        assert server.session_id in open_logs() and early.session_id not in open_logs()
        assert processes.named(processes.descendants(dsh.pid), "sleep")

        early.message("Write it.")
        assert "read-only" in early.result().text and not Path("no.txt").exists()
    first, *_, last = [request for request in shared_model.requests if request.prompt == "Wait."]
    assert "You are careful." in last.system and (last.system, last.tools) == (first.system, first.tools)


@slow
@pytest.mark.sampled
def test_a_batch_that_is_killed_again_and_again_asks_only_for_what_was_cut(tmp_path, model):
    assert KilledBatch(tmp_path, model, items=24, seed=1).play(kills=2)["cut turns"]


@slow
@pytest.mark.sampled
def test_the_manuals_batch_stops_at_its_cap_and_resumes(command, model):
    """On a terminal, where it also shows its bar."""
    (program,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    (command.workspace / "tickets").mkdir()
    for number in range(12):
        (command.workspace / f"tickets/{number:02}.txt").write_text(f"Ticket {number:02}")
    (command.workspace / "triage.py").write_text(program)
    price = {"deepseek-official": {"input": 100_000, "output": 0}}  # $1 a request
    command.write_patch(json.dumps([{"id": "subagent-templates", "config": {"prices": price}}]))
    model.script = lambda request: Call("submit_answer", topic=request.prompt[-2:], urgent=False)

    def triage(cap):
        with on_terminal(command, "triage.py", cap, program=[sys.executable]) as terminal:
            return sorted(terminal.finish().splitlines()), terminal.text

    lines, screen = triage("3")
    paid = [line for line in lines if "budget" not in line]
    assert len(lines) == 12 and 3 <= len(paid) <= len(model.requests) <= 3 + 4
    assert re.search(rf"12/12 \$\d\.00, {12 - len(paid)} not completed", screen)

    before = len(model.requests)
    assert triage("3")[0] == lines and len(model.requests) == before  # a new process does not renew the cap

    lines, screen = triage("20")
    assert lines == [f"{number:02}.txt {number:02} False" for number in range(12)]
    assert not {f"{request.prompt[-2:]}.txt" for request in model.requests[before:]} & {line[:6] for line in paid}
    assert len({request.session_id for request in model.requests}) == 12 and re.search(r"12/12 \$1\d\.00 ", screen)
    (run,) = json.loads(command("runs", "--json").stdout)
    assert (run["outcome"], run["subagents"]) == ("completed", 12)
    # The cap may have cut a request before its reply began. That one has no usage, and was made again.
    assert 12 * served(model)["input"] // len(model.requests) <= run["totalUsage"]["input"] <= served(model)["input"]
