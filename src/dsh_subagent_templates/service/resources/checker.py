"""Runs a template's `verify` on exact files, and says what that shows. It needs no host, so `merge` uses it too."""

import contextlib
import hashlib
import os
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ...checkouts import Checkout, CheckoutError, Specimen, Verdict
from ...core.changes import CheckResult
from ...core.children import protection
from ...core.children.child import Child
from ...core.errors import CallError
from ...core.wording import check_wording
from ...store import Store
from .checkouts import ChildCheckouts
from .surroundings import Surroundings

_CAN_START = ["sh", "-c", 'case $0 in */*) test -x "$0" ;; *) command -v "$0" ;; esac']
_VARIABLE_BYTES = 100_000


@dataclass
class Checker:
    _store: Store
    _checkouts: ChildCheckouts
    _surroundings: Surroundings

    async def require_program(self, child: Child) -> None:
        """Before a child's first request: refuse a check that could never start."""
        verify = child.spec.template.verify
        if verify and not (await self._surroundings.run(child, [*_CAN_START, verify[0]])).passed:
            raise CallError(check_wording.cannot_start(verify[0], isolated=child.spec.isolation is not None))

    async def begin_task(self, child: Child) -> None:
        """A child with no checkout gets a baseline. Outside a Git repository, its check alone judges it."""
        template = child.spec.template
        if template.verify and template.protect != [] and not child.spec.isolation:
            with contextlib.suppress(CheckoutError):
                await self._checkouts.checkouts.take_baseline(await self._baseline(child), Path(child.spec.cwd))

    async def of_work(self, child: Child, *, gave_up: bool = False) -> CheckResult:
        """Check the child's files as they are now. The result is kept with them."""
        try:
            async with self.turn(child):
                if child.spec.isolation:
                    work: Specimen | None = await self._checkouts.checkout(child).specimen()
                else:
                    work = await self._checkouts.checkouts.since_baseline(await self._baseline(child))
                checked = CheckResult("failed") if gave_up else await self._judge(child, work)
                if work:
                    await work.note(checked)
                return checked
        except CallError as error:
            return CheckResult("failed", f"could not be run. {error}", mendable=False)

    async def of_merge(self, child: Child, result: Specimen) -> CheckResult:
        """Check what a merge would give. Call it within `turn`."""
        checked = replace(await self._judge(child, result), at_merge=True)
        if checked.state == "failed" and not (await self._in_copy(child, result.unchanged)).passed:
            return replace(checked, mendable=False)
        await result.note(checked)
        return checked

    async def try_out(self, child: Child) -> Verdict:
        """Run the check on a copy of the files in the child's folder as they are. The child need not be on record."""
        async with self.turn(child):
            await self._checkouts.checkouts.take_baseline(baseline := await self._baseline(child), Path(child.spec.cwd))
            files = await self._checkouts.checkouts.since_baseline(baseline)
            assert files is not None
            return await self._in_copy(child, files)

    @contextlib.asynccontextmanager
    async def turn(self, child: Child) -> AsyncIterator[None]:
        """One check runs at a time for a repository, in all processes.

        Two at once could share a port or a database, and one could then fail, or pass, on the other's code.
        """
        async with self._store.leases.reserve(f"check-{self._place(child)}"):
            yield

    async def _judge(self, child: Child, work: Specimen | None) -> CheckResult:
        changed = await work.changed() if work else []
        variables, edited = _variables(child, changed), list[str]()
        if work and child.spec.isolation:
            verdict = await self._in_copy(child, work, variables)
            if not verdict.passed and protection.manifests(changed):
                verdict = await self._in_copy(child, work, variables, own_packages=True)
                edited.append(check_wording.OWN_PACKAGES)
        else:
            verdict = await self._run(child, variables)
        if not verdict.passed:
            return CheckResult("failed", verdict.ending, verdict.output)
        if work and (judges := await self._judges(child, work, changed)):
            original = await self._in_copy(child, await work.without(judges), variables, own_packages=bool(edited))
            edited += [] if original.passed else judges
        return CheckResult("edited", edited=tuple(edited)) if edited else CheckResult("passed")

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
            judges = modules.union(await work.existed(named), *await work.matching(protection.settings(subfolder)))
            before, after = await work.matching(protection.TESTS)
            judges |= before | after if before else set()  # a project's first tests take the place of none
        return [path for path in changed if path in judges]

    async def _in_copy(
        self, child: Child, files: Specimen, variables: Mapping[str, str] | None = None, *, own_packages: bool = False
    ) -> Verdict:
        """Run the check in a new checkout of these files alone, as a child of its own would."""
        copy: Checkout = self._checkouts.checkouts.of(id_ := f"check-{self._place(child)}")
        folders = {"root": str(copy.root), "cwd": str(copy.root / files.origin.subfolder)}
        runner = replace(child, id=id_, spec=child.spec.model_copy(update=folders))
        await self._surroundings.release(runner)  # what a crash left
        try:
            async with copy.holding(files, own_packages=own_packages):
                try:
                    await self._surroundings.acquire(runner)
                except CheckoutError:
                    raise
                except CallError as error:  # the change may have broken the template's `setup`
                    return Verdict(False, "could not be run", str(error))
                verdict = await self._run(runner, variables or _variables(child, []))
        finally:
            await self._surroundings.release(runner)
        top = child.spec.root if child.spec.isolation else files.origin.top
        return replace(verdict, output=verdict.output.replace(str(copy.root), str(top)))

    async def _run(self, child: Child, variables: Mapping[str, str]) -> Verdict:
        verdict = await self._surroundings.run(child, child.spec.template.verify or [], variables)
        if verdict.passed and (package := await self._surroundings.frozen_install(child)):
            return Verdict(False, check_wording.frozen_install(package))
        return verdict

    async def _baseline(self, child: Child) -> Path:
        return await self._surroundings.own_folder(child) / "baseline"

    def _place(self, child: Child) -> str:
        """Names the user's folder that the child's work is for."""
        first = self._store.children.get(child.ancestors[1]) if len(child.ancestors) > 1 else None
        spec = (first or child).spec
        return hashlib.sha256(os.fsencode(spec.isolation.top if spec.isolation else spec.root)).hexdigest()[:12]


def _variables(child: Child, changed: list[str]) -> dict[str, str]:
    """A list that is too long for a variable is left out, since a part of it would mislead."""
    files = "\n".join(changed)
    fits = len(os.fsencode(files)) <= _VARIABLE_BYTES
    return {"SUBAGENT_NAME": child.name, **({"SUBAGENT_CHANGED_FILES": files} if fits else {})}
