import tempfile
from pathlib import Path

import pytest

from dsh_subagent_templates.checkouts import Checkouts
from dsh_subagent_templates.service.offline import check_database, open_checkouts
from tests.checkouts.checking import Team
from tests.checkouts.repos import LINES, Repo


@pytest.fixture
def scratch(monkeypatch):
    """Not under /tmp, which DSH's sandbox treats in a way of its own. Git sees no user's settings."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", f"{folder}/gitconfig")
        monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        monkeypatch.setenv("XDG_CONFIG_HOME", f"{folder}/xdg")
        yield Path(folder).resolve()


@pytest.fixture
def repo(scratch):
    return Repo.init(scratch / "repo", {"a.txt": LINES, "src/b.txt": "b\n", ".gitignore": "*.log\n"})


@pytest.fixture
def checkouts(scratch):
    return Checkouts(scratch / "checkouts")


@pytest.fixture
def start(checkouts):
    """Makes a checkout, and returns it with its files."""

    async def start(parent, owner="child"):
        checkout = checkouts.of(owner)
        await checkout.create(parent.top)
        return checkout, Repo(checkout.root)

    return start


@pytest.fixture
async def team(scratch, repo):
    await check_database(scratch / "home")
    async with open_checkouts(scratch / "home") as merging:
        yield Team(merging, repo)
