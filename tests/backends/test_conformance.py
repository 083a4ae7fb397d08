from contextlib import AsyncExitStack

import pytest

from dsh_subagent_templates.backends import Registry
from dsh_subagent_templates.testing.conformance import check_provider
from tests.backends.agents import AGENTS
from tests.backends.sessions import Sessions

COMMON = {"converses", "asks_its_parent", "gives_structured_output", "keeps_to_the_sandbox"}


@pytest.mark.slow
@pytest.mark.parametrize("kind", AGENTS)
async def test_each_real_agent_conforms(kind):
    agent = AGENTS[kind]
    passed = await check_provider(agent.provider, writes=agent.writes, **agent.route)
    assert set(passed) >= COMMON
    assert ("takes_a_message_mid_turn" in passed) == (kind != "acp")
    assert ("locks_its_tools" in passed) == (kind in ("claude-code", "dsh-sdk"))


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["spawn", "fork"])
async def test_dshs_own_sessions_conform(backend, tmp_path):
    async with AsyncExitStack() as stack:
        passed = await check_provider(
            lambda model, _: Sessions(backend, model, tmp_path, stack), writes=AGENTS["dsh-sdk"].writes
        )
    assert set(passed) >= COMMON | {"takes_a_message_mid_turn", "locks_its_tools"}
    assert Registry().get(backend).inherits_parent_context == (backend == "fork")
