"""A user's batch, for `test_overnight.py`. It prints each answer as it comes."""

import asyncio
import json
import sys

from dsh_subagent_templates import Subagents

TEMPLATE = {"id": "item", "name": "I", "description": "I.", "inheritRoute": True, "toolFilter": {"allow": ["glob"]}}


async def main(count, stall_seconds):
    async with Subagents([TEMPLATE], run_id="night", config={"stallSeconds": stall_seconds}) as subagents:
        async for key, answer in subagents.map("item", (f"Item {n}" for n in range(count))):
            print(json.dumps([key, answer.text if answer.ok else answer.cause_code]), flush=True)


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
