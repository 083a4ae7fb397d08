"""axe-core, run on our own parts of the page."""

from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
# Code blocks are DSH's, in its colours.
THEIRS = [".sat-markdown .md-code-block"]


def violations(page, selector=".sat, .sat-chip"):
    """The serious and critical findings within `selector`, one line for each element."""
    assert SCRIPT.exists(), "axe-core is missing: run `npm install`"
    if not page.evaluate("'axe' in window"):
        page.evaluate(SCRIPT.read_text(encoding="utf-8"))
    context = {"include": [selector], "exclude": THEIRS}
    found = page.evaluate("context => axe.run(context, {resultTypes: ['violations']})", context)["violations"]
    return [
        f"{rule['id']}: {node['html'][:150]}: {' '.join(node['failureSummary'].split())}"
        for rule in found
        if rule["impact"] in ("serious", "critical")
        for node in rule["nodes"]
    ]
