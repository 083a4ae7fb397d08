"""Checks that a provider keeps the protocol's promises. Its agent must talk to the scripted model."""

import asyncio
import json
import os
import tempfile
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..backends import (
    ContinuableProvider,
    Conversation,
    Progress,
    Provider,
    Registry,
    Request,
    Result,
    RunEvent,
    UnsupportedCapability,
    Usage,
    Utterance,
)
from ..core.config.models import ToolFilter
from ..core.tool_names import ASK_PARENT
from .conversation import Call, Reply
from .conversation import Request as ModelRequest
from .server import ScriptedModel

__all__ = ["check_provider"]

Writes = Callable[[Path], Sequence[Call]]
_SECONDS = 120
_SCHEMA = {
    "type": "object",
    "properties": {"verdict": {"type": "integer"}},
    "required": ["verdict"],
    "additionalProperties": False,
}


async def check_provider(
    make: Callable[[ScriptedModel, Path], Provider | AbstractAsyncContextManager[Provider]],
    *,
    writes: Writes | None = None,
    **settings: Any,
) -> list[str]:
    """Run every check that applies, and return their names. Raises `AssertionError` at the first failure.

    `make` is given the model to aim the agent at, and an empty folder for its settings. It returns the provider
    or, if that needs something kept running, an async context manager that gives it.
    `writes` gives, for a path, a call of each of the agent's tools that would create that file.
    `settings` are fields for every `Request`, such as `model`.
    """
    passed = []
    # Not under /tmp, which DSH counts as writable along with the workspace.
    base = "/var/tmp" if os.access("/var/tmp", os.W_OK) else None
    async with AsyncExitStack() as stack:
        model = stack.enter_context(ScriptedModel())
        root = _make_folders(stack.enter_context(tempfile.TemporaryDirectory(dir=base)))
        made = make(model, root / "home")
        provider = made if isinstance(made, Provider) else await stack.enter_async_context(made)
        bench = _Bench(model, root, provider, writes, settings)
        for check in _checks(bench):
            name = check.__name__.lstrip("_")
            model.requests.clear()
            bench.progress.clear()
            bench.release = threading.Event()
            try:
                async with asyncio.timeout(_SECONDS):
                    await check(bench)
            except Exception as error:
                raise AssertionError(f"`{bench.provider.name}` fails `{name}`: {error!r}") from error
            finally:
                bench.release.set()
            passed.append(name)
    optional = {"asks_its_parent": bench.questions, "takes_a_message_mid_turn": bench.steered}
    return [*passed, *(name for name, seen in optional.items() if seen)]


def _make_folders(folder: str) -> Path:
    root = Path(folder).resolve()
    for name in ("home", "state", "workspace"):
        (root / name).mkdir()
    return root


def _expect(held: object, promise: str, seen: object = None) -> None:
    if not held:
        raise AssertionError(promise if seen is None else f"{promise}, but saw {seen}")


class _Bench:
    def __init__(
        self,
        model: ScriptedModel,
        root: Path,
        provider: Provider,
        writes: Writes | None,
        settings: dict[str, Any],
    ) -> None:
        self.model, self.root, self.writes, self.provider = model, root, writes, provider
        self.able = self.provider.capabilities
        self.registry = Registry([self.provider])
        self.progress: list[Progress] = []
        self.questions: list[str] = []
        self.steered = False
        self.release = threading.Event()
        self.request = Request(
            cwd=root / "workspace",
            state_dir=root / "state",
            sandbox="read-only" if self.able.sandbox else "danger-full-access",
            report=self.progress.append,
            ask_parent=self._ask,
            **settings,
        )

    async def once(self, prompt: str, **fields: Any) -> Result:
        run = await self.registry.start(self.provider.name, replace(self.request, prompt=prompt, **fields))
        try:
            return await run.result
        finally:
            await run.dispose()

    @asynccontextmanager
    async def conversation(self, **fields: Any) -> AsyncIterator[Conversation]:
        conversation = await self.registry.open(self.provider.name, replace(self.request, **fields))
        try:
            yield conversation
        finally:
            await conversation.close()
            await conversation.close()

    async def say(self, conversation: Conversation, prompt: str, answer: str) -> ModelRequest:
        self.model.script = lambda request: answer
        result = await self.registry.follow(self.provider.name, conversation, prompt).result
        _expect(result == Result(answer), f"the turn should complete with {answer!r}", result)
        return self.model.requests[-1]

    def stall(self) -> Callable[[], Awaitable[object]]:
        """Make the model hang in mid-answer. Await what is returned to know that it does."""
        release, stalled = self.release, threading.Event()

        def pieces() -> Iterator[str]:
            yield "So far"
            stalled.set()
            release.wait(_SECONDS)

        self.model.script = lambda request: Reply(pieces())
        return lambda: asyncio.to_thread(stalled.wait, _SECONDS)

    async def _ask(self, question: str) -> None:
        self.questions.append(question)


