"""The page's way to the file: join, check and write. DSH only says where the file is."""

import asyncio
import json
import os
import signal
import sys
from collections import Counter
from random import Random

import pytest

from dsh_subagent_templates.core.config import masking
from dsh_subagent_templates.core.config.catalog import Entry
from dsh_subagent_templates.core.config.masking import masked
from dsh_subagent_templates.core.config.models import Template
from dsh_subagent_templates.core.config.raw import same
from dsh_subagent_templates.files.patch import Expression
from dsh_subagent_templates.panel.settings.syncing import Files, Stored, write
from tests.settings.by_hand import TEXTS, Writer
from tests.settings.page import ROW, template

VALUES = {
    "persona": lambda random: random.choice(TEXTS),
    "maxTokens": lambda random: random.randint(1, 3),
    "budget": lambda random: {"steps": random.randint(1, 2), "tokens": 9},
    "toolFilter": lambda random: {"deny": random.sample(["read", "write", "grep"], random.randint(1, 2))},
    "verify": lambda random: ["make", random.choice(TEXTS)],
}


def any_config(random):
    def extras():
        return {key: VALUES[key](random) for key in random.sample(list(VALUES), random.randint(1, 4))}

    return {
        "maxDepth": 2,
        "stallSeconds": Expression("60 * 5"),
        "templates": [{**template(f"t{n}"), **extras(), "preset": Expression("process.env.P")} for n in range(4)],
        "pools": {"cheap": {"routes": [{"provider": "a", "model": "x"}, {"provider": "a", "model": "y"}]}},
        "mcpServers": {"db": {"command": ["db", "--token", "hunter2"], "env": {"KEY": "hunter2", "N": 1}}},
    }


def any_edit(random, draft, origins, touched):
    """Notes in `touched` the paths, in the old file, whose lines may change."""
    at = random.randrange(len(templates := draft["templates"]))
    old, key = ("templates", origins[at]), random.choice(list(VALUES))
    match random.randrange(8):
        case 0:
            templates[at].pop(key, None)
            touched.append((*old, key))
        case 1 if len(templates) > 2:
            del templates[at], origins[at]
            touched.append(old)
        case 2:
            templates.insert(at, template(f"new-{random.randrange(10**6)}", **{key: VALUES[key](random)}))
            origins.insert(at, None)
            touched.append(("templates", "new"))
        case 3:
            for listed in (templates, origins):
                listed.insert(0, listed.pop(at))
            touched.append(("templates", "order"))
        case 4:
            draft[key := random.choice(["maxDepth", "noticeBatchMs"])] = random.randint(3, 9)
            touched.append((key,))
        case 5:
            draft["pools"]["cheap"]["routes"][0]["reasoningEffort"] = "high"
            touched.append(("pools", "cheap", "routes", 0, "reasoningEffort"))
        case _:
            templates[at][key] = VALUES[key](random)
            touched.append((*old, key))


def may_change(line, touched):
    def under(path, prefix):
        return path[: len(prefix)] == prefix

    for edited in (("config", *path) for path in touched):
        paths, inside = [path[1:] for path in line.paths if path[0] == 1], line.inside
        # An alias takes over its anchor if it comes to stand first, and the anchor's own line then loses it.
        moved = edited[-1] == "order" and ("&a" in line.text or "*a" in line.text)
        if moved or any(under(path, edited) or under(edited, path) for path in paths):
            return True
        if inside and inside[0] == 1 and under(inside[1:], edited):
            return True
    return False


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 30))))
async def test_random_edits_leave_every_other_line_as_it_was(page, seed):
    random = Random(seed)
    config, writer = any_config(random), Writer(random)
    other = {"id": "other", "config": {"root": Expression("dshHomePath('x')"), "text": "two\nlines\n"}}
    before = writer.write([other, {"id": ROW, "config": config}, {"id": "last", "disabled": True}])
    page.file.write_bytes(before.encode())
    touched, origins, wanted = [], [0, 1, 2, 3], {}

    def change(draft):
        assert "hunter2" not in json.dumps(draft)
        for _ in range(random.randint(1, 4)):
            any_edit(random, draft, origins, touched)
        wanted.update(draft)

    answer = await page.edit(change)
    assert answer.saved and same(masked(page.saved), wanted) and page.saved["mcpServers"] == config["mcpServers"]

    after, newline = page.file.read_bytes().decode(), "\r\n" if "\r" in before else "\n"
    assert after[0] == before[0] and after.count("\n") == after.count(newline)
    lines = after.removeprefix("\ufeff").split(newline)
    kept = [line.text for line in writer.lines if not may_change(line, touched)]
    assert not Counter(kept) - Counter(lines), f"{touched}\n{before}\n{after}"
    if ("templates", "order") not in touched:
        rest = iter(lines)
        assert all(line in rest for line in kept)


