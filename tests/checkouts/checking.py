"""Children with a check, on real Git and in the real sandbox, with no DSH: the test writes their files."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from dsh_subagent_templates.core.children.child import Child, Rights, Spec
from dsh_subagent_templates.core.children.isolation import Isolation
from dsh_subagent_templates.core.config.models import Template
from dsh_subagent_templates.core.life.states import SessionState
from dsh_subagent_templates.service.offline import Merging
from tests.checkouts.repos import Repo
from tests.stage import template


@dataclass
class Team:
    merging: Merging
    repo: Repo

    @property
    def checker(self):
        return self.merging._checker

    async def hire(self, name, verify, *, isolated=True, **keys):
        """Returns the child, and its files."""
        store, top, id_ = self.merging._store, str(self.repo.top), f"subagent-{name}"
        checkouts = self.merging._checkouts
        root = str(checkouts.checkouts.of(id_).root) if isolated else top
        spec = Spec(
            template=Template.model_validate(template("coder", verify=verify, **keys)),
            root=root,
            cwd=root,
            rights=Rights(sandbox="workspace-write"),
            isolation=Isolation(source=top, top=top) if isolated else None,
        )
        async with self.merging._ledger.write():
            store.children.add(child := Child(id_, ("top",), name, spec, SessionState.IDLE, 0), None)
        await checkouts.acquire(child)
        await self.checker._surroundings.acquire(child)
        await self.checker.begin_task(child)
        return store.children.get(id_), Repo(Path(root))

    async def finish(self, name, verify, files, **keys):
        """Returns the child, and what the check says of these changes."""
        child, own = await self.hire(name, verify, **keys)
        await asyncio.to_thread(files if callable(files) else lambda it: it.write(files), own)
        return child, await self.checker.of_work(child)

    async def state(self, child):
        return self.merging.check(child, await self.merging.waiting(child))

    async def merge(self, child, **options):
        return await self.merging.merge(child, None, **options)
