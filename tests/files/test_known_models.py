"""When the service asks DSH for its routes."""

from dsh_subagent_templates.core.config.models import Config, Route
from dsh_subagent_templates.core.errors import HostError
from dsh_subagent_templates.service.resources import known_models
from tests.files.samples import claude


async def test_dsh_is_asked_only_for_a_missing_alias_and_a_failure_keeps_the_last_answer(world, monkeypatch):
    answers = [[], [Route(provider="local", model="qwen")], HostError("gone")]

    async def ask():
        if isinstance(answer := answers.pop(0), Exception):
            raise answer
        return answer

    models = known_models.KnownModels(ask)
    plain = world.catalog(importFrom=["claude-code"])
    assert await models.complete(plain, Config()) is plain and len(answers) == 3

    world.write("user/.claude/agents/a.md", claude("model: qwen"))
    at_start, later = (world.catalog(cwd, importFrom=["claude-code"]) for cwd in (world.user, world.project))
    assert await models.complete(at_start, Config()) is at_start
    completed = await models.complete(later, Config())
    assert completed.entries["helper"].template.provider == "local" and completed.problems == ()
    assert await models.complete(later, Config()) is completed and len(answers) == 1

    monkeypatch.setattr(models, "_fresh_until", 0)
    assert await models.complete(later, Config()) is completed and answers == []
