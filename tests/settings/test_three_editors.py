"""Two tabs and a text editor change one file at random. No comment is lost, and no change goes without a question."""

import copy
import itertools
import os
from collections import Counter
from random import Random

import pytest

from dsh_subagent_templates.core.config.catalog import starter_entries
from dsh_subagent_templates.core.config.masking import masked
from dsh_subagent_templates.core.config.models import Config
from tests.settings.by_hand import TEXTS, Writer, comments
from tests.settings.page import ROW, template

STARTERS = {entry.template.id: entry.template.dump() for entry in starter_entries(Config())[:2]}
OWN_KEYS = ("id", "name", "description")


def offers_starters(config):
    return config.get("starters", "templates" not in config)


def owner(item):
    """Which template this is. No edit changes a description but the one that makes the template another."""
    return item["id"] if item["id"] in STARTERS else item["description"]


def facts(config):
    """All that a configuration says, as pairs of a place and a value."""

    def leaves(value, place):
        if isinstance(value, dict) and "__secret" not in value:
            return {fact for key, item in value.items() for fact in leaves(item, (*place, key))}
        return {(place, repr(value))}

    templates = {**STARTERS, **{owner(it): it for it in config.get("templates", [])}}
    assert len(templates.keys() - STARTERS) == sum(it["id"] not in STARTERS for it in config.get("templates", []))
    return leaves({**config, "templates": templates, "starters": offers_starters(config)}, ())


class Editors:
    def __init__(self, page, random):
        self.page, self.random, self.numbers, self.seen = page, random, itertools.count(1), Counter()
        self.tabs = []

    def new_template(self, id):
        number = next(self.numbers)
        return template(id or f"t{number}", name=f"N{number}", description=f"D{number}", budget={"steps": number})

    def edit(self, config, *, by_hand=False):
        random, number = self.random, next(self.numbers)
        starters, templates = offers_starters(config), config.setdefault("templates", [])
        own = [it for it in templates if it["id"] not in STARTERS]
        match random.randrange(12):
            case 0 | 1:
                configs = [config, *(tab["base"] for tab in self.tabs)]
                taken = any(it["id"] == "new-template" for one in configs for it in one.get("templates", []))
                templates.append(self.new_template(None if taken else "new-template"))
            case 2 if templates:
                templates.remove(random.choice(templates))
            case 3 if own:
                key = random.choice(["id", "name", "all"])
                random.choice(own).update(dict.fromkeys(OWN_KEYS if key == "all" else [key], f"r{number}"))
            case 4:
                random.shuffle(templates)
            case 5 | 6:
                section, name = random.choice(["pools", "mcpServers"]), random.choice(["new", "old"])
                self.edit_entry(config, section, name, by_hand)
            case 7:
                config["maxDepth"] = number
                starters ^= random.random() < 0.3
            case _:
                unwritten = [it for id, it in STARTERS.items() if starters and id not in [t["id"] for t in templates]]
                if chosen := random.choice([*templates, *unwritten] or [None]):
                    if chosen in unwritten:
                        templates.append(chosen := copy.deepcopy(chosen))
                    self.edit_template(chosen)
        config["starters"] = starters
        if not templates:
            del config["templates"]

    def edit_template(self, chosen):
        number = next(self.numbers)
        match self.random.randrange(4):
            case 0:
                chosen.pop(self.random.choice(["persona", "budget", "toolFilter", "sandbox"]), None)
            case 1:
                chosen.setdefault("budget", {})[self.random.choice(["steps", "tokens"])] = number
            case _:
                chosen["persona"] = f"{self.random.choice(TEXTS)}{number}"

    def edit_entry(self, config, section, name, by_hand):
        entries, number = config.setdefault(section, {}), next(self.numbers)
        if name in entries and self.random.random() < 0.5:
            del entries[name]
        elif section == "pools":
            entries[name] = {"routes": [{"provider": "keyless", "model": f"m{number}"}]}
        elif by_hand:
            entries.setdefault(name, {"command": ["sh"]})["env"] = {"KEY": f"hunter{number}"}
        else:
            entries.setdefault(name, {})["command"] = ["sh", str(number)]
        if not entries:
            del config[section]

    def write_by_hand(self, config):
        rows = [{"id": "first"}, {"id": ROW, "config": config}, {"id": "last"}][: self.random.choice([2, 3])]
        self.page.file.write_bytes(Writer(self.random, commented=0.8).write(rows).encode())

    async def sync(self, tab, *, save):
        """Joins the tab's draft with the file, and answers each question at random."""
        base, mine, theirs, text = tab["base"], tab["draft"], masked(self.page.saved), self.page.file.read_text()
        prefer, asked = {}, []
        while (answer := await self.page.sync(base, mine, save, prefer=prefer)).clashes:
            assert self.page.file.read_text() == text
            for clash in answer.clashes:
                prefer[clash.name] = self.random.choice(["mine", "theirs"])
                asked += self.places(clash.place, mine, theirs)
        joined, old = facts(answer.draft), facts(base)
        for side in map(facts, (mine, theirs)):
            for place, value in ((side - old) - joined) | ((old - side) & joined):
                assert any(place[: len(it)] == it for it in asked), (place, value, base, mine, theirs, answer.draft)
        assert comments(self.page.file.read_text()) == comments(text)
        assert answer.stored == masked(self.page.saved) == (answer.draft if answer.saved else theirs)
        tab.update(base=answer.stored, draft=copy.deepcopy(answer.draft))
        errors = [it for it in answer.problems if it.severity == "error"]
        assert answer.saved == (save and not errors) and all(it.code in ("id-in-use", "secret-gone") for it in errors)
        self.mend(tab["draft"], errors)
        self.seen.update(saves=answer.saved, questions=len(prefer))

    def mend(self, draft, errors):
        for error in errors:
            if error.code == "id-in-use":
                draft["templates"][error.path[1]]["id"] = f"free{next(self.numbers)}"
            else:
                del draft["mcpServers"][error.path[1]]["env"]

    @staticmethod
    def places(place, mine, theirs):
        if place[0] != "templates":
            return [tuple(place)]
        named = [it for side in (mine, theirs) for it in side.get("templates", []) if it["id"] == place[1]]
        return [("templates", owner(it), *place[2:]) for it in named]


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 6))))
async def test_no_comment_is_lost_and_no_change_is_dropped_unasked(page, seed):
    editors = Editors(page, random := Random(seed))
    config = {"starters": True, "templates": [editors.new_template(None) for _ in range(seed % 3 + 1)]}
    editors.write_by_hand({**config, "mcpServers": {"old": {"command": ["sh"], "env": {"KEY": "hunter"}}}})
    editors.tabs = [{"base": masked(page.saved), "draft": masked(page.saved)} for _ in range(2)]
    for _ in range(5):
        for tab in editors.tabs * 3:
            editors.edit(tab["draft"])
        if random.random() < 0.7:
            config = page.saved
            for _ in range(2):
                editors.edit(config, by_hand=True)
            editors.write_by_hand(config)
        for tab in random.sample(editors.tabs, random.choice([1, 2, 2])):
            await editors.sync(tab, save=random.random() < 0.85)
    assert editors.seen["saves"]
