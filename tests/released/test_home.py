"""A home that a release left when it was killed at work, upgraded and opened as a user would."""

import asyncio
import json
import lzma
import re

import pytest

from dsh_subagent_templates.checkouts import Checkouts
from tests.checkouts.repos import Repo
from tests.released import home, project
from tests.released.facts import RELEASES
from tests.stage import Session

WITH_A_CHECKOUT = [release for release in RELEASES if release.name != "5b2db3e"]


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_a_recorded_home_names_no_folder_of_the_machine_that_made_it(release):
    content = lzma.decompress((release / "home.tar.xz").read_bytes()).decode(errors="replace")
    assert set(re.findall(r'"(?:cwd|root|path|python|top|source|repository)": ?"(/[^/"]*)', content)) == {
        home.ROOT,
        home.PYTHON,
    }
    assert not re.findall(r"/(?:var/tmp|tmp|home|root|Users)/\w+", content.replace(f"{home.ROOT}/home/", ""))


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_each_result_arrives_exactly_once(release, tmp_path, dsh, stage, command):
    home.unpack(release / "home.tar.xz", tmp_path)
    rows = json.loads((tmp_path / "home/profiles/web/cordis.patch.yml").read_text("utf-8"))
    config = next(row["config"] for row in rows if row["id"] == "subagent-templates")
    host = dsh(config=config, plugin=False, start=False)  # keeps the row, and aims the routes at today's model
    assert "Installed into" in command("install", "--profile", "web").stdout

    def status():
        return json.loads(command("status", "--json", "--profile", "web").stdout)

    before = status()
    assert sorted(message["child"] for message in before["messages"]) == ["queued", "unread", "waiting"]
    task = next(message["text"] for message in before["messages"] if message["child"] == "queued")
    stage.cue("The answer after the upgrade.", text=task)
    parents = {parent["children"][0]["name"]: parent["sessionId"] for parent in before["parents"]}
    idle, busy = Session(stage, host, parents["read"]), Session(stage, host, parents["unread"])
    host.start()
    idle.open()
    busy.open()
    idle.received(5)
    busy.next_request()
    host.wait_until(lambda: not status()["messages"])

    # Nothing comes again after another restart, or when a message has an old child's log read anew.
    host.restart()
    idle.message("cut", "The rest of it.")
    idle.message("read", "Once more.")
    idle.message("waiting", "Once more.")
    busy.message("unread", "Another answer.")
    assert sorted(map(opening, idle.received(8))) == [
        'subagent "cut too" was stopped by a restart.',
        'subagent "cut" finished. The rest of it.',
        'subagent "cut" was stopped by a restart.',
        'subagent "queued" finished. The answer after the upgrade.',
        'subagent "read" finished. Once more.',
        'subagent "read" finished. The answer that was read.',
        'subagent "waiting" finished. Once more.',
        'subagent "waiting" finished. The answer that waits.',
    ]
    assert list(map(opening, busy.received(2))) == [
        'subagent "unread" finished. The answer in the inbox.',
        'subagent "unread" finished. Another answer.',
    ]
    (request,) = stage.requests(task)
    assert "The recorded persona." in request.system and "read" in request.tools and "write" not in request.tools
    assert idle.next_request().text.count("The answer that waits.") == 1
    assert not status()["messages"]


@pytest.mark.slow
@pytest.mark.parametrize("release", WITH_A_CHECKOUT, ids=lambda release: release.name)
def test_an_unmerged_checkout_is_listed_shown_and_merged(release, tmp_path, command):
    home.unpack(release / "home.tar.xz", tmp_path)
    repo = Repo(command.workspace)
    before, files = repo.bookkeeping(), repo.files()
    assert "Installed into" in command("install", "--profile", "web").stdout
    assert re.search(r"waiting .* 4 files, \+2 -2", command("diff").stdout)
    patch = command("diff", "waiting").stdout
    assert "-line 20\n+edited 20\n" in patch and "GIT binary patch" in patch and "+edited 1\n" not in patch
    command("merge", "waiting")
    assert {name: content for name, (content, _) in repo.files().items()} == project.MERGED
    assert repo.bookkeeping() == before

    checkouts = Checkouts.in_home(command.home)
    asyncio.run(checkouts.undo(asyncio.run(checkouts.actions())[0]))
    assert repo.files() == files and command("diff", "waiting").stdout == patch
    assert [file.read_text() for file in checkouts.folder.glob("*/checkout/report.log")] == ["findings\n"]


def opening(report):
    first, second, *_ = [*report.splitlines(), ""]
    return f"{first} {second}" if first.endswith("finished.") else first
