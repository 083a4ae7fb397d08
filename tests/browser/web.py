"""DSH's web app in Chromium, and a model that follows a plan for each conversation."""

import re
import threading

from playwright.sync_api import expect

from dsh_subagent_templates.testing import Call, Reply

ROWS = [{"id": "ui-settings-general", "config": {"welcomeNoticeVersion": "2026-09-28.1"}}]
MARKUP = '<img src=x onerror="document.title=`ran`"><b>审查</b>'


def template(id, **keys):
    route = {} if {"provider", "pool", "backend"} & keys.keys() else {"inheritRoute": True}
    return {"id": id, "name": id.title(), "description": f"The {id} one.", **route, **keys}


def delegate(name, prompt="Say done.", template="fixed", background=True, tool="subagent"):
    return Call(tool, name=name, template=template, prompt=prompt, run_in_background=background)


class Gate:
    """A step of a plan that keeps its session working until it is opened."""

    def __init__(self, then="Done."):
        self.then, self.reached, self._open = then, threading.Event(), threading.Event()

    def open(self):
        self._open.set()

    def __call__(self):
        self.reached.set()
        self._open.wait()
        return self.then


class Plans(dict):
    """A script. A conversation whose first prompt holds a key gets that key's replies, then "Done.".

    In place of the replies, a function can give each."""

    def __call__(self, request):
        plan = next((plan for key, plan in list(self.items()) if key in request.prompt), [])
        if callable(plan):
            return plan(request)
        reply = plan[request.step] if request.step < len(plan) else "Done."
        return reply() if isinstance(reply, Gate) else reply

    def open_gates(self):
        for plan in self.values():
            for step in () if callable(plan) else plan:
                if isinstance(step, Gate):
                    step.open()


class App:
    def __init__(self, host, page, plans):
        self.host, self.page, self.plans = host, page, plans
        self.errors = []
        self.panel = page.locator(".sat-panel")
        self.settings = page.locator(".sat-settings")

    def start(self, title, *steps, cwd=None, preset=None):
        """A new session that follows these steps, shown in the page. A list is one step of many calls."""
        self.plans[title] = [Reply(*step) if isinstance(step, list) else step for step in steps]
        session = self.host.create_session(preset, cwd)
        self.host.api("session/rename", {"request": {"sessionId": session, "title": title}})
        self.host.prompt(session, title)
        self.show(session)
        return session

    def show(self, session):
        row = self.page.locator(f'[data-row-key="session:{session}"]')
        folded = self.page.locator('[role=treeitem][aria-expanded="false"]')
        expect(row.or_(folded).first).to_be_visible()
        while not row.is_visible() and folded.count():
            folded.first.click()
        row.click()

    def expect_session(self, title):
        expect(self.page.get_by_role("navigation", name="Session hierarchy")).to_contain_text(title)

    def open_panel(self):
        self.page.get_by_role("button", name=re.compile(r"^\d+ subagents?")).and_(
            self.page.locator(".sat-chip")
        ).click()
        expect(self.panel).to_be_visible()

    def open_panel_from_guide(self):
        self.page.get_by_role("button", name="Open right sidebar").click()
        self.page.locator('[data-sidebar-right-guide-entry="subagent-templates"]').click()

    def open_settings(self):
        if self.settings.is_visible():
            return
        self.page.get_by_role("button", name="Plugins", exact=True).click()
        self.page.get_by_role("button", name="View Subagent Templates").click()
        expect(self.settings).to_be_visible()

    def row(self, name):
        return self.panel.get_by_role("listitem", name=name, exact=True)

    def state(self, name):
        return self.row(name).locator(".sat-state")

    def expand(self, name):
        """Its row, with the details open."""
        row = self.row(name)
        if row.get_attribute("data-open") != "true":
            row.locator(".sat-name").click()
        return row

    def say(self, name, text):
        box = self.expand(name).get_by_role("textbox")
        box.fill(text)
        box.press("Enter")

    def delete(self, name):
        press(self.expand(name), "Delete")
        press(self.row(name).get_by_role("form", name="Delete"), "Delete")

    def expect_counts(self, *counts):
        expect(self.panel.locator(".sat-filters button")).to_have_text(list(counts))

    def report(self, name):
        return self.page.get_by_role("article", name=f"Report from {name}")

    def speak(self, language):
        rows = [row for row in self.host.rows if row.get("id") != "locale"]
        self.host.set_rows([*rows, {"id": "locale", "config": {"preference": language}}])
        expect(self.page.locator("html")).to_have_attribute("lang", re.compile(f"^{language}"))

    def card(self, name):
        return self.page.locator(".sat-cards").get_by_role("listitem", name=name, exact=True)

    def item(self, name):
        return self.settings.get_by_role("listitem", name=name, exact=True)

    def type(self, text, within=None):
        """Send text through the composer."""
        (within or self.page).locator("[data-composer-input]").first.click()
        self.page.keyboard.insert_text(text)
        self.page.keyboard.press("Enter")

    def child_id(self, name):
        """A child's session is titled with its name."""

        def find():
            sessions = self.host.api("session/list", {"_request": {}})["items"]
            titles = {s["sessionId"]: s.get("projections", {}).get("values", {}).get("title") for s in sessions}
            return next((id for id, title in titles.items() if title == name), None)

        return self.host.wait_until(find)

    def call(self, action, **request):
        """What the page would ask of Python."""
        return self.host.api("subagentTemplates/call", {"request": {"action": action, **request}})

    def request_with(self, text):
        """The first model request that brings this text."""
        return self.host.model.wait_for(lambda request: text in request.new_text)


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def tab_to(page, target, key="Tab"):
    """Returns how many presses it took."""
    expect(target).to_be_visible()
    for presses in range(25):
        if target.evaluate("it => it === document.activeElement"):
            return presses
        page.keyboard.press(key)
    raise AssertionError(f"The keyboard does not reach {target}")


def use(scope, name, key="Tab"):
    """Goes to a button and presses it, by keyboard alone."""
    button = scope.get_by_role("button", name=name, exact=True)
    expect(button).to_be_enabled()
    tab_to(button.page, button, key)
    button.page.keyboard.press("Enter")
