"""What a child's commands have around them: a temporary folder, caches, variables, and a checkout's dependencies."""

import asyncio
import functools
import hashlib
import shlex
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal
from weakref import WeakValueDictionary

from ...checkouts import Checkout, SetUps, Site, Verdict, delete_tree, installed_copies, verify
from ...core.children.child import Child
from ...core.children.hiding import Hiding
from ...core.errors import CallError
from ...core.limits import VERIFY_SECONDS
from ...core.wording import check_wording, hiding_wording
from ...host import methods
from ...host.calls import PeerCall
from ...host.protocol import Confinement, HiddenFiles, Nothing, Wrapping
from ...host.rpc import log_failure
from ...sandbox import Hidden, Policy, View, environment, keeper_command, spills, this_machine, views
from ...sandbox.keeper.hide import SEATBELT, inode_names
from ...sandbox.keeper.view import STARTUP
from .checkouts import ChildCheckouts
from .hiding import hidden_from

_WITH_PYTHON_PATH = 'export PYTHONPATH="$0${PYTHONPATH:+:$PYTHONPATH}"; exec "$@"'
_OPEN_SEATBELT = [SEATBELT, "-p", "(version 1) (allow default)", "--"]


@dataclass
class Surroundings:
    _home: Path
    _host: PeerCall | None
    """None in a command that runs no DSH."""
    _checkouts: ChildCheckouts
    _locks: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    def __post_init__(self) -> None:
        self._set_ups = SetUps(self._checkouts.checkouts.folder / "set-ups")

    async def close(self) -> None:
        await self._set_ups.close()

    async def acquire(self, child: Child, *, is_clean_copy: bool = False) -> None:
        """After its checkout, and before its first request. Safe to repeat.

        `is_clean_copy` says that it stands for a check. Only there is a result of `setup` kept for others.
        """
        spec, site = child.spec, None
        if (checkout := self._checkout(child)) and not views.has_view(checkout.view):
            is_confined = spec.rights.sandbox != "danger-full-access" and not spec.template.outside
            await checkout.provide(layered=is_confined and await self._is_our_sandbox())
            site = await self._site(child) if spec.template.setup else None
        if spec.template.setup:
            async with self._lock(f"setup {spec.root}"):
                await self._set_up(child, spec.template.setup, site, is_clean_copy)

    async def wrapping(self, child: Child, *, is_check: bool = False) -> Wrapping:
        """How to run one of its commands. Its own folder is made for the first, since many children run none."""
        env, prefix = child.spec.template.env or {}, list[str]()
        if view := self._checkouts_view(child):
            env = env | view.variables(environment(like_shell=True) | env)
            prefix += [*keeper_command("view"), view.folder] if view.layers else []
        if env:
            prefix += ["env", *(f"{name}={value}" for name, value in env.items())]
        machine = await asyncio.to_thread(this_machine)
        if child.spec.rights.sandbox != "danger-full-access" or machine.kind == "landlock":
            await self._provide_own_folder(child)
        policy, outer = self._policy(child), [*keeper_command("hide"), str(self.hidden(child, with_code=True))]
        settled = child.spec.hiding or Hiding()
        is_open = "/" in settled.revealed
        # DSH's own sandbox on macOS gets its rules from `outer`.
        if view and (sys.platform == "linux" or await self._is_users_sandbox()) and (is_check or not is_open):
            must_hold = is_check and child.spec.template.verify and not is_open
            prefix += views.guard(view, check_wording.PARENT_IN_REACH if must_hold else "")
        if not (is_check and view) and not settled.entries and is_open:
            unconfined = [*outer, *prefix]
        elif machine.runner:
            # Landlock cannot let a command read what it has just made in the home folder, as a first cache would be.
            own = None if machine.mounts else policy.own
            unconfined = [*machine.runner, *replace(policy, mode="danger-full-access", own=own).arguments()]
        else:
            unconfined = [*outer, *_OPEN_SEATBELT * (machine.kind == "seatbelt" and is_check), *prefix]
        return Wrapping(options=policy.options(), outer=outer, prefix=prefix, unconfined=unconfined)

    def hidden(self, child: Child, *, with_code: bool = False) -> Hidden:
        """What it may not read. `with_code` adds the parent's copy of the code, for a sandbox that knows no view."""
        hidden = hidden_from(child.spec, self._home, [_own_folder(self._home, child.id)])
        hidden.public += spills.own(self._home, child.id)
        if with_code and (view := self._checkouts_view(child)):
            installed = (f"{top}/{path}" for top in view.parents for path in view.dependencies)
            return hidden.adding(code=view.parents_code(), needed=installed)
        return hidden

    async def hidden_files(self, child: Child) -> HiddenFiles:
        """What its file tools may not read at this moment."""
        hidden = self.hidden(child)
        try:
            found = await asyncio.to_thread(hidden.find)
        except OSError as error:
            raise CallError(f"{error}.") from None
        options = ["--hide", str(hidden)]
        return HiddenFiles(marks=found.marks, inodes=inode_names(found), guarded=found.guarded, options=options)

    async def run(
        self,
        child: Child,
        command: list[str],
        variables: Mapping[str, str] | None = None,
        *,
        key: Literal["verify", "setup"] = "verify",
    ) -> Verdict:
        """Run a template's command, with the checkout's files wherever it names the parent's.

        The child may have written what it runs, so it gets no more than the child's own commands do.
        """
        await self._provide_own_folder(child)
        if view := self._checkouts_view(child):
            command = [view.translate(word) for word in command]
        policy = self._policy(child)
        env = environment(policy.hidden.variables if policy.hidden else (), variables, like_shell=True)
        folder, seconds = Path(child.spec.folder_of(key)), child.spec.template.verify_seconds
        verdict = await verify(await self._confined(child, policy, command), folder, env, seconds or VERIFY_SECONDS)
        if verdict.passed:
            return verdict
        if view and verdict.output.endswith(check_wording.PARENT_IN_REACH):
            raise CallError(check_wording.PARENT_IN_REACH)
        withheld = (child.spec.hiding or Hiding()).withheld
        return replace(verdict, output=hiding_wording.after_failure(verdict.output, withheld))

    async def own_folder(self, child: Child) -> Path:
        """It goes with the child, whose commands can write only to some of the folders in it."""
        await self._provide_own_folder(child)
        return _own_folder(self._home, child.id)

    def dependencies(self, child: Child) -> tuple[list[str], bool]:
        """The folders of packages in its checkout, and whether only commands can see inside some of them."""
        view = self._checkouts_view(child)
        return (view.dependencies, len(view.layers) > len(view.caches)) if view else ([], False)

    def project(self, child: Child) -> Path | None:
        """The user's folder that its checkout stands for."""
        view = self._checkouts_view(child)
        return Path(view.parents[-1]) if view else None

    def launcher(self, child: Child) -> tuple[str, ...]:
        """Goes before an outside agent, whose commands we cannot wrap. A helper may be in a checkout with layers."""
        if not (view := self._checkouts_view(child)):
            return ()
        layers = [*keeper_command("view"), view.folder] if view.layers else []
        return (*layers, "/bin/sh", "-c", _WITH_PYTHON_PATH, f"{view.folder}/{STARTUP}")

    def variables(self, child: Child) -> dict[str, str]:
        """Its template's `env`, with the checkout's files wherever that names the parent's."""
        view = self._checkouts_view(child)
        return {name: view.translate(it) if view else it for name, it in (child.spec.template.env or {}).items()}

    def parents_folders(self, child: Child) -> tuple[Path, ...]:
        """The folders of packages that its checkout stands for."""
        view = self._checkouts_view(child)
        return tuple(Path(top, path) for top in view.parents for path in view.dependencies) if view else ()

    async def installed_copy(self, child: Child, changed: Iterable[str]) -> tuple[str, str] | None:
        """An installed copy of the parent's code, which a check may have run in place of the child's."""
        view = self._checkouts_view(child)
        return await asyncio.to_thread(lambda: next(installed_copies(view, changed), None)) if view else None

    async def release(self, *children: Child) -> None:
        await remove_own_folders(self._home, [child.id for child in children])

    async def _site(self, child: Child) -> Site | None:
        """A new checkout, if all that `setup` can write there is known, and its packages are the user's own."""
        spec, view = child.spec, self._checkouts_view(child)
        if not view or len(view.parents) > 1 or spec.rights.sandbox != "workspace-write":
            return None
        if not await self._is_our_sandbox():
            return None
        folder = Path(spec.folder_of("setup")).relative_to(spec.root)
        terms = (spec.template.setup, spec.template.env, folder, spec.hiding, environment(like_shell=True))
        return Site(view, await self.own_folder(child), repr(terms))

    async def _set_up(self, child: Child, setup: list[str], site: Site | None, is_clean_copy: bool) -> None:
        """Runs `setup`, unless it has passed in this checkout or, without one, for this child, or can be reused."""
        spec = child.spec
        digest = hashlib.sha256(repr((setup, spec.template.env, spec.cwd)).encode()).hexdigest()[:12]
        if (passed := self._view_folder(child) / f"set-up-{digest}").exists():
            return
        if site and await self._set_ups.reuse(site, for_check=is_clean_copy):
            passed.touch()
            return
        run = functools.partial(self.run, child, setup, key="setup")
        result = await (self._set_ups.record(site, run) if site and is_clean_copy else run())
        if not result.passed:
            raise CallError(
                f"its `setup` command `{shlex.join(setup)[:500]}` {result.ending}.\n{result.output}".strip()
            )
        passed.touch()

    async def _confined(self, child: Child, policy: Policy, command: list[str]) -> list[str]:
        if (mode := child.spec.rights.sandbox) == "danger-full-access":
            return [*(await self.wrapping(child, is_check=True)).unconfined, *command]
        if self._host is None or await self._is_our_sandbox():
            return await asyncio.to_thread(this_machine().confine, policy, command)
        wrapping = await self.wrapping(child, is_check=True)
        wanted = Confinement(mode=mode, root=child.spec.root, command=[*wrapping.prefix, *command])
        return [*wrapping.outer, *await methods.SANDBOX_CONFINE.ask(self._host, wanted)]

    def _policy(self, child: Child) -> Policy:
        spec, own, view = child.spec, _own_folder(self._home, child.id), self._view_folder(child)
        return Policy(
            "read-only" if spec.rights.sandbox == "read-only" else "workspace-write",
            Path(spec.root),
            own=own if (own / "tmp").is_dir() else None,
            view=view if self._checkout(child) or views.has_view(view) else None,
            env=spec.template.env or {},
            hidden=self.hidden(child),
        )

    def _lock(self, name: str) -> asyncio.Lock:
        return self._locks.setdefault(name, asyncio.Lock())

    def _checkout(self, child: Child) -> Checkout | None:
        return self._checkouts.checkouts.around(Path(child.spec.root))

    def _checkouts_view(self, child: Child) -> View | None:
        checkout = self._checkout(child)
        return views.stored_view(checkout.view) if checkout else None

    def _view_folder(self, child: Child) -> Path:
        checkout = self._checkout(child)
        return checkout.view if checkout else _own_folder(self._home, child.id) / "view"

    async def _provide_own_folder(self, child: Child) -> None:
        async with self._lock(child.id):
            if not (_own_folder(self._home, child.id) / "tmp").is_dir():
                try:
                    await asyncio.to_thread(self._make_own_folder, child)
                except OSError as error:
                    raise CallError(f"its temporary folder could not be made: {error}") from None

    def _make_own_folder(self, child: Child) -> None:
        own = _own_folder(self._home, child.id)
        own.parent.mkdir(mode=0o700, exist_ok=True)
        (own.parent / ".gitignore").write_text("*\n")
        delete_tree(own)  # what a crash left
        if not (in_checkout := self._checkouts.is_private(child)):
            (folder := self._view_folder(child)).mkdir(parents=True)
            view = View(str(folder), stored=False)
            views.layer_caches(view, [Path(child.spec.root).resolve()])
            view.save()
        views.make_own_folder(own, in_checkout=in_checkout)

    async def _is_our_sandbox(self) -> bool:
        machine = await asyncio.to_thread(this_machine)
        return bool(machine.runner) and not await self._is_users_sandbox()

    async def _is_users_sandbox(self) -> bool:
        return bool(self._host and await methods.SANDBOX_OWN.ask(self._host, Nothing()))


async def remove_own_folders(home: Path, children: Iterable[str]) -> None:
    """Delete the temporary files and the caches of the children with these ids."""
    for folder in (folder for child in children if (folder := _own_folder(home, child)).exists()):
        try:
            await asyncio.to_thread(delete_tree, folder)
        except OSError as error:
            log_failure(f"{folder} stays", error)


def _own_folder(home: Path, child: str) -> Path:
    """Short, since the path of a socket in it must be."""
    return home.resolve() / "subagent-temp" / hashlib.sha256(child.encode()).hexdigest()[:12]
