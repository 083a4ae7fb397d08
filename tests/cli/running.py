"""What the tests of `run` share."""

import json

from dsh_subagent_templates.testing import Call, Tally
from tests.support import PROVIDERS


def delegate(name, prompt, template="worker", *, background=True):
    return Call("subagent", name=name, template=template, prompt=prompt, run_in_background=background)


def configure(command, model, config, *rows):
    command.write_patch(json.dumps([*model.patch(PROVIDERS), {"id": "subagent-templates", "config": config}, *rows]))


def served(model):
    """The server's own count, in the shape of `totalUsage`."""
    total = sum(model.usage.values(), Tally())
    cached = {"cacheRead": total.cache_read, "cacheWrite": total.cache_write}
    counts = {"input": total.fresh_input + total.cache_read + total.cache_write, "output": total.output}
    return counts | {key: count for key, count in cached.items() if count}
