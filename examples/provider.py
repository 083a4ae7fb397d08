"""A subagent that is a Python function, which a model delegates to as to any other."""

from dsh_subagent_templates import BlockingSubagents, Subagents, Template
from dsh_subagent_templates.backends import Capabilities, Provider, Request, Run


class WordCounter(Provider):
    name = "word-counter"
    capabilities = Capabilities(sandbox=True, hide=True)  # it neither writes nor reads files

    async def start(self, request: Request) -> Run:
        return Run(self.count(request.prompt))

    async def count(self, text: str) -> str:
        return f"{len(text.split())} words"


COUNTER = Template(id="counter", name="Counter", description="Counts the words of its prompt.", backend="word-counter")

if __name__ == "__main__":
    with BlockingSubagents(Subagents([COUNTER], providers=[WordCounter()])) as subagents:
        print(subagents.run("Have the counter count: to be or not to be").value)