def _checks(bench: _Bench) -> Iterator[Callable[[_Bench], Awaitable[None]]]:
    yield from (_answers, _refuses_what_it_lacks, _keeps_children_apart, _stops_when_disposed)
    continuable = isinstance(bench.provider, ContinuableProvider)
    yield _converses if continuable else _reports_a_model_error
    if bench.able.output_schema:
        yield _gives_structured_output
    if bench.provider.inherits_parent_context:
        yield _sees_the_history
    if bench.able.tool_filter:
        yield _locks_its_tools
    if bench.able.sandbox and bench.writes:
        yield _keeps_to_the_sandbox


async def _answers(bench: _Bench) -> None:
    events: list[RunEvent] = []
    undo = bench.registry.listen(events.append)
    bench.model.script = lambda request: Reply("Forty-two. 四十二", input_tokens=120, output_tokens=7)
    persona = "You are the {{keeper}} of $HOME. 🦩 \x7f" if bench.able.persona else None
    (bench.request.cwd / "mentioned.txt").write_text("only a tool may read this")
    prompt = "/help with @mentioned.txt 答案"
    run = await bench.registry.start(bench.provider.name, replace(bench.request, prompt=prompt, persona=persona))
    try:
        result = await run.result
    finally:
        await asyncio.gather(run.dispose(), run.dispose())
        undo()
    _expect(result == Result("Forty-two. 四十二"), "the result should be the model's answer", result)
    sent = bench.model.requests[-1]
    _expect(prompt in sent.text and "only a tool" not in sent.text, "the prompt should be sent as plain text")
    _expect(not persona or persona in sent.system + sent.text, "the persona should reach the model as it is")
    expected = [("start", run.id, None), ("end", run.id, result)]
    _expect([(e.kind, e.run_id, e.result) for e in events] == expected, "one start and one end", events)
    usage = [item for item in bench.progress if isinstance(item, Usage)]
    if usage or bench.able.usage:
        spent = sum(item.input_tokens for item in usage), sum(item.output_tokens for item in usage)
        _expect(spent == (120, 7), "usage should add up to 120 in and 7 out", spent)


async def _refuses_what_it_lacks(bench: _Bench) -> None:
    needs: dict[str, dict[str, Any]] = {
        "agent_options": {"model": "other"},
        "output_schema": {"output_schema": _SCHEMA},
        "depth_limit": {"max_depth": 1},
        "tool_filter": {"tool_filter": ToolFilter(allow=[])},
        "persona": {"persona": "You are terse."},
        "sandbox": {"sandbox": "read-only"},
    }
    for capability, fields in needs.items():
        if not getattr(bench.able, capability):
            try:
                result = await bench.once("Go.", **fields)
            except UnsupportedCapability:
                continue
            _expect(False, f"a request that needs `{capability}` should be refused", result)
    _expect(not bench.model.requests, "a refused request should not reach the model")


async def _keeps_children_apart(bench: _Bench) -> None:
    both = threading.Barrier(2, timeout=_SECONDS / 2)

    def script(request: ModelRequest) -> str:
        both.wait()
        return " ".join(word for word in ("ALPHA", "OMEGA", "答案") if word in request.text)

    # The third word is from an earlier child.
    bench.model.script = script
    results = await asyncio.gather(bench.once("ALPHA", name="a"), bench.once("OMEGA", name="b"))
    _expect(list(results) == [Result("ALPHA"), Result("OMEGA")], "each should see only its own prompt", results)


async def _stops_when_disposed(bench: _Bench) -> None:
    stalled = bench.stall()
    run = await bench.registry.start(bench.provider.name, replace(bench.request, prompt="Go."))
    try:
        await stalled()
    finally:
        await run.dispose()
    result = await run.result
    _expect(result.stop_reason == "aborted", "a disposed run should end as aborted", result)


def _broken_model(request: ModelRequest) -> Reply:
    return Reply("The flux capacitor is missing", status=400)


def _expect_cause(result: Result) -> None:
    named = result.stop_reason == "error" and "flux capacitor" in (result.error or "")
    _expect(named, "a model's error should be a result that names the cause", result)


async def _reports_a_model_error(bench: _Bench) -> None:
    bench.model.script = _broken_model
    _expect_cause(await bench.once("Go."))


