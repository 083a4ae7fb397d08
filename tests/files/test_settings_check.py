"""Whether a configuration is accepted does not depend on where DSH was started."""

import pytest

from dsh_subagent_templates.backends import Registry
from dsh_subagent_templates.service.resources.settings import Settings
from tests.files.samples import own


@pytest.mark.parametrize("started_in", ["project", "."])
async def test_a_row_that_leaves_templates_to_projects_is_accepted_anywhere(world, monkeypatch, caplog, started_in):
    world.write("project/.dsh/agents/helper.md", own())
    monkeypatch.chdir(world.root / started_in)
    settings = Settings(world.home, Registry(), {})
    await settings.apply({"templates": []})

    assert settings.usable and "there is no template except in projects" in caplog.text
    assert list((await settings.catalog(str(world.project))).entries) == ["helper"]

    world.write("home/agents/mine.md", own())
    assert await settings.lacks_templates(settings.config) == []
