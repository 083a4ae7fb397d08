from contextlib import asynccontextmanager

import pytest

from dsh_subagent_templates import Subagents
from dsh_subagent_templates.testing.conformance import check_provider
from tests.backends.agents import AGENTS

COMMON = {"converses", "asks_its_parent", "gives_structured_output", "keeps_to_the_sandbox"}


@pytest.mark.slow
@pytest.mark.parametrize("kind", AGENTS)
@pytest.mark.sampled(always=["codex"])
async def test_each_real_agent_conforms(kind):
    agent = AGENTS[kind]
    passed = await check_provider(agent.provider, writes=agent.writes, **agent.route)
    assert set(passed) >= COMMON
    assert ("takes_a_message_mid_turn" in passed) == (kind != "acp")
    assert ("locks_its_tools" in passed) == (kind in ("claude-code", "dsh-sdk"))


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["spawn", "fork"])
@pytest.mark.sampled(always=["spawn"])
async def test_dshs_own_sessions_conform(backend):
    @asynccontextmanager
    async def make(model, home):
        async with Subagents(home=home, cwd=home, env={**model.env, "HOME": str(home)}) as subagents:
            yield subagents.registry.get(backend)

    passed = await check_provider(make, writes=AGENTS["dsh-sdk"].writes)
    assert set(passed) >= COMMON | {"takes_a_message_mid_turn", "locks_its_tools"}
    assert ("sees_the_history" in passed) == (backend == "fork")
