"""Starts a turn on an agent and stays, so that a test can kill it. Arguments: the entry, and the request."""

import asyncio
import json
import sys
from pathlib import Path

from dsh_subagent_templates.backends import Request
from dsh_subagent_templates.backends.loading import build


async def main(entry, fields):
    provider = build("agent", entry.pop("type"), entry)
    request = Request(prompt="Go.", sandbox="danger-full-access", state_dir=Path.home(), **fields)
    print(await (await provider.start(request)).result)


asyncio.run(main(*map(json.loads, sys.argv[1:])))
