import pytest

from dsh_subagent_templates import Subagents
from tests.backlog.crew import Crew, configuration
from tests.checkouts.conftest import checkouts, repo, scratch, team  # noqa: F401

NOT_BROKEN = ["sh", "-c", "! cat broken 2>/dev/null"]


@pytest.fixture
def crew(model):
    return Crew(model)


@pytest.fixture
def start(scratch, repo, model):  # noqa: F811
    def start(verify=NOT_BROKEN, width=4, templates=(), **options):
        config = configuration(verify, width, templates)
        return Subagents(config=config, cwd=repo.top, home=scratch / "home", env=model.env, **options)

    return start