def test_a_kill_at_any_step_of_a_save_leaves_the_old_file_or_the_new(tmp_path):
    """Each round dies one system call later than the last, and starts among what that one left behind."""
    file, old = tmp_path / "cordis.patch.yml", "# Mine.\r\n- id: subagent-templates\r\n  config: {maxDepth: 1}\r\n"
    found, survived = [], False
    while not survived:
        file.write_bytes(old.encode())
        if (child := os.fork()) == 0:
            calls = iter(range(len(found)))

            def die_in_time(_frame, event, function, calls=calls):
                ours = event == "c_return" and (function.__module__ in ("posix", "io", "_io", "fcntl"))
                writes = event == "c_return" and function.__name__ in ("write", "flush")
                if (ours or writes) and function.__name__ != "fspath" and next(calls, None) is None:
                    os.kill(os.getpid(), signal.SIGKILL)

            sys.setprofile(die_in_time)
            try:
                write(Stored(file, old, {}, writable=True), {"maxDepth": 2})
            finally:
                os._exit(0)
        survived = os.waitpid(child, 0)[1] == 0
        found.append(file.read_bytes().decode())
    assert set(found) == {old, new := old.replace("1", "2")} and found[-1] == new and found.count(new) > 2


async def test_saves_at_the_same_moment_lose_nothing(page):
    page.write(base := {"templates": [template("first")]})
    drafts = [{"templates": [template("first"), template(f"t{n}")]} for n in range(4)]
    assert all(it.saved for it in await asyncio.gather(*(page.sync(base, draft, save=True) for draft in drafts)))
    assert sorted(it["id"] for it in page.saved["templates"]) == ["first", "t0", "t1", "t2", "t3"]


async def test_a_save_that_is_repeated_after_a_crash_adds_nothing(page):
    page.write(base := {"templates": [template("first")]})
    draft = {"templates": [template("first", name="Renamed"), template("second")]}
    assert (await page.sync(base, draft, save=True)).saved and (await page.sync(base, draft, save=True)).saved
    assert page.saved == draft


async def test_a_secret_follows_a_renaming_and_none_can_be_typed(page):
    server = {"url": "https://example.test/mcp?api_key=hunter2", "headers": {"X": "hunter2"}, "tokenEnv": "TOKEN"}
    page.write({"mcpServers": {"old": server}, "templates": [template("a", persona="Ask for the password: now.")]})
    answer = await page.edit(lambda draft: draft.update(mcpServers={"new": draft["mcpServers"]["old"]}))
    assert page.saved["mcpServers"] == {"new": server} and "hunter2" not in answer.model_dump_json()
    assert (
        answer.stored["mcpServers"]["new"]["tokenEnv"] == "TOKEN" and "now" in answer.stored["templates"][0]["persona"]
    )

    answer = await page.edit(lambda draft: draft["mcpServers"].update(db={"command": ["sh", "pg://me:pw@host"]}))
    assert not answer.saved and [(it.code, it.key) for it in answer.problems] == [
        ("typed-secret", "mcpServers.db.command[1]")
    ]


