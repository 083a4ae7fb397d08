"""Presents `spawn` and `fork` on a real DSH as providers, with the capabilities that the registry claims."""

import asyncio
from contextlib import AsyncExitStack

from dsh_subagent_templates import Subagents, Template
from dsh_subagent_templates.backends import ContinuableProvider, Conversation, Registry, Result, Usage

STOP_REASONS = {"completed": "completed", "max-tokens": "max-tokens", "interrupted": "aborted"}


class Sessions(ContinuableProvider):
    def __init__(self, backend, model, home, stack: AsyncExitStack):
        super().__init__(f"real-{backend}")
        self.capabilities = Registry().get(backend).capabilities
        self.backend, self.home, self.stack = backend, home, stack
        self.env = {**model.env, "HOME": str(home)}
        self.children, self.host, self.starting = {}, None, asyncio.Lock()

    async def prepare_continuable(self, request):
        async with self.starting:
            if self.host is None:
                host = Subagents(cwd=request.cwd, home=self.home, env=self.env)
                self.host = await self.stack.enter_async_context(host)
        return Child(self, request)


class Child(Conversation):
    def __init__(self, owner, request):
        self.owner, self.request, self.id = owner, request, request.conversation_id

    async def turn(self, prompt):
        request, children = self.request, self.owner.children
        if self.id:
            await children[self.id].message(prompt)
        else:
            asked = {key: getattr(request, key) for key in ("persona", "tool_filter", "output_schema", "sandbox")}
            given = {key: value for key, value in asked.items() if value is not None}
            template = Template(
                id="t", name="T", description="D", inherit_route=True, backend=self.owner.backend, **given
            )
            child = await self.owner.host.spawn(template, prompt)
            self.id, children[child.name] = child.name, child
        try:
            answer = await children[self.id].result()
        except asyncio.CancelledError:
            await children[self.id].interrupt()
            await children[self.id].result()
            raise
        request.report(Usage(answer.usage.input, answer.usage.output))
        for question in answer.questions:
            await request.ask_parent(question)
        return Result(answer.text, STOP_REASONS.get(answer.outcome, "error"), answer.cause)

    async def steer(self, message):
        child = self.owner.children[self.id]
        if working := await child.status() == "working":
            await child.message(message)
        return working
