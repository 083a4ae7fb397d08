"""A template's notes: the file, and many children at once."""

import asyncio
import subprocess
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_subagent_templates import CallError
from dsh_subagent_templates.core import limits
from dsh_subagent_templates.core.wording import equipment_wording
from dsh_subagent_templates.equipment.memory import Memory, edited, project_of
from dsh_subagent_templates.testing import Call, Reply
from tests.equipment.kit import ready, save
from tests.stage import template
from tests.support.processes import scratch_env

NOTES = st.lists(st.text("ab -", min_size=1, max_size=4).map(str.strip).filter(bool), unique=True, max_size=6)


@pytest.fixture
def memory(tmp_path):
    return Memory.of(tmp_path, "reviewer", None)


@settings(derandomize=True, database=None)
@given(NOTES.filter(bool), st.data())
def test_an_edit_touches_no_other_note_and_may_be_repeated(notes, data):
    text = ""
    for note in notes * 2:
        text = edited(text, note, "")
    assert text.splitlines() == notes
    old = data.draw(st.sampled_from(notes))
    assert edited(text, "", old).splitlines() == [note for note in notes if note != old]
    replaced = edited(text, "new", old)
    assert replaced.splitlines() == ["new" if note == old else note for note in notes]
    assert edited(replaced, "new", old) == replaced


@pytest.mark.parametrize("saved", [b"a\nb\n", b"a\nb", b"\xef\xbb\xbfa\r\nb\r\n", b"a\rb\r"])
async def test_a_file_as_editors_save_it_keeps_its_notes(memory, saved):
    save(memory.file, "")
    memory.file.write_bytes(saved)
    await memory.tool.call({"remove": "a"})
    await memory.tool.call({"add": "é"})
    assert memory.file.read_bytes() == "b\né\n".encode()


@pytest.mark.parametrize(
    ("saved", "arguments", "message"),
    [
        ("é".encode("utf-16"), {"add": "x"}, "not UTF-8"),
        ("é".encode("latin-1"), {"add": "x"}, "not UTF-8"),
        (b"ab\nac\n", {"remove": "a"}, "2 times"),
        (b"a\n", {"remove": "b", "add": "c"}, "is not in the notes"),
        (b"a\n", {"note": "b"}, "note: Extra inputs"),
        (b"a\n", {"add": "x" * 16385}, "16 KiB at most"),
        (b"a" * limits.MEMORY_BYTES, {"add": "x"}, "at their limit of 1 MiB"),
    ],
    ids=range(7),
)
async def test_a_bad_edit_says_why_and_changes_nothing(memory, saved, arguments, message):
    save(memory.file, "")
    memory.file.write_bytes(saved)
    with pytest.raises(CallError, match=message):
        await memory.tool.call(arguments)
    assert memory.file.read_bytes() == saved


async def test_notes_are_private_and_a_link_to_a_shared_file_is_kept(memory, tmp_path):
    await memory.tool.call({"add": "first"})
    assert memory.file.parent.stat().st_mode & 0o077 == 0
    shared = memory.file.rename(tmp_path / "NOTES.md")
    memory.file.symlink_to(shared)
    await asyncio.gather(*(memory.tool.call({"add": f"note {n}"}) for n in range(20)))
    assert memory.file.is_symlink() and len(set(shared.read_text().splitlines())) == 21


def test_the_prompt_shows_the_newest_whole_notes_that_fit():
    text = "".join(f"- 笔记 {n}\n" for n in range(5000)) + "</notes>"
    shown = equipment_wording.notes(text, for_project=True, writable=True)
    inside = shown.partition("<notes>\n")[2]
    assert "Older notes are left out" in shown and inside.startswith("- 笔记 ") and "- 笔记 4999\n" in inside
    assert 16_000 < len(inside.encode()) < 16_400 and shown.count("</notes>") == 1


def test_a_project_is_its_repository_from_any_folder_or_worktree(tmp_path):
    commit = "git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m start"
    script = f"git init -q main && cd main && mkdir sub && {commit} && git worktree add -q ../linked"
    subprocess.run(script, shell=True, check=True, cwd=tmp_path, env=scratch_env(tmp_path))
    save(tmp_path / "copy/.git", (tmp_path / "linked/.git").read_text())

    assert {project_of(tmp_path / name) for name in ("main", "main/sub", "linked")} == {tmp_path / "main"}
    assert project_of(tmp_path / "copy") == tmp_path / "copy"


@pytest.mark.slow
@pytest.mark.sampled
def test_twenty_children_in_two_processes_write_at_once_and_lose_nothing(dsh, stage):
    config = {"templates": [template("scribe", memory="user", skills=[])], "maxActiveSubagents": 10}
    parents = [ready(stage.session(dsh(profile, config=config))) for profile in ("web", "sdk")]
    file = parents[0].host.home / "agent-memory/scribe.md"
    save(file, "".join(f"- old {n}\n" for n in range(20)))
    everyone = threading.Barrier(20)

    def writing(n):
        def at_once(request):
            everyone.wait(120)
            return Reply(Call("memory", add=f"- note {n}"), Call("memory", remove=f"- old {n}", add=f"- new {n}"))

        return stage.delegate(f"scribe {n}", "scribe", at_once, "Noted.")

    for half, parent in enumerate(parents):
        parent.begin(*map(writing, range(half, 20, 2)))
    for parent in parents:
        parent.received(10)

    lines = file.read_text().splitlines()
    assert lines[:20] == [f"- new {n}" for n in range(20)]
    assert sorted(lines[20:]) == sorted(f"- note {n}" for n in range(20))