async def test_a_secret_stays_with_its_template_through_a_move_and_a_restart(page, monkeypatch):
    one, two = (template(id, env={"CI": "1", "API_KEY": f"hunter-{id}"}) for id in ("one", "two"))
    page.write({"templates": [one, two]})
    base = (await page.sync({}, {})).stored
    assert base["templates"][0]["env"]["CI"] == "1" and "hunter" not in json.dumps(base)
    copied = {**base["templates"][0], "id": "copy", "name": "Copy"}
    page.write({"templates": [two, one]})
    monkeypatch.setattr(masking, "_KEY", b"of the next process")
    monkeypatch.setattr(masking, "_PROCESS", "next")
    assert (await page.sync(base, {"templates": [*base["templates"], copied]}, save=True)).saved
    keys = {it["id"]: it["env"]["API_KEY"] for it in page.saved["templates"]}
    assert keys == {"one": "hunter-one", "two": "hunter-two", "copy": "hunter-one"}


async def test_a_configuration_from_another_layer_is_kept_or_left_alone(page):
    page.elsewhere = {"maxDepth": {"__jsExpr": "1 + 1"}}
    assert (await page.edit(lambda draft: draft.update(whenFull="refuse"))).saved
    assert "maxDepth: !!js '1 + 1'\n    whenFull: refuse" in (text := page.file.read_text())
    page.overlaid = True
    answer = await page.edit(lambda draft: draft.update(whenFull="queue"))
    assert not answer.saved and not answer.writable and page.file.read_text() == text


ROUTES = [{"provider": "a", "model": "x"}, {"provider": "a", "model": "y"}]


@pytest.mark.parametrize(
    ("keys", "routes", "expected"),
    [
        ({"provider": "keyless", "model": "any"}, ROUTES, []),
        ({"provider": "zzz", "model": "x"}, ROUTES, [("unknown-provider", "warning")]),
        ({"pool": "p"}, [{"provider": "a", "model": "zzz"}], [("unknown-model", "warning")]),
        ({"pool": "p", "reasoningEffort": "high"}, ROUTES, [("no-efforts", "warning")]),
        ({"pool": "p", "reasoningEffort": "max"}, ROUTES[:1], [("lacking-effort", "error")]),
        ({"pool": "p"}, [{**ROUTES[0], "reasoningEffort": "max"}], [("lacking-effort", "error")]),
        ({"outputSchema": {"items": {"$ref": "https://example.test/x"}}}, ROUTES, [("dangling-ref", "error")]),
        ({"outputSchema": {"$defs": {"a": {"$ref": "#"}}, "$ref": "#/$defs/a", "const": {"$ref": "x"}}}, ROUTES, []),
        ({"<<": {"preset": "x"}}, ROUTES, [("unknown-key.merge", "error")]),
        ({"pool": "gone"}, ROUTES, [("missing-pool", "error")]),
        ({"pool": "pp"}, ROUTES, [("unknown-pool.typo", "error")]),
        ({"skills": ["release", "relase"]}, ROUTES, [("unknown-skill.typo", "warning")]),
        ({"functions": ["look_up"]}, ROUTES, [("no-functions", "warning")]),
    ],
)
async def test_what_would_fail_at_the_call_is_found(page, keys, routes, expected):
    draft = {"templates": [template("one", **keys)], "pools": {"p": {"routes": routes}}}
    assert [(it.code, it.severity) for it in (await page.sync({}, draft)).problems] == expected


COSTLY = {"cost": 1}
UNPRICED, PRICED = {"provider": "a", "model": "x"}, {"provider": "deepseek-official", "model": "deepseek-chat"}
AGENT = {"backends": {"far": {"type": "acp", "command": ["sh"]}}, "templates": [template("one", backend="far")]}


