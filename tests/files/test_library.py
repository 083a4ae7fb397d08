"""Which files are found, which wins, and when a change is seen."""

import os
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from dsh_subagent_templates.core import limits
from dsh_subagent_templates.core.config.models import Config
from dsh_subagent_templates.core.config.validation import parse_config
from dsh_subagent_templates.files.discovery import cache, disk, walk, watch
from dsh_subagent_templates.files.formats import read_template
from tests.files.samples import claude, codex, copilot, cursor, gemini, opencode, own

ALL = ["claude-code", "opencode", "codex", "copilot", "gemini", "cursor"]


def sources(world, catalog):
    return {id: entry.source.removeprefix(f"{world.root}/") for id, entry in catalog.entries.items()}


def said(catalog):
    return "\n".join(map(str, catalog.problems))


@pytest.fixture
def aged(monkeypatch):
    """Files count as old at once. Tests that use this change a size or a name, not only a time."""
    monkeypatch.setattr(watch, "TICK_NS", -1)


def test_every_folder_is_read_and_foreign_ones_only_on_request(world):
    ours = {"a": "project/.dsh/agents/deep/a.md", "b": "home/agents/b.md", "c": "user/more/c.md", "d": "home/x/d.md"}
    foreign = {
        "e": ("project/.claude/agents/any.md", claude(name="e")),
        "f": ("project/.opencode/agent/f.md", opencode()),
        "g": ("project/.codex/agents/any.toml", codex(name="g")),
        "h": ("user/.claude/agents/any.MD", claude(name="h")),
        "i": ("user/.config/opencode/agents/i.md", opencode()),
        "j": ("user/.codex/agents/any.toml", codex(name="j")),
        "k": ("project/.github/agents/k.agent.md", copilot("name: Any Name")),
        "l": ("project/.github/chatmodes/l.chatmode.md", copilot()),
        "m": ("user/.copilot/agents/m.md", copilot()),
        "n": ("project/.gemini/agents/any.md", gemini(name="n")),
        "o": ("user/.gemini/agents/any.md", gemini(name="o")),
        "p": ("project/.cursor/agents/p.md", cursor()),
        "q": ("user/.cursor/agents/q.md", cursor()),
    }
    for path, content in [*((path, own()) for path in ours.values()), *foreign.values()]:
        world.write(path, content)
    assert sources(world, world.catalog(templateDirs=["~/more", "x"])) == ours
    catalog = world.catalog(templateDirs=["~/more", "x"], importFrom=ALL)
    assert sources(world, catalog) == ours | {id: path for id, (path, _) in foreign.items()}
    assert catalog.problems == ()


def test_each_tools_own_variable_moves_its_folder(world, monkeypatch):
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.setenv(variable, str(world.root / variable))
    world.write("CLAUDE_CONFIG_DIR/agents/a.md", claude(name="a"))
    world.write("XDG_CONFIG_HOME/opencode/agent/b.md", opencode())
    world.write("CODEX_HOME/agents/c.toml", codex(name="c"))
    world.write("COPILOT_HOME/agents/d.agent.md", copilot())
    world.write("GEMINI_CLI_HOME/.gemini/agents/e.md", gemini(name="e"))
    assert list(world.catalog(importFrom=ALL).entries) == list("abcde")


def test_the_row_beats_the_nearest_project_folder_which_beats_the_user(world):
    folders = ["project/sub/.dsh/agents", "project/.dsh/agents", "home/agents"]
    for index, folder in enumerate(folders):
        for id in "abcd"[: index + 2]:
            world.write(f"{folder}/{id}.md", own())
    world.write(".dsh/agents/above-the-repository.md", own())
    row = [{"id": "a", "name": "A", "description": "Helps.", "inheritRoute": True}]
    catalog = world.catalog(world.project / "sub", templates=row)
    assert sources(world, catalog) == {
        "a": "configuration",
        **{id: f"{folder}/{id}.md" for id, folder in zip("bcd", folders, strict=True)},
    }
    assert len(catalog.problems) == 6
    assert f"home/agents/c.md:1: not used, because {world.project}/.dsh/agents/c.md also has" in said(catalog)


def test_files_join_the_starters_and_can_replace_one(world):
    world.write("home/agents/worker.md", own())
    catalog = world.library.catalog(Config(), None)
    assert sources(world, catalog) == {"worker": "home/agents/worker.md", "explorer": "starter", "reviewer": "starter"}


OWN_WORKER = [{"id": "worker", "name": "Mine", "description": "Helps.", "inheritRoute": True}]
STARTERS = dict.fromkeys(("explorer", "reviewer", "worker"), "starter")


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"importFrom": ALL}, STARTERS),
        ({"templateDirs": ["."]}, STARTERS),
        ({"starters": False}, {}),
        ({"templates": []}, {}),
        ({"templates": OWN_WORKER}, {"worker": "configuration"}),
        ({"templates": OWN_WORKER, "starters": True}, STARTERS | {"worker": "configuration"}),
    ],
)
def test_only_templates_and_starters_decide_about_the_starters(world, config, expected):
    world.home.mkdir()
    catalog = world.library.catalog(parse_config(config), None)
    assert sources(world, catalog) == expected and catalog.problems == ()


def test_a_project_folder_is_trusted_once_the_user_lists_it(world):
    file = world.write("project/.dsh/agents/wide.md", own("preset: cordis"))
    assert not world.catalog().entries
    catalog = world.catalog(templateDirs=[str(file.parent)])
    assert list(catalog.entries) == ["wide"] and catalog.problems == ()


