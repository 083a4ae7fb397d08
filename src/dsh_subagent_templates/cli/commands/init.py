"""`dsh-subagents init`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import CallError
from ...profile.layout import OWN_PROFILE, Profile
from ..options import HomeOption, ProfileOption, open_profile
from ..render.asks import ask_lines
from ..render.output import say
from ..render.problems import short_path

if TYPE_CHECKING:
    from ...core.config.models import ProjectConfig

_NAME_IT = "name the command yourself, as in `dsh-subagents init -- make test`"


def init(
    command: Annotated[
        list[str] | None,
        typer.Argument(metavar="[-- COMMAND...]", help="The test command. Default: the one that is found."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Write the command without trying it.")] = False,
    home: HomeOption = None,
    profile: ProfileOption = OWN_PROFILE,
) -> None:
    """Make this project's tests the check of its subagents. It finds the command, and tries it first."""
    from ...core.config.models import PROJECT_FILE
    from ...core.config.project import Project
    from ...files.discovery.places import in_repository
    from ...files.discovery.sites import site_of
    from ...files.trust import read_trust
    from ...profile.patches import read_row
    from .. import first_check
    from ..trusting import confirm, grant, read_catalog, refuse_in_a_child

    refuse_in_a_child()
    if not in_repository(Path.cwd()):
        raise CallError("A check runs in a Git checkout, and this folder is in no repository. Run `git init` first.")
    opened, site = open_profile(home, profile), site_of(Path.cwd())
    top, project = Path(site.top), read_catalog(opened, Path.cwd()).project
    checks = _checks(top, project.written, command)
    check = checks[0]
    if not force:
        say(f"Found {' or '.join(map(first_check.described, checks))}.")
        if not confirm("Try that? It runs this project's code, in a sandbox.", yes=yes, default=True):
            raise typer.Exit(1)
        passed = first_check.first_that_passes(opened.home, read_row(opened).parse(), top, checks)
        if passed is None:
            raise CallError(
                "No check passed, so nothing was written: every task would fail it. Install the project's "
                f"dependencies, mend its tests, or {_NAME_IT}. A checkout has no files that Git ignores, except "
                "installed packages and those listed in `.worktreeinclude`. `--force` writes the command untried."
            )
        check = first_check.with_time(*passed)
    file = top / PROJECT_FILE
    text = first_check.file_text(file, project.written, check) if check != project.written else None
    [ask] = Project.of(check, read_trust(opened.home, site), None).asks
    say("\n".join(["", *ask_lines(ask), ""]))
    if not confirm("Write this and trust it?" if text else "Trust this?", yes=yes, default=True):
        raise typer.Exit(1)
    if text:
        first_check.write(file, top, text)
    grant(opened.home, site, [ask])
    say(f"{'Wrote and trusted' if text else 'Trusted'} {short_path(str(file))}.")
    _say_what_is_next(opened, is_new=bool(text))


def _checks(top: Path, written: "ProjectConfig", command: list[str] | None) -> list["ProjectConfig"]:
    """The configurations to try. Each keeps all that the project's file has already."""
    from ...core.config.models import PROJECT_FILE, ProjectConfig
    from ...core.config.validation import parse
    from ..guessing_checks import guess_checks

    if command and written.verify:
        raise CallError(f"{PROJECT_FILE} has a `verify` already. Edit it there, and run `dsh-subagents init` again.")
    if written.verify:
        return [written]
    if command and len(command) == 1 and " " in command[0] and not (top / command[0]).exists():
        command = ["sh", "-c", command[0]]
    guesses = [parse(ProjectConfig, {"verify": command})] if command else guess_checks(top)
    if not guesses:
        raise CallError(f"No tests for pytest, npm, cargo, go or make were found in {top}, so {_NAME_IT}.")
    return [parse(ProjectConfig, guess.dump() | written.dump()) for guess in guesses]


def _say_what_is_next(profile: Profile, *, is_new: bool) -> None:
    from ..trusting import read_catalog

    catalog = read_catalog(profile, Path.cwd())
    if is_new:
        say("Commit it. Others then install the project's dependencies, and run `dsh-subagents trust`.")
    if catalog.project.waiting:
        say("This project's template files ask for more. Read that with `dsh-subagents trust`.")
    checked = [id_ for id_, entry in catalog.entries.items() if entry.template.isolation and entry.template.verify]
    if checked:
        template = "coder" if "coder" in checked else checked[0]
        say(f'Next: dsh-subagents run --template {template} "Describe a change here."')
        say("Or, with a list of tasks: dsh-subagents work TODO.md")
    elif not catalog.project.waiting:
        say("None of your templates has `isolation: worktree`, so none has this check yet. Set `starters: true`.")
