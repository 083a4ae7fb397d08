"""A program with a run id as the parent, across its processes."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest

from dsh_subagent_templates import CallError, Subagents, Template
from dsh_subagent_templates.backends import Capabilities, ContinuableProvider, Conversation, Provider, Result, Run
from dsh_subagent_templates.core.wording import GO_ON
from dsh_subagent_templates.testing import Call
from tests.stage import Gate, template
from tests.support import wait_until

slow = pytest.mark.slow
TEMPLATES = [template("plain"), template("coder", isolation="worktree")]


class Once(Provider):
    """Its first run hangs."""

    name, capabilities, started = "once", Capabilities(sandbox=True), 0

    async def start(self, request):
        self.started += 1
        return Run(asyncio.sleep(0 if self.started > 1 else 1000, Result("Once.")))


class Forgetful(ContinuableProvider):
    """Its first turn hangs, and it keeps nothing."""

    name, capabilities = "forgetful", Capabilities(sandbox=True)

    def __init__(self):
        self.prompts = []

    async def prepare_continuable(self, request):
        prompts = self.prompts

        class Talk(Conversation):
            id = "talk"

            async def turn(self, prompt):
                prompts.append(prompt)
                return Result("Done.") if len(prompts) > 1 else await asyncio.Event().wait()

        return Talk()


def outside(name, **keys):
    return {"id": name, "name": name, "description": "Outside.", "backend": name, **keys}


def shown(*words):
    return subprocess.check_output([sys.executable, "-m", "dsh_subagent_templates", *words], text=True)


@pytest.mark.parametrize("run_id", ["", "two words", "-x", "a" * 129, "a\x1b", "\ud800", 7])
def test_an_id_that_could_not_be_typed_is_refused(run_id):
    with pytest.raises(CallError, match="such as `reviews-1`"):
        Subagents(run_id=run_id)


@slow
@pytest.mark.sampled
async def test_a_later_process_has_the_children_their_answers_and_their_checkouts(scratch, shared_stage):
    stage, hang, forgetful, once = shared_stage, Gate(), Forgetful(), Once()
    Path(".gitignore").write_text("cache\n")
    for words in ("init -q", "add .", "-c user.name=T -c user.email=t@example.com commit -qm First"):
        subprocess.run(["git", *words.split()], check=True)
    done, wrote = stage.cue("The answer."), stage.cue(Call("write", file_path="new.txt", content="new"), "Written.")
    cut = stage.cue(Call("write", file_path="cache", content="warm"), hang, Call("read", file_path="cache"), "Went on.")

    def program():
        templates = [*TEMPLATES, outside("forgetful"), outside("once")]
        return Subagents(templates, providers=[forgetful, once], run_id="周报/1")

    async with program() as first:
        one, unnamed = await first.spawn("plain", done, name="one"), await first.spawn("coder", wrote)
        answers = [await one.result(), await unnamed.result()]
        await first.spawn("coder", cut, name="cut")
        await first.spawn("forgetful", "Remember this.", name="outside")
        batch = asyncio.ensure_future(anext(first.map("once", ["Item."])))
        await asyncio.to_thread(wait_until, lambda: hang.reached.is_set() and forgetful.prompts and once.started)
        with pytest.raises(CallError, match=r"`周报/1` is in use by another process.*another run id"):
            await program().__aenter__()
    with pytest.raises(CallError, match="ended while its items were at work"):
        await batch
    asked = len(stage.model.requests)

    (run,) = json.loads(shown("runs", "--json"))
    assert run["outcome"] == "interrupted" and "周报/1 " in shown("runs") and "cut" in shown("log", "--run", "周报/1")

    async with program() as second:
        assert second.totals.usage.total == first.totals.usage.total > 0
        again = [await second.spawn("coder", wrote), await second.spawn("plain", done, name="one")][::-1]
        assert [await child.result() for child in again] == answers
        assert (await again[1].merge()).files == ("new.txt",) and Path("new.txt").read_text() == "new"
        with pytest.raises(CallError, match="another prompt"):
            await second.spawn("plain", "Something else.", name="one")
        with pytest.raises(CallError, match="answers once, so it cannot go on"):
            await second.spawn(Template(**outside("once", onRestart="continue")), "Hello.")

        assert (await (await second.spawn("coder", cut, name="cut")).result()).text == "Went on."
        assert (await (await second.spawn("forgetful", "Remember this.", name="outside")).result()).ok
        assert [answer.outcome async for _, answer in second.map("once", ["Item."])] == ["interrupted"]
        assert [answer.text async for _, answer in second.map("once", ["Item."], retries=1)] == ["Once."]
    told, read = stage.model.requests[asked:]
    assert GO_ON in told.new_text and "warm" in read.results[0]
    assert forgetful.prompts == ["Remember this.", f"Remember this.\n\n{GO_ON}"]
    assert json.loads(shown("runs", "--json"))[0]["outcome"] == "completed"