def test_adding_changing_and_removing_are_seen_at_once(world, aged):
    def descriptions():
        return [entry.template.description for entry in world.catalog().entries.values()]

    assert descriptions() == []
    file = world.write("project/.dsh/agents/a.md", own(description="One."))
    assert descriptions() == ["One."]
    file.write_text(own(description="Another."))
    assert descriptions() == ["Another."]
    file.unlink()
    assert descriptions() == []


def test_an_edit_that_leaves_the_stamp_as_it_was_is_seen(world, monkeypatch):
    file = world.write("project/.dsh/agents/a.md", own(description="One."))
    stamps, real = {}, watch.stamp
    monkeypatch.setattr(watch, "stamp", lambda path: stamps.setdefault(path, real(path)))
    monkeypatch.setattr(watch, "TICK_NS", 10**15)
    first = world.catalog()
    assert world.catalog() is first
    file.write_text(own(description="Two."))
    world.write("project/.dsh/agents/b.md", own())
    assert [entry.template.description for entry in world.catalog().entries.values()] == ["Two.", "Helps."]


def test_an_unchanged_folder_is_neither_listed_nor_read(world, aged, monkeypatch):
    world.write("project/.dsh/agents/a.md", own())
    world.write("project/.dsh/agents/bad.md", own("sandbox: none"))
    first = world.catalog()
    monkeypatch.setattr(cache, "read_bytes", None)
    monkeypatch.setattr(disk, "Walk", None)
    assert world.catalog() is first


def test_a_file_is_parsed_once_for_all_projects_and_again_for_new_aliases(world, monkeypatch):
    parsed, real = [], read_template.read
    monkeypatch.setattr(read_template, "read", lambda *args, **kw: parsed.append(args[1]) or real(*args, **kw))
    file = world.write("user/.claude/agents/a.md", claude("model: opus"))
    world.catalog(importFrom=ALL)
    world.catalog(world.root / "elsewhere", importFrom=ALL)
    assert parsed == [str(file)]
    catalog = world.catalog(importFrom=ALL, modelAliases={"opus": {"pool": "big"}})
    assert catalog.entries["helper"].template.pool == "big"


def test_threads_get_one_catalog(world):
    for number in range(50):
        world.write(f"project/.dsh/agents/a{number}.md", own())
    together = threading.Barrier(8)

    def ask(_):
        together.wait()
        return world.catalog()

    with ThreadPoolExecutor(8) as pool:
        (catalog,) = set(pool.map(ask, range(8)))
    assert len(catalog.entries) == 50


def test_old_projects_are_forgotten(world):
    world.write("project/.dsh/agents/a.md", own())
    entry = weakref.ref(world.catalog().entries["a"])
    assert entry() is not None
    for number in range(100):
        world.catalog(world.root / f"other{number}")
    assert entry() is None


def test_nothing_odd_in_a_folder_stops_the_good_file_and_each_is_reported(world):
    folder = world.write("project/.dsh/agents/good.md", own()).parent
    with (folder / "huge.md").open("wb") as huge:
        huge.truncate(2**40)
    os.mkfifo(folder / "pipe.md")
    (folder / "loop").symlink_to(".")
    (folder / "self.md").symlink_to("self.md")
    (folder / "dangling.md").symlink_to("gone.md")
    (folder / "other.yaml").write_text("description: Helps.")
    (folder / os.fsdecode(b"caf\xe9.md")).write_text("---")
    (folder / ".#good.md").symlink_to("an editor's lock")
    catalog = world.catalog(templateDirs=["missing"])
    assert list(catalog.entries) == ["good"]
    found = {os.path.split(problem.file)[1]: problem.message for problem in catalog.problems}
    expected = {
        "huge.md": "over the limit of 1 MiB",
        "pipe.md": "not a file",
        "loop": "loop of links",
        "self.md": "cannot be read",
        "dangling.md": "cannot be read",
        "other.yaml": "ends in .md",
        "caf?.md": "no front matter",
        "missing": "correct the path",
    }
    assert found.keys() == expected.keys()
    assert all(expected[name] in found[name] for name in found), found


def test_a_file_of_exactly_the_limit_loads_whole(world):
    world.write("home/agents/a.md", own().ljust(limits.TEMPLATE_FILE_BYTES - 3, "x") + "end")
    assert world.catalog().entries["a"].template.persona.endswith("xend")


def test_a_linked_collection_is_read_and_watched(world, aged):
    file = world.write("collection/a.md", own())
    world.home.mkdir()
    (world.home / "agents").symlink_to(file.parent)
    assert sources(world, world.catalog()) == {"a": "home/agents/a.md"}
    file.write_text(own(description="Changed at the source."))
    assert world.catalog().entries["a"].template.description == "Changed at the source."


@pytest.mark.parametrize(
    ("module", "limit", "value", "loaded", "message"),
    [
        (limits, "TEMPLATES", 3, 3, "the limit is 3 templates"),
        (walk, "MAX_NAMES", 3, 0, "not read past 3 files"),
        (disk, "MAX_PLACE_BYTES", 3 * len(own()), 3, "is not read past"),
    ],
)
def test_too_much_in_a_folder_is_one_error(world, monkeypatch, module, limit, value, loaded, message):
    monkeypatch.setattr(module, limit, value)
    for number in range(6):
        world.write(f"home/agents/a{number}.md", own())
    catalog = world.catalog()
    (problem,) = catalog.problems
    assert len(catalog.entries) == loaded and problem.severity == "error" and message in problem.message


def test_no_parser_is_imported_until_there_is_a_file(world):
    code = (
        "import sys, pathlib\n"
        "from dsh_subagent_templates.core.config.models import Config\n"
        "from dsh_subagent_templates.files import Library\n"
        "Library(pathlib.Path('home')).catalog(Config(), pathlib.Path.cwd())\n"
        "print(sorted({'yaml', 'ruamel.yaml', 'tomllib', 'jsonschema'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
