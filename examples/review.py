"""Review files in parallel, and get typed findings back.

Usage: python examples/review.py FILE...
"""

import asyncio
import sys

from pydantic import BaseModel

from dsh_subagent_templates import Subagents, Template


class Finding(BaseModel):
    line: int
    problem: str


class Review(BaseModel):
    findings: list[Finding]


REVIEWER = Template(
    id="reviewer", name="Reviewer", description="Reviews one file.", inherit_route=True, sandbox="read-only"
)


async def main(files: list[str]) -> None:
    async with Subagents([REVIEWER]) as subagents:
        reviewers = [await subagents.spawn("reviewer", f"Review {file}.", name=file, output=Review) for file in files]
        for reviewer in reviewers:
            answer = await reviewer.result()
            for finding in answer.value.findings:
                print(f"{reviewer.name}:{finding.line}: {finding.problem}")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
