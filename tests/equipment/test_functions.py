"""Python functions as tools: by themselves, and on the real DSH in `web` and `sdk`."""

import asyncio
import datetime
import functools
import sys
import threading
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from dsh_subagent_templates import CallError
from dsh_subagent_templates.equipment.functions import Functions
from dsh_subagent_templates.service.reconciler import unloading
from dsh_subagent_templates.testing import Call
from tests.equipment.kit import again, mcp, program, ready, running, stdio, task
from tests.stage import template


class Order(BaseModel):
    id: int
    placed: datetime.date


def look_up(id: Annotated[int, Field(gt=0, description="The order's number.")], full: bool = False) -> Order:
    """Find an order."""
    if id == 13:
        raise LookupError("no order 13")
    return Order(id=id, placed=datetime.date(2026, 1, 2))


async def call(function, **arguments):
    [tool] = Functions([function]).values()
    return await tool.call(arguments)


def test_the_schema_comes_from_the_signature():
    tool = Functions([look_up])["look_up"]
    number = {"type": "integer", "exclusiveMinimum": 0, "description": "The order's number."}
    assert tool.description == "Find an order."
    assert tool.parameters == {
        "type": "object",
        "properties": {"id": number, "full": {"type": "boolean", "default": False}},
        "required": ["id"],
        "additionalProperties": False,
    }


async def test_every_kind_of_parameter_gets_its_value():
    shared = []

    def odd(json: Order, /, _id: "tuple[int, int]", seen: list = shared, *, schema: Literal["a"] = Field("a"), db):
        seen.append(db)
        return [json.placed.year, _id == (1, 2), schema]

    class Shop:
        async def count(self) -> None: ...

    bound = functools.partial(odd, db="ours")
    arguments = {"json": {"id": 1, "placed": "2026-01-02"}, "_id": [1, 2]}
    assert await call(bound, **arguments) == '[2026,true,"a"]' and shared == ["ours"]
    with pytest.raises(CallError, match="db: Extra inputs"):
        await call(bound, **arguments, db="the model's")
    assert await call(Shop().count) == "Done."


@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("error", [ValueError("bad"), SystemExit(2), asyncio.CancelledError(), StopIteration()])
async def test_whatever_a_function_raises_is_the_tools_error(error, asynchronous):
    def plain():
        raise error

    async def coroutine():
        raise error

    with pytest.raises(CallError, match=rf"^`\w+` raised .*{type(error).__name__}"):
        await call(coroutine if asynchronous else plain)


async def test_plain_functions_do_not_wait_for_each_other():
    everyone = threading.Barrier(50)

    def meet() -> int:
        return everyone.wait(30)

    assert len(set(await asyncio.gather(*(call(meet) for _ in range(50))))) == 50


async def test_a_result_past_the_limit_is_refused():
    def flood() -> str:
        return "x" * (2**20 + 1)

    with pytest.raises(CallError, match="ran, but its result of 1,048,577 bytes is over 1 MiB"):
        await call(flood)


def takes_any(*words: str): ...
def takes_a_lock(lock: threading.Event): ...
def takes_unknown(thing: "Nowhere"): ...  # noqa: F821
def yields():
    yield 1


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        (look_up, "must be a list"),
        (["look_up"], "'str' cannot be a tool"),
        ([lambda: 1], "'<lambda>' cannot be a tool"),
        ([look_up, look_up], "Two functions are named `look_up`"),
        ([takes_any], r"takes `\*words`"),
        ([takes_a_lock], "threading.Event.*a type that JSON can hold"),
        ([takes_unknown], "Nowhere"),
        ([yields], "since it yields"),
    ],
)
def test_what_cannot_be_a_tool_is_refused_with_the_reason(functions, message):
    with pytest.raises(CallError, match=message):
        Functions(functions)


@pytest.mark.slow
@pytest.mark.parametrize("profile", ["web", "sdk"])
def test_functions_reach_only_the_templates_that_name_them(dsh, stage, profile, tmp_path, monkeypatch):
    monkeypatch.setattr(unloading, "KEPT", 0)
    monkeypatch.setattr(unloading, "DELAY_SECONDS", 0)
    began, cancelled = threading.Event(), threading.Event()

    async def ponder() -> None:
        began.set()
        try:
            await asyncio.sleep(600)
        finally:
            cancelled.set()

    def bash(command: str) -> None:
        sys.exit("it must never run")

    def gone() -> None: ...

    functions = [look_up, ponder, bash, gone]
    templates = [
        template("clerk", functions=["look_up", "ponder"], toolFilter={"allow": ["read"]}),
        template("shadow", functions=["bash"]),
        template("typo", functions=["lookup"]),
        template("bereft", functions=["gone"]),
        template("plain"),
        template("whole", functions=["look_up"], mcpServers=["db"], memory="user", skills=[]),
    ]
    config = {"templates": templates, "noticeBatchMs": 0, "mcpServers": {"db": stdio(tmp_path / "db")}}
    with program(functions) as env:
        host = dsh(profile, config=config, env=env)
        parent = ready(stage.session(host))
        clerk = task(parent, "clerk", *(Call("look_up", id=id_) for id_ in (7, "seven", 13)))
        found, wrong, raised = clerk.results
        assert sorted(clerk.first.tools) == ["ask_parent", "look_up", "ponder", "read"]
        assert found == '{"id":7,"placed":"2026-01-02"}' and "id: Input should be a valid integer" in wrong
        assert raised == "Error: `look_up` raised LookupError: no order 13" and "Done." in clerk.report
        assert "function `bash`, as another tool has that name" in task(parent, "shadow").report
        assert "Did you mean `look_up`?" in task(parent, "typo").report
        plain = task(parent, "plain", Call("look_up", id=7), Call("bash", command="echo own", description="Echo"))
        assert "look_up" not in plain.first.tools + parent.next_request().tools
        assert "unknown tool" in plain.results[0].lower() and "own" in plain.results[1]

        parent.message("clerk", Call("ponder"))
        assert began.wait(60)
        parent.call(Call("interrupt_subagent", name="clerk"))
        assert cancelled.wait(60)

        if profile == "sdk":  # where an idle child is unloaded
            task(parent, "whole", Call("memory", add="- Before."))
            host.wait_until(lambda: not running(tmp_path / "db"), 20)
            loaded = again(parent, "whole", Call("look_up", id=7), mcp("db", "echo", "back"))
            assert loaded.results == [found, "echo: back"] and "- Before." in loaded.first.system

        task(parent, "bereft")
        parent.wait_until_idle()
        functions.remove(gone)
        host.restart()
        if profile == "sdk":
            host.api("session/resume", {"sessionId": parent.id})
        assert again(ready(parent), "clerk", Call("look_up", id=7)).results == [found]
        bereft = again(parent, "bereft")
        assert "failed" in bereft.report and "functions `gone`" in bereft.report and not bereft.requests
        host.stop()
