"""Runs a template's `verify` on exact files, and says what that shows. It needs no host, so `merge` uses it too."""

import contextlib
import hashlib
import os
import shlex
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...checkouts import Checkout, CheckoutError, Specimen, Verdict
from ...core.changes import CheckResult
from ...core.children import protection
from ...core.children.child import Child
from ...core.errors import CallError
from ...core.wording import backlog_wording, check_wording
from ...store import Store
from .check_turns import Sharing, Turns
from .checkouts import ChildCheckouts
from .surroundings import Surroundings

_CAN_START = ["sh", "-c", 'case $0 in */*) test -x "$0" ;; *) command -v "$0" ;; esac']
_VARIABLE_BYTES = 100_000


@dataclass
class Checker:
    _store: Store
    _checkouts: ChildCheckouts
    _surroundings: Surroundings
    sharing: dict[str, Sharing] = field(default_factory=dict)
    """For each backlog, by the id of its mailbox: how many of its children's checks may run at once."""

    def __post_init__(self) -> None:
        self._turns = Turns(self._store.leases.reserve)

    async def require_program(self, child: Child) -> None:
        """Before a child's first request: refuse a check that could never start."""
        verify, sharing = child.spec.template.verify, self.sharing.get(child.top)
        if (
            verify
            and not (sharing and verify in sharing.tried)
            and not (await self._surroundings.run(child, [*_CAN_START, verify[0]])).passed
        ):
            raise CallError(check_wording.cannot_start(verify[0], isolated=child.spec.isolation is not None))

    async def begin_task(self, child: Child) -> None:
        """A child with no checkout gets a baseline. Outside a Git repository, its check alone judges it."""
        template = child.spec.template
        if template.verify and template.protect != [] and not child.spec.isolation:
            with contextlib.suppress(CheckoutError):
                await self._checkouts.checkouts.take_baseline(await self._baseline(child), Path(child.spec.cwd))

    async def of_work(self, child: Child, *, gave_up: bool = False) -> CheckResult:
        """Check the child's files as they are now. The result is kept with them."""
        work: Specimen | None = None

        async def check(lane: int) -> CheckResult:
            nonlocal work
            if child.spec.isolation:
                work = await self._checkouts.checkout(child).specimen()
            else:
                work = await self._checkouts.checkouts.since_baseline(await self._baseline(child))
            return CheckResult("failed") if gave_up else await self._judge(child, work, lane)

        try:
            checked = await (check(0) if gave_up else self._in_turn(child, check))
            if work and checked.state == "passed" and self._was_undone(child, work):
                return CheckResult("failed", backlog_wording.UNDONE)
            if work:
                await work.note(checked)
            return checked
        except CallError as error:
            return CheckResult("failed", f"could not be run. {error}", mendable=False)

    def _was_undone(self, child: Child, work: Specimen) -> bool:
        """Whether a backlog's task has dropped changes that failed, so that it would pass for one that needs none."""
        terms = child.spec.isolation and child.spec.isolation.terms
        if not (terms and terms.branch and work.delta.tree == work.delta.base):
            return False
        record = self._checkouts.checkout(child).record
        checks = record.checks if record and not record.merges else {}
        return any(it.state == "failed" for tree, it in checks.items() if tree != work.delta.tree)

    async def of_merge(self, child: Child, result: Specimen) -> CheckResult:
        """Check what a merge would give. Call it within `turn`."""
        checked = replace(await self._judge(child, result), at_merge=True)
        if checked.state == "failed" and not (await self._in_copy(child, result.unchanged)).passed:
            return replace(checked, mendable=False)
        await result.note(checked)
        return checked

    async def of_landing(self, child: Child, commit: Specimen) -> CheckResult:
        """Check a commit that is meant for a branch. A failure is not noted, since what it rests on may never land."""

        async def check(lane: int) -> CheckResult:
            checked = replace(await self._judge(child, commit, lane), at_merge=True)
            # A backlog's branch is known to pass, and a task's own check is meant to fail without the task.
            if checked.state == "failed" and not (child.spec.isolation and child.spec.isolation.terms):
                return replace(checked, mendable=(await self._in_copy(child, commit.unchanged, lane=lane)).passed)
            return checked

        if (checked := await self._in_turn(child, check)).state != "failed":
            await commit.note(checked)
        return checked

    async def of_start(self, child: Child) -> Verdict:
        """Try the check on the commit that a child would start from. The child need not be on record."""
        isolation = child.spec.isolation
        assert isolation and isolation.terms
        checkout, sharing = self._checkouts.checkout(child), self.sharing.get(child.top, Sharing(1))
        async with self.turn(child), sharing.watching(self._copy(child, 0).root, closely=True):
            await checkout.erase()  # what a crash left
            try:
                await checkout.create(Path(isolation.source), isolation.terms.start)
                verdict = await self._in_copy(child, await checkout.specimen())
                sharing.tried += [child.spec.template.verify or []] * verdict.passed
                return verdict
            finally:
                await checkout.erase()

    async def try_out(self, child: Child) -> Verdict:
        """Try the check on a copy of the folder of a child that has no checkout. It need not be on record."""
        async with self.turn(child):
            checkouts, baseline = self._checkouts.checkouts, await self._baseline(child)
            await checkouts.take_baseline(baseline, Path(child.spec.cwd))
            files = await checkouts.since_baseline(baseline)
            assert files
            return await self._in_copy(child, files)

    @contextlib.asynccontextmanager
    async def turn(self, child: Child) -> AsyncIterator[None]:
        """Within this no other check runs for the child's repository, in any process."""
        async with self._turns.take(self._place(child)):
            yield

    async def _in_turn(self, child: Child, check: Callable[[int], Awaitable[CheckResult]]) -> CheckResult:
        """A backlog's checks run side by side. What they may have done to each other's result is tried again alone."""
        sharing, failed = self.sharing.get(child.top), False
        if sharing and sharing.width > 1 and child.spec.isolation:
            taking = self._turns.take(self._place(child), sharing)
            async with taking as turn, sharing.watching(self._copy(child, turn.lane).root):
                checked = await check(turn.lane)
            failed = checked.state != "passed"
            if not (turn.had_company and (failed or sharing.width == 1)):
                return checked
        async with self.turn(child):
            checked = await check(0)
        if sharing and failed and checked.state == "passed":
            sharing.go_alone("a check failed beside others, and passed alone")
        return checked

    async def _judge(self, child: Child, work: Specimen | None, lane: int = 0) -> CheckResult:
        changed = await work.changed() if work else []
        edited = list[str]()
        if work and child.spec.isolation:
            verdict = await self._in_copy(child, work, changed, lane=lane)
            if not verdict.passed and protection.manifests(changed):
                verdict = await self._in_copy(child, work, changed, own_packages=True, lane=lane)
                edited.append(check_wording.OWN_PACKAGES)
        else:
            verdict = await self._run(child, changed)
        if not verdict.passed:
            return CheckResult("failed", verdict.ending, verdict.output)
        if work and (judges := await self._all_judges(child, work, changed)):
            original = await self._in_copy(
                child, await work.without(judges), changed, own_packages=bool(edited), lane=lane
            )
            edited += [] if original.passed else judges
        return CheckResult("edited", edited=tuple(edited)) if edited else CheckResult("passed")

    async def _all_judges(self, child: Child, work: Specimen, changed: list[str]) -> list[str]:
        judges = {path for it in (child, *_further(child)) for path in await self._judges(it, work, changed)}
        return [path for path in changed if path in judges]

    async def _judges(self, child: Child, work: Specimen, changed: list[str]) -> list[str]:
        """Those of the changed files that judge the work. Added ones count, since a new test can disarm the others."""
        template, top, subfolder = child.spec.template, work.origin.top, work.origin.subfolder
        subfolder = "." if "verify" in child.spec.from_top else subfolder
        if not changed or template.protect == []:
            return []
        if template.protect:
            judges = set[str]().union(*await work.matching(template.protect))
        else:
            named, modules = protection.named_by(template.verify or [""], str(top), subfolder)
            judges, settings = modules | await work.existed(named.intersection(changed)), protection.settings(subfolder)
            if set(changed).isdisjoint(set[str]().union(*await work.matching([*settings, *protection.TESTS]))):
                return [path for path in changed if path in judges]
            judges = judges.union(*await work.matching(settings))
            before, after = await work.matching(protection.TESTS)
            judges |= before | after if before else set()  # a project's first tests take the place of none
        return [path for path in changed if path in judges]

    async def _in_copy(
        self,
        child: Child,
        files: Specimen,
        changed: Sequence[str] = (),
        *,
        own_packages: bool = False,
        lane: int = 0,
    ) -> Verdict:
        """Run the check in a new checkout of these files alone, as a child of its own would."""
        copy, id_ = self._copy(child, lane), self._copy_id(child, lane)
        folders = {"root": str(copy.root), "cwd": str(copy.root / files.origin.subfolder)}
        runner = replace(child, id=id_, spec=child.spec.model_copy(update=folders))
        await self._surroundings.release(runner)  # what a crash left
        try:
            async with copy.holding(files, own_packages=own_packages):
                try:
                    await self._surroundings.acquire(runner, is_clean_copy=True)
                except CheckoutError:
                    raise
                except CallError as error:  # the change may have broken the template's `setup`
                    return Verdict(False, "could not be run", str(error))
                verdict = await self._run_all(runner, changed)
        finally:
            await self._surroundings.release(runner)
        top = child.spec.root if child.spec.isolation else files.origin.top
        return replace(verdict, output=verdict.output.replace(str(copy.root), str(top)))

    async def _run_all(self, child: Child, changed: Sequence[str]) -> Verdict:
        verdict = await self._run(child, changed)
        for further in _further(child) if verdict.passed else ():
            if not (found := await self._run(further, changed)).passed:
                command = shlex.join(further.spec.template.verify or [])[:500]
                return replace(found, ending=f"passed, but `{command}` {found.ending}")
        return verdict

    async def _run(self, child: Child, changed: Sequence[str]) -> Verdict:
        verdict = await self._surroundings.run(child, child.spec.template.verify or [], _variables(child, changed))
        if verdict.passed and (copy := await self._surroundings.installed_copy(child, changed)):
            return Verdict(False, check_wording.installed_copy(*copy))
        return verdict

    def _copy(self, child: Child, lane: int) -> Checkout:
        return self._checkouts.checkouts.of(self._copy_id(child, lane))

    def _copy_id(self, child: Child, lane: int) -> str:
        return f"check-{self._place(child)}" + (f"-{lane}" if lane else "")

    async def _baseline(self, child: Child) -> Path:
        return await self._surroundings.own_folder(child) / "baseline"

    def _place(self, child: Child) -> str:
        """Names the user's folder that the child's work is for."""
        first = self._store.children.get(child.ancestors[1]) if len(child.ancestors) > 1 else None
        spec = (first or child).spec
        return hashlib.sha256(os.fsencode(spec.isolation.top if spec.isolation else spec.root)).hexdigest()[:12]


def _further(child: Child) -> list[Child]:
    """The child once more for each further check that its terms name, with that as its `verify`."""
    spec, found = child.spec, []
    for check in spec.isolation.terms.also if spec.isolation and spec.isolation.terms else ():
        from_top = (*(key for key in spec.from_top if key != "verify"), *["verify"] * check.from_top)
        template = spec.template.model_copy(update={"verify": check.verify, "protect": check.protect})
        found.append(replace(child, spec=spec.model_copy(update={"template": template, "from_top": from_top})))
    return found


def _variables(child: Child, changed: Sequence[str]) -> dict[str, str]:
    """A list that is too long for a variable is left out, since a part of it would mislead."""
    files = "\n".join(changed)
    fits = len(os.fsencode(files)) <= _VARIABLE_BYTES
    return {"SUBAGENT_NAME": child.name, **({"SUBAGENT_CHANGED_FILES": files} if fits else {})}
