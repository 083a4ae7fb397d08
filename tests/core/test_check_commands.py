"""A `verify` is run without a shell."""

import pytest

from dsh_subagent_templates.core.config.models import Template
from dsh_subagent_templates.core.config.validation import parse
from dsh_subagent_templates.core.errors import ConfigError
from tests.stage import template


@pytest.mark.parametrize(
    "words", [["make", "&&", "make", "test"], ["cd", "web"], ["CI=1", "npm", "test"], ["make && make test"]]
)
def test_a_shell_line_is_refused_with_the_form_that_works(words):
    with pytest.raises(ConfigError) as refusal:
        parse(Template, template("coder", verify=words))

    assert f'write [sh, -c, "{" ".join(words)}"]' in str(refusal.value)
    assert Template.model_validate(template("stored", verify=words)).verify == words


@pytest.mark.parametrize("words", [["sh", "-c", "cd web && CI=1 npm test"], ["make", "CI=1"], ["cdk", "synth"]])
def test_other_commands_are_taken(words):
    assert parse(Template, template("coder", verify=words)).verify == words
