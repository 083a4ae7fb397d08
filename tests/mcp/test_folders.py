"""Which folder the children get. Editors start a user's servers in the home folder."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from mcp import types

from dsh_subagent_templates.cli.mcp_options import read_cwd
from dsh_subagent_templates.cli.run_options import WrongOption
from dsh_subagent_templates.core.errors import CallError
from dsh_subagent_templates.mcp_server.folder import Folder
from tests.backends.agents import dsh_shell
from tests.mcp.client import configure, connected
from tests.stage import template
from tests.support.command import Command


@pytest.mark.slow
def test_a_server_in_the_home_folder_works_in_the_clients_root_or_not_at_all(tmp_path, model, stage):
    command = Command(tmp_path, model)
    home, project = command.workspace, command.workspace / "my 项目"
    command.env["HOME"] = str(home)
    (project / ".dsh/agents").mkdir(parents=True)
    (project / ".dsh/agents/local.md").write_text("---\ndescription: Of this project.\ninheritRoute: true\n---\nGo.")
    (other := home / "other").mkdir()
    configure(command, templates=[template("worker")])
    with connected(command, roots=[]) as client:
        assert "subagent" in client.tools()
        assert "--cwd FOLDER" in client.start("a", "Task.", error=True) and not model.requests

        client.open(project)
        assert "Of this project." in client.tools()["subagent"]["description"]
        client.start("a", stage.cue(dsh_shell(f"touch made {home}/escaped"), "Done."), background=False)
        assert (project / "made").exists() and not (home / "escaped").exists() and not (home / "made").exists()

        client.open(other)
        assert f"now has {other} open" in client.start("b", "Task.", error=True)
        assert "Done." in client.call("read_subagent", name="a")
    with connected(command, "--cwd", "~/my 项目", roots=[other]) as client:
        assert "Of this project." in client.tools()["subagent"]["description"]


def session_with(roots):
    async def send_request(*_):
        if roots == "silent":
            raise TimeoutError
        return types.ListRootsResult(roots=[types.Root(uri=Path(root).absolute().as_uri()) for root in roots])

    offered = types.ClientCapabilities(roots=None if roots is None else types.RootsCapability())
    return SimpleNamespace(client_capabilities=offered, can_send_request=True, send_request=send_request)


@pytest.mark.parametrize(
    ("started_in", "named", "roots", "expected"),
    [
        ("me/a", None, None, "me/a"),
        ("me/a", None, "silent", "me/a"),
        ("me/a", None, ["me/b"], "me/b"),
        ("me/a/sub", None, ["me/b", "me/a"], "me/a/sub"),
        ("me", None, ["me", "gone", "me/b", "me/a"], "me/b"),
        ("me", "me", ["me/a"], "me"),
        ("me", None, None, None),
        ("me", None, ["link"], None),
        ("me", None, "silent", None),
        (".", None, [], None),
        ("/", None, ["/"], None),
    ],
)
async def test_the_folder_is_named_or_a_root_or_the_servers_own(
    tmp_path, monkeypatch, started_in, named, roots, expected
):
    top = tmp_path.resolve()
    (top / "me/a/sub").mkdir(parents=True), (top / "me/b").mkdir(), (top / "link").symlink_to("me")
    monkeypatch.setenv("HOME", str(top / "link"))
    monkeypatch.chdir(top / started_in)
    session = session_with([top / root for root in roots] if isinstance(roots, list) else roots)
    finding = Folder(named and top / named).find(session, None)
    if expected:
        assert await finding == top / expected
    else:
        with pytest.raises(CallError, match="--cwd FOLDER"):
            await finding


def test_cwd_must_be_a_folder():
    with pytest.raises(WrongOption, match="a folder that exists"):
        read_cwd("${workspaceFolder}")
