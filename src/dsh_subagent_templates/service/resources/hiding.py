"""Settles what a child may not read, and says which files that means for its commands and tools."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from typing import NoReturn

from ...checkouts import Checkout, Checkouts
from ...checkouts.exposure import exposure
from ...core import hiding
from ...core.children.child import Child, Spec
from ...core.children.hiding import Hiding
from ...core.children.scope import admits
from ...core.config.models import Config
from ...core.errors import CallError
from ...host import methods
from ...host.calls import PeerCall
from ...host.protocol import Nothing
from ...sandbox import Hidden, Policy, installation, secrets, spills, this_machine, views, withheld
from ...sandbox.keeper.patterns import matches

_SHELLS = ("bash", "Bash", "pwsh", "run_code", "terminal_open")
_MOST_PATHS = 500


async def settle(spec: Spec, above: Child | None, root: str, config: Config, checkouts: Checkouts) -> Spec:
    """Gives a placed spec its `hiding`. `above` is the subagent that starts the child, and `root` its workspace."""
    outer = (above.spec.hiding if above else None) or Hiding()
    own = (backend.dump().get("env") for backend in config.backends.values())
    homes = ({name: str(env[name]) for name in env if name in secrets.LOCATING} for env in own if isinstance(env, dict))
    settled = Hiding(
        entries=_unique([*outer.entries, *(spec.template.hide or ())]),
        revealed=tuple(config.reveal),
        withheld=tuple(withheld([*_variables(config.reveal), *(spec.template.env or ())], like_shell=True)),
        homes=tuple(filter(None, homes)),
    )
    if settled.entries or any(map(hiding.is_relative, settled.revealed)):
        folders = [*(outer.projects or _users_folders(above, root)), spec.isolation.top if spec.isolation else spec.cwd]
        settled = settled.model_copy(update={"projects": await asyncio.to_thread(_projects, folders, checkouts)})
    if settled.entries:
        _refuse_hidden_repository(spec, settled, root)
        try:
            settled = await _with_other_ways(settled, outer)
        except OSError as error:
            raise CallError(f"Template `{spec.template.id}` cannot start: {error}.") from None
    return spec.model_copy(update={"hiding": settled}) if settled != Hiding() else spec


async def settle_again(spec: Spec) -> Hiding | None:
    """Its new `hiding`, if a hidden file has turned up in Git or among the files that a checkout gets."""
    if not (spec.hiding and spec.hiding.entries):
        return None
    try:
        now = await _with_other_ways(spec.hiding, spec.hiding)
    except OSError:  # each of its commands and reads fails for the same reason
        return None
    return now if now != spec.hiding else None


async def require_held(spec: Spec, config: Config, home: Path, host: PeerCall) -> None:
    """Raise `CallError` if the child's commands could read a hidden file on this machine."""
    template, entries = spec.template, spec.hiding.entries if spec.hiding else ()
    servers = {name: it for name in template.mcp_servers or () if (it := config.mcp_servers.get(name)) and it.command}

    def refuse(why: str) -> NoReturn:
        raise CallError(f"Template `{template.id}` cannot start here: {why}.", code="no-sandbox", subject=template.id)

    if entries and (loose := [name for name, server in servers.items() if not server.sandbox]):
        refuse(f"a `hide` covers it, and its MCP server `{loose[0]}` has `sandbox: false`. Remove one of the two")
    has_shell = any(admits(template.tool_filter, name) for name in _SHELLS)
    if not (has_shell or template.verify or template.setup or servers):
        return
    if entries and await methods.SANDBOX_OWN.ask(host, Nothing()):
        refuse("a sandbox of your own cannot hold its `hide`. Remove the `sandbox` row, or deny the template its shell")
    machine = await asyncio.to_thread(this_machine) if spec.rights.sandbox == "workspace-write" else None
    if not (machine and machine.kind == "landlock"):
        return
    exposed = await asyncio.to_thread(_within_workspace, spec, home)
    if exposed and not await methods.SANDBOX_OWN.ask(host, Nothing()):
        other = "use `sandbox: read-only`, or `isolation` if Git ignores the file, or give the file back with `reveal`"
        verb = "protect" if exposed[0] in installation.within(Path(spec.root)) else "hide"
        if Path.home().is_relative_to(spec.root):
            other = "start in a project's folder, since this workspace holds your whole home folder"
        elif home.is_relative_to(spec.root):
            other = "keep DSH's home outside the workspace"
        elif verb == "protect":
            other = "install this plugin outside the workspace, or use a template with `isolation`"
        refuse(
            f"Landlock cannot {verb} {exposed[0]} in a folder that the subagent may write. {machine.remedy}, or {other}"
        )


