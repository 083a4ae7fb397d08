"""What a user does with a project's templates, for the tests of trust."""

import pytest

from dsh_subagent_templates.core.children.checks import find_template
from dsh_subagent_templates.core.config.validation import parse_config
from dsh_subagent_templates.core.errors import CallError
from tests.files.samples import own

FILE = "project/.dsh/subagents.yaml"
CHECKED = own("isolation: worktree\nverify: [make, test]")
REMEDY = "`dsh-subagents trust`"


def catalog(world, cwd=None, **config):
    return world.library.catalog(parse_config(config), cwd or world.project)


def use(world, id_, cwd=None, **config):
    return find_template(catalog(world, cwd, **config), id_).template


def refusal(world, id_, cwd=None, **config):
    with pytest.raises(CallError) as refused:
        use(world, id_, cwd, **config)
    return str(refused.value)


def trust(world, *more):
    result = world.run("trust", "--yes", *more)
    assert result.exit_code == 0, (result.output, result.exception)
    return result.stdout


def start_a_writer(world, cwd=None, **config):
    world.library.hold_guards(parse_config(config), cwd or world.project)