@pytest.mark.parametrize(
    ("draft", "route", "expected"),
    [
        ({"templates": [template("one", budget=COSTLY, **UNPRICED)]}, PRICED, {"templates[0].budget.cost": "unpriced"}),
        (
            {"templates": [template("one", budget=COSTLY, **UNPRICED)], "prices": {"a": {"input": 1, "output": 1}}},
            None,
            {},
        ),
        ({"defaultBudget": COSTLY}, UNPRICED, {"defaultBudget.cost": "unpriced"}),
        ({"defaultBudget": COSTLY}, PRICED, {}),
        (
            {"treeBudget": COSTLY, "templates": [template("one", pool="p")], "pools": {"p": {"routes": ROUTES}}},
            PRICED,
            {"treeBudget.cost": "unpriced"},
        ),
        ({"defaultBudget": {"tokens": 9}, **AGENT}, None, {"defaultBudget.tokens": "unmetered"}),
        ({"toolName": "bash"}, None, {"toolName": "taken-tool-name"}),
        ({"toolName": "subagent_fork"}, None, {}),
        ({"templateDirs": [".", "none"]}, None, {"templateDirs[1]": "no-folder"}),
        ({"mcpServers": {"db": {"command": ["no-such-db"]}}}, None, {"mcpServers.db.command": "no-program"}),
        (
            {"mcpServers": {"db": {"url": "http://127.0.0.1", "tokenEnv": "TOKN", "headerEnv": {"X": "TOKEN"}}}},
            None,
            {"mcpServers.db.tokenEnv": "unset-variable"},
        ),
        (
            {
                "starters": True,
                "templates": [template("one", isolation="worktree", escalate=["coder", "filed", "codr"])],
            },
            None,
            {"templates[0].escalate[2]": "missing-template.typo"},
        ),
        (
            {"starters": True, "templates": [template("one", escalate=["worker"])]},
            None,
            {"templates[0].escalate": "not-isolated", "templates[0].escalate[0]": "not-isolated"},
        ),
        ({"templates": [template("filed")]}, None, {"templates[0].id": "hides-file"}),
    ],
)
async def test_a_setting_that_cannot_work_is_named_at_its_key(page, draft, route, expected):
    page.files = Files(
        entries={"filed": Entry(Template(**template("filed", isolation="worktree")), "/agents/filed.md")}
    )
    assert {it.key: it.code for it in (await page.sync({}, draft, route=route)).problems} == expected


async def test_what_is_in_use_cannot_go_whichever_tab_saves_first(page):
    base = {"pools": {"cheap": {"routes": ROUTES}}, "templates": [template("one"), template("two")]}
    removing = {"templates": base["templates"]}
    using = {**base, "templates": [template("one", pool="cheap"), template("two")]}
    for first, second, code in [(using, removing, "still-used"), (removing, using, "missing-pool")]:
        page.write(base)
        assert (await page.sync(base, first, save=True)).saved
        answer = await page.sync(base, second)
        answer = await page.sync(answer.stored, answer.draft, save=True)
        assert [it.code for it in answer.problems if it.severity == "error"] == [code] and page.saved == first
    page.has_pool_plugin = True
    assert (await page.sync(base, using, save=True)).saved

    first = template("one", isolation="worktree", escalate=["two"])
    page.write({"templates": [first, template("two", isolation="worktree")]})
    answer = await page.edit(lambda draft: draft["templates"].pop())
    assert not answer.saved and answer.problems[0].message.startswith("`two` is still used by One")


def test_check_warns_of_a_route_that_the_profile_lacks(command):
    models = {"id": "llm-pi-ai", "config": {"providers": {"local": {"models": [{"id": "small"}]}, "openai": {}}}}
    routes = {"a": ("local", "smal"), "b": ("locla", "small"), "c": ("openai", "any"), "d": ("local", "small")}
    listed = [template(id, provider=provider, model=model) for id, (provider, model) in routes.items()]
    (folder := command.home / "profiles" / "subagents").mkdir(parents=True)
    (folder / "cordis.patch.yml").write_text(json.dumps([models, {"id": ROW, "config": {"templates": listed}}]))
    assert [it["message"] for it in json.loads(command("check", "--json").stdout)["problems"]] == [
        "templates[0].model: `local` does not list the model `smal`: did you mean `small`?",
        "templates[1].provider: DSH has no provider `locla`: did you mean `local`?",
    ]
