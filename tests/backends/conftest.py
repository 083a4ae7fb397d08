import pytest

from dsh_subagent_templates.backends import Registry, Request
from tests.backends.agents import AGENTS


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "workspace").mkdir(exist_ok=True)
    return tmp_path / "workspace"


@pytest.fixture
async def converse(tmp_path, workspace, model):
    """Opens a conversation with a real agent, and closes it afterwards."""
    opened = []

    async def open_(kind, options=None, **fields):
        home = tmp_path / "agent-home"
        home.mkdir(exist_ok=True)
        registry = Registry([AGENTS[kind].provider(model, home, **(options or {}))])
        request = Request(**{"cwd": workspace, "state_dir": home, **AGENTS[kind].route, **fields})
        opened.append(await registry.open(kind, request))
        return opened[-1]

    yield open_
    for conversation in opened:
        await conversation.close()
