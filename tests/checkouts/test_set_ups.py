"""When the result of a `setup` is reused, in the real sandbox. Each run of one leaves a new random mark."""

import asyncio
import random
from pathlib import Path

import pytest

from dsh_subagent_templates.checkouts import SetUps, Site, Verdict
from dsh_subagent_templates.checkouts.set_ups import writes
from dsh_subagent_templates.checkouts.set_ups.site import listing
from dsh_subagent_templates.sandbox import View, watching
from tests.checkouts.repos import Repo
from tests.support import machines

INSTALL = """
rm -r node_modules/old node_modules/kit; mkdir node_modules/kit
cp lock node_modules/kit/version; echo "$PWD/src" > node_modules/kit/path
od -N8 -An -tx8 /dev/urandom | tee node_modules/mark > "$XDG_CACHE_HOME/mark"
"""
SHOW = "cat node_modules/mark $XDG_CACHE_HOME/mark node_modules/kit/*; ls node_modules"


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
async def test_checks_and_children_get_what_a_clean_copy_made(team, repo, scratch, monkeypatch, sandbox):
    if sandbox == "landlock":
        monkeypatch.setenv("PATH", machines.path_without(scratch, "bwrap"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(scratch / "cache"))
    repo.write({".gitignore": "node_modules/\n", "lock": "one\n", "../cache/warm": ""})
    repo.write({"node_modules/old/index.js": "", "node_modules/kit/stale": "stale\n"})
    before, surroundings = repo.files(), team.checker._surroundings

    async def finish(name, files):
        """What the child's commands see, and what its check does."""
        child, own = await team.hire(name, ["sh", "-c", f"{SHOW}; false"], setup=["sh", "-ec", INSTALL])
        mine = await surroundings.run(child, ["sh", "-c", f"{SHOW}; echo poison > node_modules/mark"])
        own.write(files)
        seen = [it.output.split() for it in (mine, await team.checker.of_work(child))]
        assert all(it[1:3] == [it[0], f"{own.top}/src"] and it[4:] == ["kit", "mark"] for it in seen), seen
        return [(it[0], it[3]) for it in seen]

    first, made = await finish("first", {"a.txt": "edited\n"})
    assert first != made and made[1] == "one"
    assert await finish("second", {"src/b.txt": "edited\n"}) == [made, made]
    own, checked = await finish("third", {"lock": "two\n"})
    assert own == made and checked[0] != made[0] and checked[1] == "two"
    assert repo.files() == before

    repo.write({"node_modules/kit/newer": ""})
    child, _ = await team.hire("fourth", None, setup=["sh", "-ec", INSTALL])
    assert made[0] not in (await surroundings.run(child, ["sh", "-c", SHOW])).output


class Bench:
    """Lays out files as a new checkout has them, and runs a script there as its `setup`."""

    def __init__(self, folder):
        self.folder, self.set_ups = folder, SetUps(folder / "set-ups")

    async def runs(self, script, files=None, *, label="0123456789ab", check=True, terms=""):
        """Whether the script had to run."""
        top, view = self.folder / label, View("", stored=False)
        await (await asyncio.create_subprocess_exec("rm", "-rf", top)).wait()
        own = Repo(top).write({"tmp/.keep": "", "cache/.keep": ""}).top
        self.files = Repo(top / "checkout").write({"lock": "1", "src/code": "1", "other": "1", **(files or {})})
        view.root, view.parents = str(self.files.top), [str(self.folder / "users")]
        site = Site(view, own, script + terms)
        if await self.set_ups.reuse(site, for_check=check):
            return False

        async def run():
            shell = await asyncio.create_subprocess_exec("sh", "-ec", script, cwd=view.root)
            return Verdict(await shell.wait() == 0, "")

        await (self.set_ups.record(site, run) if check else run())
        return True


@pytest.fixture
async def bench(scratch):
    yield (bench := Bench(scratch))
    await bench.set_ups.close()
    assert not list(scratch.glob("set-ups/*"))


@pytest.mark.parametrize(
    ("script", "change"),
    [
        ("cat src/code > out", {"src/code": "2"}),
        ("cp --reflink=auto src/code out", {"src/code": "2"}),
        ("ln src/code ../tmp/link; cat ../tmp/link > out; rm ../tmp/link", {"src/code": "2"}),
        ("mv src out", {"src/code": "2"}),
        ("mv src out; ln -s out src", {"src/code": "2"}),
        ("chmod +x src/code", {"src/code": "2"}),
        ("cat src/*.new > out 2>/dev/null || true", {"src/more.new": "1"}),
        ("test ! -e .npmrc; touch out", {".npmrc": "1"}),
        ("test -s src/code; touch out", {"src/code": ""}),
        ("test ! -L lock; touch out", {"lock": Path("other")}),
    ],
)
async def test_a_change_that_the_command_could_notice_runs_it_again(bench, script, change):
    assert await bench.runs(script)
    assert not await bench.runs(script, {"other": "2"})
    assert await bench.runs(script, change)
    assert not await bench.runs(script)
    assert await bench.runs(script, terms="another variable")


@pytest.mark.parametrize(
    "script", ["touch out; false", "touch ../cache/only", "mkdir __pycache__; touch __pycache__/a"]
)
async def test_a_failure_is_not_kept_nor_a_command_that_leaves_nothing_in_the_checkout(bench, script):
    assert await bench.runs(script) and await bench.runs(script)


async def test_a_result_leads_to_no_other_checkout(bench):
    other = {"label": "ba9876543210"}
    assert await bench.runs(script := 'pwd > out; ln -s "$PWD/src" link')
    assert not await bench.runs(script, check=False, **other)
    assert bench.files.read("out").strip() == str(bench.files.top) == str((bench.files.top / "link").resolve().parent)
    assert await bench.runs(script, **other)
    for script in ('printf "\\0$PWD" > out', "touch out; pwd > ../cache/environment"):
        assert await bench.runs(script) and await bench.runs(script, check=False, **other)
        assert not await bench.runs(script)


async def test_where_the_kernel_cannot_tell_every_file_decides(bench, monkeypatch):
    monkeypatch.setattr(watching, "_USES", 0)  # which the kernel refuses
    assert await bench.runs("touch out") and not await bench.runs("touch out")
    assert await bench.runs("touch out", {"other": "2"})


async def test_few_results_are_kept_and_none_of_a_killed_process(bench, scratch):
    Repo(scratch).write({"set-ups/killed/result/file": ""})
    for number in range(10):
        assert await bench.runs("cp lock out", {"lock": str(number)})
    assert len(list(scratch.glob("set-ups/*/*"))) == 8


@pytest.mark.parametrize("seed", range(20))
def test_carried_writes_give_the_same_files(scratch, seed):
    def scramble(top, chance):
        for _ in range(12):
            path = top.joinpath(*chance.choices("ab", k=chance.randint(1, 3)))
            if path.parent.resolve() != path.parent or any(it.is_file() for it in path.parents):
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            writes.delete_tree(path)
            actions = [path.mkdir, lambda it=path: it.write_bytes(chance.randbytes(chance.randint(1, 99)))]
            chance.choice([*actions, lambda it=path: it.symlink_to(scratch / "outside"), lambda: None])()

    def files(top):
        return {
            path: (it.st_mode, (top / path).is_file() and (top / path).read_bytes())
            for path, it in listing(top).items()
        }

    outside = Repo(scratch / "outside").write({"a": "users", "b/a": "users"})
    made, stored, reused, before = scratch / "made", scratch / "stored", scratch / "reused", outside.files()
    for top in (made, reused):
        scramble(top, random.Random(seed))
    start = listing(made)
    scramble(made, random.Random(-1 - seed))
    paths = writes.changed(start, listing(made))
    stored.mkdir()
    writes.carry(paths, made, stored)
    writes.carry(paths, stored, reused)
    assert files(reused) == files(made) and outside.files() == before
