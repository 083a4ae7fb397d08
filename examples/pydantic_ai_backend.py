"""A pydantic-ai agent as a subagent that takes follow-ups.

Usage: python examples/pydantic_ai_backend.py deepseek:deepseek-flash
It needs pydantic-ai, with the extra for that model.
"""

import asyncio
import sys
import uuid
from pathlib import Path

from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.models import Model

from dsh_subagent_templates import Subagents, Template
from dsh_subagent_templates.backends import Capabilities, ContinuableProvider, Conversation, Request, Usage


class Chat(Conversation):
    """Keeps its history in a file, so that it can be closed when idle and reopened."""

    def __init__(self, agent: Agent, request: Request) -> None:
        self.id = request.conversation_id or uuid.uuid4().hex
        self.agent, self.request = agent, request
        self.file = Path(request.state_dir or ".", f"{self.id}.json")

    async def turn(self, prompt: str) -> str:
        saved = self.file.read_bytes() if self.file.exists() else b"[]"
        result = await self.agent.run(
            prompt,
            message_history=ModelMessagesTypeAdapter.validate_json(saved),
            instructions="\n\n".join(filter(None, [self.request.persona, self.request.context])),
        )
        self.file.write_bytes(result.all_messages_json())
        self.request.report(Usage(result.usage.input_tokens, result.usage.output_tokens))
        return result.output


class PydanticAI(ContinuableProvider):
    capabilities = Capabilities(persona=True, sandbox=True)  # this agent has no tool that writes

    def __init__(self, name: str, agent: Agent) -> None:
        super().__init__(name)
        self.agent = agent

    async def prepare_continuable(self, request: Request) -> Chat:
        return Chat(self.agent, request)


POET = Template(id="poet", name="Poet", description="Writes verse.", backend="poetry", persona="You write haiku.")


async def main(model: Model | str) -> None:
    async with Subagents([POET], providers=[PydanticAI("poetry", Agent(model))]) as subagents:
        poet = await subagents.spawn("poet", "Write about rain.")
        print((await poet.result()).value)
        await poet.message("Now make it snow.")
        print((await poet.result()).value)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
