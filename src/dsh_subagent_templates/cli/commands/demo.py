"""`demo`."""

import json
import signal
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from ...profile.layout import BUNDLE, ROW, Profile
from ..options import NoOpenOption, PortOption
from ..render.output import say


def demo(
    web: Annotated[bool, typer.Option("--web", help="Show it in DSH's web app.")] = False,
    port: PortOption = None,
    no_open: NoOpenOption = False,
    home: Annotated[Path | None, typer.Option(hidden=True)] = None,  # every command accepts it; unused here
) -> None:
    """See subagents at work on the real DSH, with a scripted model. Needs no key and no network."""
    from ...testing import ScriptedModel
    from ..demo import story, writers

    if not web and (no_open or port is not None):
        raise typer.BadParameter("--port and --no-open go with --web")
    say("The model is scripted. DSH, the plugin, the sessions and their tools are real.")
    say("It all happens in a scratch folder, which is removed at the end.\n")
    for number in (signal.SIGINT, signal.SIGTERM):  # DSH stops on SIGINT even if our shell made us ignore it
        signal.signal(number, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="dsh-demo-") as scratch, ScriptedModel(story.script) as model:
        project, profile = Path(scratch, "shop"), Profile(Path(scratch, "home"))
        project.mkdir()
        for name, content in story.FILES.items():
            (project / name).write_text(content, encoding="utf-8")
        if no_writers := writers.make_repository(project):
            say(f"The part about parallel writers is left out. {no_writers}\n")
        rows = [
            *model.patch(story.PROVIDERS),
            {"id": "agent-default-model", "config": {"provider": "scripted", "model": "planner"}},
            {"id": ROW, "name": BUNDLE, "config": story.CONFIG},
            # Skips DSH's welcome dialog.
            {"id": "ui-settings-general", "config": {"welcomeNoticeVersion": "2026-09-28.1"}},
        ]
        profile.folder.mkdir(parents=True)
        profile.patch_file.write_text(json.dumps(rows, indent=2), encoding="utf-8")
        env = {**model.env, "HOME": scratch, "TMPDIR": scratch, "DSH_PERMISSION_MODE": "workspace-write"}
        if web:
            from ..demo.web import serve

            serve(profile, project, env, port or 0, open_browser=not no_open, with_writers=not no_writers)
        else:
            from ..demo.terminal import play

            play(profile, project, env, with_writers=not no_writers)
