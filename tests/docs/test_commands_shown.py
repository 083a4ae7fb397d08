"""The manual names every command and option, and the commands of the guide to chats work."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from dsh_subagent_templates.cli import app
from dsh_subagent_templates.panel import requests
from tests.cli.running import delegate

DOCS = Path(__file__).parents[2] / "docs"
CHAT = (DOCS / "chat.md").read_text("utf-8")


def commands(group):
    for name, command in getattr(group, "commands", {}).items():
        yield name, command
        yield from commands(command)


def test_the_manual_names_every_command_and_option():
    manual = "\n".join(page.read_text("utf-8") for page in DOCS.glob("*.md"))
    reference = " ".join(re.findall(r"`(.*?)`", (DOCS / "cli.md").read_text("utf-8")))
    found = list(commands(typer.main.get_command(app)))
    options = {it.opts[0] for _, command in found for it in command.params if it.opts[0][0] == "-" and not it.hidden}

    assert "--max-cost" in options and options <= set(re.findall(r"--[\w-]+", manual))
    assert {name for name, _ in found} <= set(re.findall(r"\w+", reference))


def test_the_slash_command_of_the_guide_to_chats_is_understood():
    start = requests.parse_command("session", re.search(r"`/subagent( .*?)`", CHAT)[1])
    assert start.template == "explorer"


@pytest.mark.slow
@pytest.mark.sampled
def test_the_terminal_lines_of_the_guide_to_chats(command, model):
    def script(request):
        if "subagent" not in request.tools:
            return "Done."
        if asked := re.search(r"[Hh]ave an? (explorer|worker)", request.new_text):
            return delegate(f"the-{asked[1]}", "Do it.", asked[1], background=False)
        return f"Heard: {request.results[0]}"

    model.script = script
    lines = re.search(r"in a terminal\n.*?```sh\n(.*?)```", CHAT, re.DOTALL)[1].splitlines()
    first, second, log = (command(*shlex.split(line)[1:]).stdout for line in lines)

    assert "the-explorer" in first and "the-worker" in second
    assert re.findall(r"─ (\S+) +(\w+) +(\w+)", log) == [
        ("the-explorer", "explorer", "completed"),
        ("the-worker", "worker", "completed"),
    ]
