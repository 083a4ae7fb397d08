"""All that one home has left behind, and its audit."""

import asyncio
from dataclasses import dataclass, field

from dsh_subagent_templates.checkouts import Checkouts
from dsh_subagent_templates.service.views import open_views
from tests.audit import audit_tree, grow, limits, mailbox, read_logs
from tests.audit.backlog import Night
from tests.audit.checks import Checks
from tests.audit.files import Files
from tests.checkouts.repos import Repo
from tests.soak import counting
from tests.soak.coders import PROJECT, read_files
from tests.soak.load import ESCALATING, STEP_BUDGETS, TASK


@dataclass
class Evidence:
    logs: dict
    tops: list
    reported: dict
    """The tokens that the plugin shows for each child."""
    files: Files
    checks: Checks
    refusals: list
    """The provider's."""
    refused: list
    """What the panel would not do for the user, and why."""
    kills: list
    busy: list = field(default_factory=list)
    yielded: list = field(default_factory=list)
    """By the program, in each of its lives."""
    night: Night | None = None

    def audit(self):
        tops, program, backlog = grow(self.logs, self.tops), mailbox.grow(self.logs), mailbox.grow(self.logs, TASK, str)
        found = audit_tree(tops, STEP_BUDGETS, self.checks.rejected(), ESCALATING)
        mailbox.check(found, program, self.yielded)
        limits.check_totals(found, [*tops, program, backlog], self.reported)
        limits.check_waits(found, self.refusals, self.kills)
        self.checks.audit(found, tops)
        self.files.audit(found, tops, self.checks.rejected(), ESCALATING)
        if self.night:
            self.night.audit(found)
        found.add("left_working", *self.busy)
        placed = {*self.tops, *(child.id for top in (*tops, program, backlog) for child in top.below())}
        ran = {id_ for id_, events in self.logs.items() if any(event["type"] == "turn/end" for event in events)}
        found.add("unexplained", *((id_, "has turns and no parent") for id_ in ran - placed))
        found.seen += counting.events(self, tops)
        return found


def gather(host, tops, load, reviewer, kills=(), **more):
    """From a host that has stopped."""
    reported = look(host, lambda views: {c.id: views.used(c.id).total.tokens.total for c in views.everyone()})
    # The bridge repeats a call that a kill cut, and the repeat may be refused because the first went through.
    void = [it for it, _ in reviewer.refused if not any(k.began <= it.ended and it.began <= k.ended for k in kills)]
    handlings = [it for it in reviewer.handlings if it not in void]
    reviewer.vouch()
    files = Files(
        read_files(host.workspace), _kept(host), asyncio.run(_restored(host)), PROJECT, reviewer.saves, handlings
    )
    checks, refusals = load.coders.checks, load.provider.refusals
    return Evidence(read_logs(host.home), tops, reported, files, checks, refusals, reviewer.refused, [*kills], **more)


def look(host, read):
    async def look():
        async with open_views(host.home) as views:
            return read(views)

    return asyncio.run(look())


def _kept(host):
    repo, kept = Repo(host.workspace), [read_files(it) for it in host.home.glob("subagent-checkouts/*/checkout")]
    for branch in repo.git("for-each-ref", "--format=%(refname)", "refs/heads/subagents").split():
        kept.append(files := {})
        for found in repo.git("grep", "", branch).splitlines():
            _, name, line = found.split(":", 2)
            files[name] = f"{files.get(name, '')}{line}\n"
    return kept


async def _restored(host):
    """Brings back each removed checkout in turn, as `dsh-subagents undo ID` does."""
    checkouts, restored = Checkouts.in_home(host.home), []
    for action in await checkouts.actions():
        if action.kind != "merge" and action.top == str(host.workspace.resolve()):
            checkout = checkouts.around(checkouts.folder / action.label)
            await checkout.discard()
            await checkouts.undo(action)
            restored.append(read_files(checkout.root))
    return restored