def hidden_from(spec: Spec | None, home: Path, needed: Iterable[Path] = ()) -> Hidden:
    """What to hide from a child. `home` is DSH's, and `needed` has the child's folders besides its workspace."""
    settled = (spec.hiding if spec else None) or Hiding()
    checkouts, user = Checkouts.in_home(home), str(Path.home())
    roots = [Path(spec.root).resolve()] if spec else []
    checkout = checkouts.around(roots[0]) if roots else None
    written = [*hiding.anchored(settled.entries, user, settled.projects), *map(hiding.literal, settled.paths)]
    revealed = hiding.anchored([it for it in settled.revealed if not it.startswith("$")], user, settled.projects)
    kept = [*roots, *needed, *([checkout.root.parent] if checkout else [])]
    if settled.entries:  # DSH's web app keeps copies of the files that a session has changed
        written += map(hiding.literal, spills.snapshots())
    if settled.in_checkouts:
        if checkout:
            written += _in_checkout(written, settled, checkout.root)
            revealed += _in_checkout(revealed, settled, checkout.root)
            if settled.in_history:
                written += (hiding.literal(str(it)) for it in (checkout.root / ".git", _shadow(checkout)))
            elif view := views.stored_view(checkout.view):  # its Git borrows from the checkouts above it
                kept += (_shadow(above) for top in view.parents if (above := checkouts.around(Path(top))))
        written.append(hiding.literal(str(checkouts.folder)))
        if settled.in_history:  # the check of a child with no checkout keeps a repository of the user's files
            written.append(f"{hiding.literal(str(home))}/subagent-temp/*/baseline")
    # A child that could write to the templates and profiles in DSH's home, or to our code, could give itself any right.
    is_guarded = spec and spec.rights.sandbox == "workspace-write" and not roots[0].is_relative_to(home.resolve())
    folder = (spec.isolation.top if spec.isolation else spec.root) if spec else None
    copies = home.resolve() / "subagent-temp" / "settings"
    return secrets.secrets({"DSH_HOME": str(home.absolute())}, *settled.homes, folder=folder, copies=copies).adding(
        written=written,
        guarded=[str(home.resolve()), *installation.within(roots[0])] if is_guarded else [],
        revealed=revealed,
        variables=_variables(settled.revealed),
        needed=map(str, [*kept, copies]),
        projects=_unique([*settled.projects, *map(str, roots)]),
        env_files=_unique([str(home / ".env"), *(f"{project}/.env" for project in settled.projects)]),
    )


def _within_workspace(spec: Spec, home: Path) -> list[str]:
    """What must be kept from a child, and lies in a folder that it may write. Only a mount can do that."""
    if spec.isolation:
        is_copied = spec.hiding and spec.hiding.in_checkouts
        return ["a hidden file that Git or `.worktreeinclude` brings"] if is_copied else []
    return Policy("workspace-write", Path(spec.root), hidden=hidden_from(spec, home)).needing_mounts()


def _refuse_hidden_repository(spec: Spec, settled: Hiding, root: str) -> None:
    """A checkout of a repository that lies in a hidden folder would be a copy that nothing hides."""
    patterns = hiding.anchored(settled.entries, str(Path.home()), settled.projects)
    top = spec.isolation and spec.isolation.top
    if top and not Path(root).resolve().is_relative_to(top) and matches(patterns, top):
        raise CallError(f"Template `{spec.template.id}` cannot start in {top}, which is hidden. Give another `cwd`.")


def _shadow(checkout: Checkout) -> Path:
    return checkout.root.parent / "shadow"


def _in_checkout(patterns: list[str], settled: Hiding, root: Path) -> list[str]:
    """The patterns that lead into one of the user's repositories, as they lead into a checkout of it."""
    tops, ours = (
        [f"{hiding.literal(it)}/" for it in settled.projects if Path(it, ".git").exists()],
        hiding.literal(str(root)),
    )
    return [f"{ours}/{it.removeprefix(top)}" for top in tops for it in patterns if it.startswith(top)]


def _users_folders(above: Child | None, root: str) -> list[str]:
    return [root, *([above.spec.isolation.top] if above and above.spec.isolation else [])]


def _projects(folders: list[str], checkouts: Checkouts) -> tuple[str, ...]:
    """Each of the user's folders among these, and the top of the repository around it."""
    found: list[Path] = []
    for folder in (Path(it).resolve() for it in folders):
        if not checkouts.around(folder):
            top = next((it for it in (folder, *folder.parents) if (it / ".git").exists()), None)
            found += [folder, *filter(None, [top])]
    return _unique(map(str, found))


async def _with_other_ways(settled: Hiding, outer: Hiding) -> Hiding:
    user, hidden = str(Path.home()), Hidden()
    hidden.written = hiding.anchored(settled.entries, user, settled.projects)
    hidden.revealed = hiding.anchored(settled.revealed, user, settled.projects)
    hidden.projects = list(settled.projects)
    # Kept, since a child could remove the link that leads to one of these.
    present = (await asyncio.to_thread(hidden.find)).hidden
    paths, in_history, in_checkouts = [*outer.paths, *present[:_MOST_PATHS]], outer.in_history, outer.in_checkouts
    for top in settled.projects:
        exposed = await exposure(Path(top), [*hidden.written, *map(hiding.literal, present)], hidden.revealed)
        paths += exposed.repositories
        in_history |= exposed.in_first_commit
        in_checkouts |= exposed.in_checkouts
    return settled.model_copy(update={"paths": _unique(paths), "in_history": in_history, "in_checkouts": in_checkouts})


def _variables(revealed: Iterable[str]) -> list[str]:
    return [entry[1:] for entry in revealed if entry.startswith("$")]


def _unique(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))
