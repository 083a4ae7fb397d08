"""The terminal session in both READMEs is what the commands print, apart from ids, times, prices and paths."""

import re
import shlex
from pathlib import Path

import pytest

from dsh_subagent_templates.testing import Reply
from tests.cli.running import delegate

ROOT = Path(__file__).parents[2]
SESSION, CHINESE = (
    re.search(r"```console\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)[1]
    for page in ("README.md", "README.zh.md")
)
CHANGING = r"\b[0-9a-f]{8}\b|\$[\d.]+|[\d.]+ ?s\b|\d{4}-\d\d-\d\d \d\d:\d\d|(?<= )[~/]\S*"


def script(request):
    if request.prompt == "Time each build step.":
        return Reply("Linking takes 80% of it.", input_tokens=18_000, output_tokens=200)
    part = delegate("timer", "Time each build step.", "explorer", background=False)
    return Reply("The linker is the slow part." if request.step else part, input_tokens=6000, output_tokens=100)


def steady(text):
    return [line.split() for line in re.sub(CHANGING, "_", text).splitlines() if line.strip()]


@pytest.mark.slow
@pytest.mark.sampled
def test_the_readmes_show_a_capped_run_and_its_log(command, model):
    model.script = script
    steps = re.findall(r"^\$ dsh-subagents (.*)\n((?:(?!\$ ).*\n)*)", SESSION, re.MULTILINE)
    assert [line.split()[0] for line, _ in steps] == ["run", "log"] and CHINESE == SESSION
    for line, shown in steps:
        done = command(*shlex.split(line))
        *progress, total = done.stderr.splitlines(keepends=True) or [""]
        printed = "".join([*progress, done.stdout, total])
        assert steady(printed) == steady(shown), printed


@pytest.mark.parametrize("readme", ["README.md", "README.zh.md"])
@pytest.mark.parametrize("page", ["docs/models.md", "docs/mcp.md"])
def test_the_readmes_repeat_the_first_commands_that_other_tests_run(readme, page):
    first = re.search(r"```sh\n.*?```", (ROOT / page).read_text("utf-8"), re.DOTALL)[0]

    assert first in (ROOT / readme).read_text("utf-8")
