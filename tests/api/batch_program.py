"""A user's batch, for `killed_batch.py` to kill. It prints each answer as it comes."""

import asyncio
import json
import sys

from pydantic import BaseModel

from dsh_subagent_templates import Subagents

TEMPLATE = {"id": "square", "name": "S", "description": "S.", "inheritRoute": True, "toolFilter": {"allow": ["glob"]}}


class Square(BaseModel):
    square: int


async def main(count):
    async with Subagents([TEMPLATE], run_id="squares") as subagents:
        async for key, answer in subagents.map("square", (f"Square {n}" for n in range(count)), output=Square):
            print(json.dumps([key, answer.value.square if answer.ok else repr(answer)]), flush=True)


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