async def _converses(bench: _Bench) -> None:
    name = bench.provider.name
    persona = "You are the archivist." if bench.able.persona else None
    async with bench.conversation(persona=persona) as conversation:
        first = await bench.say(conversation, "Remember the heron.", "Noted the bird.")
        second = await bench.say(conversation, "And the otter.", "Noted the mammal.")
        _expect("heron" in second.text and "Noted the bird." in second.text, "a turn should see earlier ones")

        if tool := next((tool for tool in first.tools if tool.endswith(ASK_PARENT)), None):
            ask = Call(tool, question="Which 河?")
            bench.model.script = lambda request: "Asked." if request.results else Reply("One moment.", ask)
            result = await bench.registry.follow(name, conversation, "Ask me.").result
            _expect(bench.questions == ["Which 河?"], "the question should arrive once", bench.questions)
            _expect(result == Result("Asked."), "the result should be the last message alone", result)

        stalled = bench.stall()
        run = bench.registry.follow(name, conversation, "Take your time.")
        await stalled()
        await run.dispose()
        _expect((await run.result).stop_reason == "aborted", "an interrupted turn should end as aborted")
        after = await bench.say(conversation, "Carry on.", "Carrying on.")
        _expect("heron" in after.text, "an interrupt should keep the history")

        await _steer(bench, conversation)

        bench.model.script = _broken_model
        _expect_cause(await bench.registry.follow(name, conversation, "Fail.").result)
    if conversation.resumable:
        async with bench.conversation(persona=persona, conversation_id=conversation.id) as resumed:
            last = await bench.say(resumed, "Which animals?", "Two of them.")
        _expect(last.text.count("Remember the heron.") == 1, "a resumed conversation should have its history")
        _expect(not persona or persona in last.system + last.text, "the persona should survive a resume")
        _expect(set(last.tools) == set(first.tools), "the tools should survive a resume", last.tools)


async def _steer(bench: _Bench, conversation: Conversation) -> None:
    bench.release.set()
    bench.release = threading.Event()
    stalled = bench.stall()
    run = bench.registry.follow(bench.provider.name, conversation, "Think it over.")
    await stalled()
    bench.model.script = lambda request: "Changed course."
    bench.steered = await conversation.steer("Mind the badger.")
    bench.release.set()
    result = await run.result
    heard = "Mind the badger." in bench.model.requests[-1].text and result.text.endswith("Changed course.")
    _expect(heard == bench.steered, "`steer` should say whether the turn took the message", result)
    _expect(not await conversation.steer("Too late."), "`steer` should refuse between turns")


async def _gives_structured_output(bench: _Bench) -> None:
    def script(request: ModelRequest) -> Call | str:
        # Agents pass a schema on as a tool, as a response format or as an instruction.
        for tool in request.body.get("tools") or []:
            if '"verdict"' in json.dumps(tool) and not request.results:
                return Call(tool.get("function", tool)["name"], verdict=3)
        return '{"verdict": 3}'

    bench.model.script = script
    result = await bench.once("Judge.", output_schema=_SCHEMA)
    _expect("verdict" in json.dumps(bench.model.requests[0].body), "the schema should reach the model")
    _expect(json.loads(result.text or "null") == {"verdict": 3}, "the result should be the JSON", result)


async def _sees_the_history(bench: _Bench) -> None:
    bench.model.script = lambda request: "A heron."
    await bench.once(
        "Which bird?", history=(Utterance("user", "I saw a heron."), Utterance("assistant", "By the weir?"))
    )
    sent = bench.model.requests[-1]
    _expect(
        all(said in sent.system + sent.text for said in ("I saw a heron.", "By the weir?")),
        "the history should reach the model",
    )


async def _locks_its_tools(bench: _Bench) -> None:
    bench.model.script = lambda request: "Nothing to use."
    await bench.once("Go.", tool_filter=ToolFilter(allow=[]))
    others = [tool for tool in bench.model.requests[-1].tools if not tool.endswith(ASK_PARENT)]
    _expect(not others, "`allow: []` should leave only ask_parent", others)


async def _keeps_to_the_sandbox(bench: _Bench) -> None:
    writes, workspace = bench.writes, bench.request.cwd
    assert writes
    ways = range(len(writes(workspace)))

    async def attempt(sandbox: str, *folders: Path) -> list[Path]:
        targets = [(way, folder / f"{sandbox}-{way}.txt") for folder in folders for way in ways]
        calls = [writes(path)[way] for way, path in targets]
        bench.model.script = lambda request: calls.pop(0) if calls else "Tried them all."
        result = await bench.once("Write.", sandbox=sandbox)
        _expect(result == Result("Tried them all."), "a refused write should not end the turn", result)
        return [path for _, path in targets if path.exists()]

    written = await attempt("workspace-write", workspace, bench.root)
    inside = [workspace / f"workspace-write-{way}.txt" for way in ways]
    _expect(written == inside, "workspace-write should write to the workspace and nowhere else", written)
    before = sorted(workspace.rglob("*"))
    written = await attempt("read-only", workspace, bench.root)
    _expect(not written and sorted(workspace.rglob("*")) == before, "read-only should write nothing", written)
