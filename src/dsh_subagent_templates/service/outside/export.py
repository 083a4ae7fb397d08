"""Offers a backend to DSH's own subagent service, where a child is one run with no session."""

import json
from pathlib import Path
from typing import Any

from ...backends import Provider, Request, Result
from ...core.children.child import Caller, rights_for
from ...core.config.models import Model, Template
from ...core.errors import CallError
from ..engine import Engine
from .agent import as_result, state_dir
from .inherited import history_of

Json = dict[str, Any]


class Options(Model):
    provider: str | None = None
    model: str | None = None
    reasoning_effort: str | None = None
    max_tokens: int | None = None


class Start(Model):
    backend: str
    caller: Caller
    label: str | None = None
    prompt: list[Json]
    cwd: str
    agent_options: Options | None = None
    output_schema: Json | None = None
    parent_depth: int
    max_depth: int | None = None


async def changed(engine: Engine, known: list[Json] | None) -> list[Json]:
    """The exported backends, as soon as they differ from `known`."""

    def now() -> list[Json]:
        return [_describe(provider) for provider in engine.settings.registry.exported()]

    await engine.feed.until(lambda: now() != known)
    return now()


def _describe(provider: Provider) -> Json:
    """DSH has no flag for a persona or a tool filter, and asks for neither."""
    able = provider.capabilities
    return {
        "name": provider.name,
        "inheritsParentContext": provider.inherits_parent_context,
        "capabilities": {
            "agentOptions": able.agent_options,
            "agentPreset": False,
            "outputSchema": able.output_schema,
            "depthLimit": able.depth_limit,
        },
    }


async def run(engine: Engine, params: Any) -> Json:
    start = Start.model_validate(params)
    try:
        started = await engine.settings.registry.start(start.backend, await _request(engine, start))
        try:
            result = await started.result
        finally:
            await started.dispose()
    except Exception as error:
        result = as_result(error)
    outcome: Json = {}
    if start.output_schema is not None and result.stop_reason == "completed":
        answer = await engine.schemas.read(result.text, start.output_schema)
        if answer.mistake:
            result = Result(result.text, "error", f"its answer does not match the schema: {answer.mistake}")
        else:
            outcome["structured"] = json.loads(answer.json)
    if result.error:
        outcome["diagnostic"] = result.error
    output = [{"type": "text", "text": result.text}] if result.text else []
    return {"output": output, "stopReason": result.stop_reason, **outcome}


async def _request(engine: Engine, start: Start) -> Request:
    if any(block["type"] != "text" for block in start.prompt):
        raise CallError(f"Backend `{start.backend}` takes only text.")
    ours = engine.store.children.get(start.caller.id)
    depth = max(start.parent_depth, ours.depth if ours else 0) + 1
    if start.max_depth is not None and depth > start.max_depth:
        raise CallError(f"A subagent at depth {depth} would exceed maxDepth {start.max_depth}.")
    template = Template(id="exported", name=start.backend, description=start.backend, backend=start.backend)
    inherits = engine.settings.registry.get(start.backend).inherits_parent_context
    return Request(
        history=await history_of(engine.host, start.caller.id, start.caller.seq if inherits else None),
        prompt="\n".join(block["text"] for block in start.prompt),
        name=start.label or start.backend,
        cwd=Path(start.cwd),
        workspace=Path(start.caller.root),
        sandbox=rights_for(template, start.caller).sandbox,
        output_schema=start.output_schema,
        max_depth=None if start.max_depth is None else start.max_depth - depth,
        state_dir=state_dir(engine.parts.home, start.backend),
        **(start.agent_options or Options()).model_dump(),
    )
