"""What Python accepts from the page and the slash command."""

import re
from pathlib import Path

import pytest

from dsh_subagent_templates.core.errors import CallError
from dsh_subagent_templates.panel import requests


@pytest.mark.parametrize(
    ("text", "name", "prompt"),
    [
        (" worker Note: keep\nboth lines", "", "Note: keep\nboth lines"),
        (" worker:审查 看看：这个", "审查", "看看：这个"),
        ("worker：审查\u3000看看", "审查", "看看"),
        (" worker: do it", "", "do it"),
        (' worker:"my \\"own\\" helper" say "hi" twice', 'my "own" helper', 'say "hi" twice'),
        (' worker:"open do it', '"open', "do it"),
    ],
)
def test_a_command_loses_no_word_of_its_task(text, name, prompt):
    start = requests.parse_command("session", text)
    assert (start.template, start.name, start.prompt) == ("worker", name, prompt)


@pytest.mark.parametrize("text", ["", " worker", " worker:name  \n", " :name task"])
def test_an_incomplete_command_gets_the_usage(text):
    with pytest.raises(CallError, match="Write /subagent <template>"):
        requests.parse_command("session", text)


def test_the_commands_in_the_manual_are_understood():
    manual = (Path(__file__).parents[2] / "docs" / "web.md").read_text(encoding="utf-8")
    starts = [requests.parse_command("session", text) for text in re.findall(r"^/subagent(.*)", manual, re.M)]
    assert [(start.template, start.name) for start in starts] == [
        ("explorer", ""),
        ("reviewer", "second-opinion"),
        ("worker", "release notes"),
    ]


@pytest.mark.parametrize("params", [None, {"action": "reboot"}, {"action": "delete", "child": 7}])
def test_a_request_of_another_shape_is_refused(params):
    with pytest.raises(CallError, match="not understood"):
        requests.parse(requests.CALL, params)
