"""How long template files take to load, to check for changes and to search."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from dsh_subagent_templates.core.config.models import Config
from dsh_subagent_templates.core.config.search import search
from dsh_subagent_templates.files import Library
from dsh_subagent_templates.files.discovery.watch import TICK_NS

AGENT = """\
---
name: expert-{number}
description: "{description}"
tools: Read, Write, Edit, Bash, Glob, Grep
model: sonnet
---
{persona}
"""


def milliseconds(work: Callable[[], object]) -> str:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return f"{statistics.median(times) * 1000:,.0f} ms"


def measure(count: int, root: Path) -> str:
    os.environ["CLAUDE_CONFIG_DIR"] = str(root)
    (root / "agents").mkdir()
    for number in range(count):
        description = f"Use this agent to design, review and test part {number} of a large system. " * 4
        text = AGENT.format(number=number, description=description, persona="Work with care.\n" * 400)
        (root / "agents" / f"{number}.md").write_text(text)
    time.sleep(TICK_NS / 1e9)
    config, home = Config(import_from=["claude-code"], starters=False), root / "home"
    library = Library(home)
    entries = library.catalog(config, None).entries.values()
    assert len(entries) == count
    cells = [
        f"{count:,}",
        milliseconds(lambda: Library(home).catalog(config, None)),
        milliseconds(lambda: library.catalog(config, None)),
        milliseconds(lambda: search(entries, "review part 77")),
    ]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    print("| Files | First load | No change | A query |\n|---|---|---|---|")
    for count in (500, 5000):
        with tempfile.TemporaryDirectory() as folder:
            print(measure(count, Path(folder)))
