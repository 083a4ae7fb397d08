import pytest

from dsh_subagent_templates.testing.conformance import check_provider
from tests.backends.agents import AGENTS


@pytest.mark.slow
@pytest.mark.parametrize("kind", AGENTS)
async def test_each_real_agent_conforms(kind):
    agent = AGENTS[kind]
    passed = await check_provider(agent.provider, writes=agent.writes, **agent.route)
    assert {"converses", "asks_its_parent", "gives_structured_output", "keeps_to_the_sandbox"} <= set(passed)
    assert ("takes_a_message_mid_turn" in passed) == (kind != "acp")
