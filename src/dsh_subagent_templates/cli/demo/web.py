"""The demo in DSH's web app."""

import subprocess
import uuid
import webbrowser
from pathlib import Path

from ...core.errors import HostError
from ...profile import host
from ...profile.install import install
from ...profile.layout import Profile
from ...profile.web_client import URL_LINE, WebClient
from ..render.output import say
from . import writers
from .story import TASK, TITLE


def serve(
    profile: Profile, project: Path, env: dict[str, str], port: int, *, open_browser: bool, with_writers: bool
) -> None:
    """Start each story in a session, and serve until interrupted."""
    install(profile)
    log = profile.home / "stderr.log"
    with (
        log.open("wb") as stderr,
        subprocess.Popen(
            host.web_command(profile, port, open_browser=False),
            cwd=project,
            env={**host.environment(profile), **env},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            encoding="utf-8",
        ) as process,
    ):
        try:
            for line in process.stdout or ():
                if announced := URL_LINE.search(line):
                    client = WebClient(announced[1])
                    if with_writers:
                        _start_story(client, project, writers.TITLE, writers.WEB_TASK)
                    _start_story(client, project, TITLE, TASK)
                    say(announced[0])
                    say(f'Open the session "{TITLE}", its Subagents panel, and the Timeline there.')
                    if with_writers:
                        say(f'The session "{writers.TITLE}" ends with a review: merge its work, then undo that.')
                    say("Send any message in a new session to watch from the start. Ctrl-C ends the demo.")
                    if open_browser:
                        webbrowser.open(announced[1])
        finally:
            process.terminate()
            process.wait()
    if process.returncode:
        raise HostError(f"DSH stopped:\n{log.read_text(encoding='utf-8')[-2000:].strip()}")


def _start_story(client: WebClient, project: Path, title: str, task: str) -> None:
    workspace = client.call("workspace/create", path=str(project))["workspace"]
    session = client.call("session/create", workspaceId=workspace["workspaceId"])["sessionId"]
    client.call("session/rename", sessionId=session, title=title)
    content = [{"type": "text", "text": task}]
    client.call("session/prompt", sessionId=session, requestId=str(uuid.uuid4()), mode="queue", content=content)
    client.call("workspace/pinSession", sessionId=session)  # or the children of both stories push it out of the list
