"""What `run` prints now and then when there is no terminal for its live table."""

import asyncio

from dsh_subagent_templates.api.totals import Totals
from dsh_subagent_templates.cli.render import progress
from dsh_subagent_templates.core.children.usage import Tokens
from tests.simulated.agent import HANG
from tests.simulated.machine import delegate


def test_a_line_each_minute_says_what_works_and_what_it_has_cost(machine, capsys):
    host = machine({"stallSeconds": 0}, top=[delegate("slow", "plain")], slow=[HANG])
    host.sleep(1)
    shown = progress.Progress(None)
    shown.see(host.view("slow"))

    async def no_events_for(seconds):
        await asyncio.sleep(seconds)
        for event in ():
            yield event

    host.run(shown.follow(no_events_for(150), lambda: Totals(usage=Tokens(input=1200), cost=0.25)))

    lines = capsys.readouterr().err.splitlines()
    assert len(lines) == 2 and lines[0].startswith("1 working; 1,200 tokens, $0.25;") and lines[0].endswith(": slow")
