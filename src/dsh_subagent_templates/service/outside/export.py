"""Offers a backend to DSH's own subagent service, where a child is one run with no session."""

import json
from dataclasses import dataclass
from pathlib import Path

from ...backends import Provider, Registry, Request, Result
from ...core.children.child import rights_for
from ...core.config.models import Template
from ...core.errors import CallError
from ...host.client import Host
from ...host.outside_protocol import AgentOptions, Export, ExportCapabilities, ExportRun, RunOutcome
from ...host.protocol import TextBlock
from ...store import Store
from ..ledger import Feed
from ..resources.hiding import hidden_from
from ..resources.schema_checks import SchemaChecks
from .agent import as_result, state_dir
from .inherited import history_of


@dataclass
class Exports:
    _host: Host
    _store: Store
    _feed: Feed
    _registry: Registry
    _schemas: SchemaChecks

    async def changed(self, known: list[Export] | None) -> list[Export]:
        """The exported backends, as soon as they differ from `known`."""

        def now() -> list[Export]:
            return [_describe(provider) for provider in self._registry.exported()]

        await self._feed.until(lambda: now() != known)
        return now()

    async def run(self, start: ExportRun) -> RunOutcome:
        try:
            started = await self._registry.start(start.backend, await self._request(start))
            try:
                result = await started.result
            finally:
                await started.dispose()
        except Exception as error:
            result = as_result(error)
        structured = None
        if start.output_schema is not None and result.stop_reason == "completed":
            answer = await self._schemas.read(result.text, start.output_schema)
            if answer.mistake:
                result = Result(result.text, "error", f"its answer does not match the schema: {answer.mistake}")
            else:
                structured = json.loads(answer.json)
        output = [TextBlock(text=result.text).dump()] if result.text else []
        return RunOutcome(
            output=output, stop_reason=result.stop_reason, structured=structured, diagnostic=result.error or None
        )

    async def _request(self, start: ExportRun) -> Request:
        if any(block["type"] != "text" for block in start.prompt):
            raise CallError(f"Backend `{start.backend}` takes only text.")
        ours = self._store.children.get(start.caller.id)
        depth = max(start.parent_depth, ours.depth if ours else 0) + 1
        if start.max_depth is not None and depth > start.max_depth:
            raise CallError(f"A subagent at depth {depth} would exceed maxDepth {start.max_depth}.")
        template = Template(id="exported", name=start.backend, description=start.backend, backend=start.backend)
        inherits = self._registry.get(start.backend).inherits_parent_context
        above = ours.spec if ours else None
        return Request(
            hide=(above.hiding.entries if above and above.hiding else ()) or None,
            hidden=hidden_from(above, self._store.home),
            history=await history_of(self._host, start.caller.id, start.caller.seq if inherits else None),
            prompt="\n".join(block["text"] for block in start.prompt),
            name=start.label or start.backend,
            cwd=Path(start.cwd),
            workspace=Path(start.caller.root),
            sandbox=rights_for(template, start.caller).sandbox,
            output_schema=start.output_schema,
            max_depth=None if start.max_depth is None else start.max_depth - depth,
            state_dir=state_dir(self._store.home, start.backend),
            **(start.agent_options or AgentOptions()).model_dump(),
        )


def _describe(provider: Provider) -> Export:
    able = provider.capabilities
    capabilities = ExportCapabilities(
        agent_options=able.agent_options,
        agent_preset=False,
        output_schema=able.output_schema,
        depth_limit=able.depth_limit,
    )
    return Export(
        name=provider.name, inherits_parent_context=provider.inherits_parent_context, capabilities=capabilities
    )
