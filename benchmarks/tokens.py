"""What a provider's cache serves, and the size of a step's results and of a run's first request."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.sampling import Rows
from dsh_subagent_templates.testing import ScriptedModel
from tests.stage import Stage, template
from tests.support import Dsh
from tests.support.command import Command
from tests.support.prefix_cache import BYTES_PER_TOKEN, PrefixCache, prompt_of

FIRST_TOKEN_SECONDS, SIBLINGS, CALLS = 1.0, 8, 24
CONFIG = {"templates": [template("heir", backend="fork"), template("plain")], "maxActiveSubagents": CALLS + SIBLINGS}


def in_a_chat(root: Path) -> Rows:
    with ScriptedModel() as model, closing(Stage(model)) as stage, closing(Dsh(root, model, config=CONFIG)) as host:
        model.script = cache = PrefixCache(model.script, FIRST_TOKEN_SECONDS)
        parent = stage.session(host.start())
        parent.next_request()
        parent.wait_until_idle()
        share = cache.share(parent.start("heir", "heir").first_request)
        yield f"| Share of a fork's first request that the cache serves | {share:.0%} |"

        calls = [stage.delegate(f"part {number}", "plain") for number in range(SIBLINGS)]
        parent.call(*calls)
        firsts = [stage.first_request(call.arguments["prompt"]) for call in calls]
        parent.wait_until_idle()
        hits, times = sum(cache.share(it) >= 0.8 for it in firsts), [it.time for it in firsts]
        yield f"| Of {SIBLINGS} siblings that start together, those that the cache serves 80% or more | {hits} |"
        yield f"| … from the first one's request to the last one's, s | {max(times) - min(times):.2f} |"

        results = parent.call(*(stage.delegate(f"piece {number}", "plain") for number in range(CALLS)))
        yield f"| Results of {CALLS} `subagent` calls in one step, bytes | {len(''.join(results).encode()):,} |"


def in_a_run(root: Path) -> Rows:
    with ScriptedModel(lambda _: "Done.") as model:
        Command(root, model)("run", "Say hello.")
        size = len(prompt_of(model.requests[0]))
        yield f"| The top agent's first request in `run`, tokens | {size // BYTES_PER_TOKEN:,} |"


def main() -> None:
    print("| Figure | |\n|---|---|")
    for measure in (in_a_chat, in_a_run):
        with TemporaryDirectory() as root:
            print(*measure(Path(root)), sep="\n", flush=True)


if __name__ == "__main__":
    main()
