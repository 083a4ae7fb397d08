"""The settings page, as a person works it."""

import itertools
import json
import os
import re
from pathlib import Path

from playwright.sync_api import expect

from dsh_subagent_templates.files.atomic import write_file
from dsh_subagent_templates.files.patch import Patch, editing
from dsh_subagent_templates.profile.layout import ROW
from tests.browser.axe import violations
from tests.browser.web import press, template

PICTURES = os.environ.get("PICTURES")
STARTERS = ["Explorer", "Reviewer", "Worker", "Coder"]


def field(scope, label):
    return scope.get_by_label(label, exact=True).and_(scope.locator("input, textarea, select"))


def expect_problem(scope, label, text):
    expect(field(scope, label)).to_have_accessible_description(re.compile(text))


def unfold(scope, name):
    button = scope.get_by_role("button", name=re.compile(f"^{name}")).and_(scope.locator("[aria-expanded]")).first
    if button.get_attribute("aria-expanded") == "false":
        button.click()


class SettingsPage:
    def __init__(self, app):
        self.app, self.host, self.page, self.root = app, app.host, app.page, app.settings
        self.footer = self.root.locator("footer")
        self.status = self.footer.locator("span[role=status]")

    @property
    def text(self):
        return self.host.profile.patch_file.read_bytes().decode()

    @property
    def saved(self):
        return Patch(self.text, self.host.profile.patch_file).config(ROW)

    def begin(self, config, *names):
        """Write the configuration by hand, as data or as YAML, and wait for a fresh page that shows these templates."""
        self.drop_draft()
        if self.root.is_visible():
            press(self.page, "Back to plugins")
            expect(self.root).to_have_count(0)
        self.host.set_config(None if isinstance(config, str) else config)
        if isinstance(config, str):
            others = "".join(f"- {json.dumps(row)}\n" for row in json.loads(self.text))
            write_file(self.host.profile.patch_file, others + config)
        self.app.open_settings()
        self.expect_templates(*names)

    def drop_draft(self):
        if (discard := self.footer.get_by_role("button", name="Discard")).is_visible():
            discard.click()

    def expect_templates(self, *names):
        expect(self.root.locator("[data-path='[\"templates\"]'] .sat-summary strong")).to_have_text(list(names))

    def tab(self, name):
        self.root.get_by_role("tab", name=re.compile(f"^{name}")).click()
        return self.root.get_by_role("tabpanel")

    def card(self, name):
        return self.root.get_by_role("tabpanel").get_by_role("listitem", name=name, exact=True)

    def open(self, name):
        """The card, unfolded. It is found again after its name has changed."""
        unfold(self.card(name), name)
        mark = self.card(name).evaluate("card => card.dataset.test ??= String(Math.random())")
        return self.root.locator(f'[data-test="{mark}"]')

    def save(self):
        press(self.footer, "Save")
        expect(self.status).to_have_text("Saved")

    def photograph(self, name, control=None):
        """With PICTURES set to a folder, checks the view in each language, width and theme, and saves it there."""
        if not PICTURES:
            return
        target = (control or self.root.get_by_role("tablist")).element_handle()
        for language in ("zh", "en"):
            self.set_language(language)
            for width, theme in itertools.product((420, 1440), ("dark", "light")):
                self.page.set_viewport_size({"width": width, "height": 900})
                self.page.emulate_media(color_scheme=theme)
                target.evaluate("(it, block) => it.scrollIntoView({block})", "center" if control else "start")
                self.page.screenshot(
                    path=Path(PICTURES, f"{name}-{language}-{width}-{theme}.png"), animations="disabled"
                )
                assert not violations(self.page, ".sat-settings")
                assert self.root.evaluate("it => it.scrollWidth <= it.clientWidth + 4")

    def set_language(self, language):
        with editing(self.host.profile.patch_file) as patch:
            patch.set_config("locale", {"preference": language})
        expect(self.page.locator("html")).to_have_attribute("lang", re.compile(f"^{language}"))

    def expect_in_sight(self, control):
        """It has the focus, and nothing covers it."""
        expect(control).to_be_focused()
        on_top = """it => { const box = it.getBoundingClientRect();
            const shows = y => it.contains(document.elementFromPoint(box.left + 12, y));
            return shows(box.top + 4) && shows(box.bottom - 4) }"""
        self.host.wait_until(lambda: control.evaluate(on_top), 10)


def templates(*ids, **keys):
    return {"templates": [template(id) for id in ids], **keys}
