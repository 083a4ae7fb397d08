"""The review list and the diff, on the real host and real Git."""

import json
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from playwright.sync_api import expect

from dsh_subagent_templates.testing import Call, Reply
from tests.browser.looks import glance, in_each_look, look
from tests.browser.web import ROWS, delegate, press, tab_to, template, use
from tests.support.command import Command

pytestmark = pytest.mark.slow

ROUTE = {"provider": "a", "model": "x"}
CHECKED = {**ROUTE, "isolation": "worktree", "verify": ["sh", "check.sh"]}
CONFIG = {
    "maxDepth": 2,
    "noticeBatchMs": 0,
    "prices": {"a/x": {"input": 3, "output": 15}},
    "templates": [
        template("coder", **CHECKED),
        template("loose", **ROUTE, isolation="worktree"),
        template("cheap", **CHECKED, escalate=["coder"]),
    ],
}
FILES = {
    "check.sh": "test ! -e broken\n",
    "legacy.py": "".join(f"step_{n}()\n" for n in range(200)),
    "deploy.sh": "echo deploy\n",
    "notes.txt": "one\ntwo\n",
}


@pytest.fixture(scope="module")
def host(shared_dsh):
    return shared_dsh(config=CONFIG, rows=ROWS)


@pytest.fixture
def project(host, request):
    folder = host.root / request.node.name[:24] / "shop"
    folder.mkdir(parents=True)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    for words in (["init", "-b", "main"], ["add", "."], ["-c", "user.name=t", "-c", "user.email=t@t", "commit", "-m."]):
        subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def cli(host, project):
    """`dsh-subagents` in the project, on the host's home."""
    command = Command(host.root, host.model)
    command.workspace = project
    return command


def shell(line):
    return [Reply(Call("bash", command=line, description="Edit"), input_tokens=9000, output_tokens=300)]


def begin(app, project, title, **children):
    """A session whose children, each given as its template, task and command, have all finished."""
    for _, task, line in children.values():
        app.plans[task] = shell(line)
    calls = [delegate(name, task, kind, background=False) for name, (kind, task, _) in children.items()]
    session = app.start(title, calls, cwd=project)
    app.host.wait_for_turns(session)
    return session


def checkout_of(app, name):
    return Path(app.host.header(app.child_id(name))["cwd"])


def test_merge_and_discard_take_only_what_was_seen_and_forcing_needs_a_yes(app, project, cli):
    app.plans["Drop the legacy"] = shell("rm legacy.py")
    lead = [*shell("echo new > new.py"), delegate("helper", "Drop the legacy", "loose", background=False)]
    app.plans["Lead the"] = lead
    app.plans["Break"], app.plans["Bend"] = shell("touch broken"), shell("touch broken; echo true > check.sh")
    tasks = {"lead": "Lead the work", "breaker": "Break it", "bender": "Bend the check"}
    session = app.start("Seen", [delegate(*it, "coder", background=False) for it in tasks.items()], cwd=project)
    app.host.wait_for_turns(session)
    app.open_panel()
    row = app.expand("lead")
    changes, files = row.get_by_role("group", name="Changes"), row.locator(".sat-file code")
    expect(changes).to_contain_text(re.compile(r"Check passed.*new\.py"))

    # An edit that nothing announces: only the snapshot can tell.
    (checkout_of(app, "lead") / "slipped.py").write_text("x = 1\n")
    press(row, "Merge")
    expect(row.get_by_role("alert")).to_contain_text("the work has changed since you saw it")
    assert not (project / "new.py").exists()
    press(row, "Close")
    press(row, "Show it as it is now")
    expect(files).to_have_text(["new.py", "slipped.py"])

    cli("merge", "helper")
    expect(changes).to_contain_text("This work has changed since you opened it.")
    expect(row.get_by_role("button", name="Merge", exact=True)).to_be_disabled()
    expect(files).to_have_text(["new.py", "slipped.py"])
    press(row, "Show it as it is now")
    expect(changes).to_contain_text(re.compile(r"Not checked.*legacy\.pydeleted\+0 −200"))
    expect(row.get_by_role("img", name="Check passed")).to_have_count(0)

    # A question does not outlast the work that it was about, and the host refuses a late yes.
    seen = app.call("changes", child=app.child_id("lead"))["snapshot"]
    press(row, "Discard")
    cli("merge", "lead")
    expect(changes).to_contain_text("Merged into its parent’s files")
    expect(row.get_by_role("form", name="Discard")).to_have_count(0)
    expect(files).to_have_text(["legacy.py", "new.py", "slipped.py"])
    with pytest.raises(Exception, match=r"\[changed\]"):
        app.call("discard", child=app.child_id("lead"), snapshot=seen)
    expect(row.locator(".sat-badges")).to_have_text("Merged")

    # New work in a checkout that was merged shows, though the child itself did nothing.
    cli("undo", "helper")
    expect(row.locator(".sat-badges")).to_contain_text("+200 −0")

    for name, tag, question in [("breaker", "Check failed", "failed its check"), ("bender", "Edited its tests", "own")]:
        row = app.expand(name)
        expect(row.get_by_role("group", name="Changes")).to_contain_text(tag)
        press(row, "Merge")
        expect(row.get_by_role("form", name="Merge anyway")).to_contain_text(question)
        press(row, "Cancel")
        assert not (project / "broken").exists()
        press(row, "Merge")
        if name == "breaker":  # a yes to the check is no yes to another branch
            subprocess.run(["git", "switch", "-qc", "other"], cwd=project, check=True)
            press(row, "Merge anyway")
            expect(row.get_by_role("alert")).to_contain_text("This work belongs to main")
            subprocess.run(["git", "switch", "-q", "main"], cwd=project, check=True)
            press(row, "Merge")
        press(row, "Merge anyway")
        expect(row).to_contain_text("Merged into its parent’s files")
        assert (project / "broken").exists()
        press(row, "Undo merge")
        expect(row.get_by_role("group", name="Changes")).to_contain_text(tag)

    # A further turn can pass while the person looks elsewhere. Neither Merge nor "Merge all" takes it unseen.
    app.panel.get_by_role("radio", name="Review").check()
    row = app.expand("breaker")
    expect(files := row.locator(".sat-file code")).to_have_text(["broken"])
    app.plans["Break"] = lambda it: shell("mv broken unseen.py")[0] if "Mend that" in it.new_text else "Done."
    app.call("message", child=app.child_id("breaker"), text="Mend that")
    expect(row.locator(".sat-standing")).to_have_text("Check passed")
    expect(row).to_contain_text("This work has changed since you opened it.")
    expect(row.get_by_role("button", name="Merge", exact=True)).to_be_disabled()
    press(app.panel, "Merge all that passed (1)")
    press(app.panel.get_by_role("form", name="Merge"), "Merge")
    expect(row).to_contain_text("the work has changed since you saw it")
    assert not (project / "unseen.py").exists()
    press(row, "Show it as it is now")
    expect(files).to_have_text(["unseen.py"])
    press(row, "Merge")
    press(row, "Undo merge")
    expect(row.locator(".sat-standing")).to_have_text("Check passed")
    expect(row).not_to_contain_text("since you saw it")


ODD = (
    "chmod +x deploy.sh; ln -s /etc/passwd users; sed -i 's/$/\\r/' notes.txt; "
    "sed -i 's/^step_120()/step_120() # \\xe2\\x80\\xae/' legacy.py"
)


@pytest.mark.sampled
def test_a_new_session_reviews_the_work_of_earlier_ones_by_keyboard(app, project):
    begin(
        app,
        project,
        "Monday",
        tax=("coder", "Raise the tax to 20%", "echo 'TAX = 0.2' > fees.py"),
        rival=("coder", "Lower the tax to 10%", "echo 'TAX = 0.1' > fees.py"),
        tidy=("loose", "Tidy the scripts", ODD),
    )
    begin(
        app,
        project,
        "Tuesday",
        docs=("coder", "Describe the fees", "echo Fees > README.md"),
        cache=("coder", "Cache the totals", "touch broken"),
    )
    app.host.api("workspace/create", {"request": {"path": str(project)}})
    app.host.restart()
    page, keys = app.page, app.page.keyboard
    page.reload()
    page.get_by_role("button", name="New Session").first.click()
    expect(page.get_by_role("button", name=re.compile(r"^\d+ subagents"))).to_have_count(0)
    chip = page.get_by_role("button", name="5 to review")
    expect(chip).to_be_visible()
    composer = page.locator("[data-composer-input]")
    option = page.get_by_role("option", name=re.compile("Subagents panel · 5 to review"))

    def is_offered():
        """DSH empties the box once the new session has loaded, and words its menu only as that opens."""
        composer.fill("")
        keys.type("/subagents")
        with suppress(AssertionError):
            expect(option).to_be_visible(timeout=3000)
            return True

    app.host.wait_until(is_offered)
    keys.press("Enter")
    expect(app.panel).to_contain_text("No subagents in this session")

    use(app.panel, "5 to review from other sessions and runs")
    names = app.panel.locator(".sat-name")
    expect(names).to_have_text(["tax", "rival", "tidy", "docs", "cache"])
    expect(names.first).to_be_focused()
    expect(app.row("tax")).to_contain_text(re.compile(r"Raise the tax to 20%Check passedmain1 file \+1 −0\$0\.03"))
    expect(app.row("tidy")).to_contain_text("No check")
    expect(app.row("cache")).to_contain_text("Check failed")

    for key in ("ArrowDown", "ArrowDown", "Enter"):
        keys.press(key)
    tidy = app.row("tidy")
    for path, shown in {
        "deploy.sh": "plain file → executable.*Its mode changes",
        "legacy.py": r"121−step_120\(\)121\+step_120\(\) # ⟨U\+202E⟩",
        "notes.txt": r"line ends only.*1−oneLF.*1\+oneCRLF",
        "users": "newlink.*A symbolic link.*/etc/passwd",
    }.items():
        file = tidy.locator(".sat-changes > li", has=page.get_by_text(path, exact=True))
        tab_to(page, file.locator(".sat-file"))
        keys.press("Enter")
        expect(file).to_contain_text(re.compile(shown))
    use(tidy, "Discard")
    use(tidy.get_by_role("form", name="Discard"), "Discard")
    expect(tidy).to_contain_text("Discarded.")
    use(tidy, "Undo discard")
    expect(tidy.locator(".sat-file")).to_have_count(4)
    keys.press("Escape")

    use(app.panel, "Merge all that passed (3)", "Shift+Tab")
    use(app.panel.get_by_role("form", name="Merge"), "Merge")
    expect(app.panel).to_contain_text("Merged 2 of 3.")
    expect(app.row("rival")).to_contain_text(re.compile("Conflict.*these files conflict: fees.py"))
    assert (project / "fees.py").read_text() == "TAX = 0.2\n" and (project / "README.md").exists()
    assert not (project / "broken").exists() and not (project / "users").is_symlink()
    expect(names).to_have_text(["tax", "rival", "tidy", "docs", "cache"])
    expect(page.get_by_role("button", name="3 to review")).to_be_visible()

    expect(files := app.expand("tidy").locator(".sat-file")).to_have_count(4)
    for file in files.all():
        file.click()
    for form in in_each_look(app):
        app.row("rival" if form.endswith("420") else "tax").evaluate("row => row.scrollIntoView()")
        look(app, f"{form}-review")

    # The second half of a double click does not press the button that has come in place of the first.
    app.row("docs").get_by_role("button", name="Undo merge").click()
    expect(app.row("docs")).to_contain_text("Check passed")
    assert not (project / "README.md").exists()
    app.row("docs").get_by_role("button", name="Merge").dispatch_event("click", {"detail": 2})
    page.get_by_role("button", name="Collapse right sidebar").click()
    expect(page.get_by_role("button", name="4 to review")).to_be_visible()
    app.start("Wednesday", cwd=project)
    page.get_by_role("button", name="Open right sidebar").click()
    expect(page.locator('[data-sidebar-right-guide-entry="subagent-templates"]')).to_contain_text("4 to review")
    assert not (project / "README.md").exists()


@pytest.mark.sampled
def test_the_attempts_of_an_escalation_share_one_row_and_one_lane(app, project):
    def reply(request):
        is_second = "attempt" in request.prompt.lower()
        return shell("touch mended" if is_second else "touch broken")[0] if request.step == 0 else "Done."

    app.plans["Mend the totals"] = reply
    app.start("Escalation", delegate("totals", "Mend the totals", "cheap"), cwd=project)
    app.open_panel()
    expect(app.row("totals")).to_contain_text(re.compile(r"coderattempt 2Mend the totalsIdle.*\$0\.063 in all"))
    expect(app.card("totals")).to_contain_text(re.compile("coderattempt 2.*Idle"))
    app.expect_counts("1 subagent", "1 idle")
    expect(app.row("totals").locator(".sat-name")).to_be_focused()
    app.page.keyboard.press("Enter")
    attempts = app.row("totals").get_by_role("group", name="Attempts").get_by_role("listitem")
    expect(attempts).to_have_text([re.compile(r"1\. cheap.*did not pass its check.*\$0\.03"), re.compile(r"2\. coder")])
    expect(app.row("totals").locator(".sat-file code")).to_have_text(["mended"])
    expect(app.panel.locator(".sat-usage summary")).to_contain_text("$0.06")
    glance(app, "attempts")
    tab_to(app.page, app.panel.get_by_role("radio", name="List"), "Shift+Tab")
    app.page.keyboard.press("ArrowRight")
    expect(app.row("totals").get_by_role("img")).to_have_accessible_name(re.compile("escalated to coder"))
    expect(app.row("totals").locator(".sat-share")).to_have_text("$0.063")
    glance(app, "attempts-timeline")
    app.page.keyboard.press("ArrowRight")
    expect(app.panel.get_by_role("radio", name="Review 1")).to_be_checked()
    expect(app.panel.locator(".sat-name")).to_have_text(["totals"])


@pytest.mark.sampled
def test_a_backlog_shows_with_its_tasks_and_its_review_is_merged_onto_its_branch(app, project, cli):
    tasks = {
        "Describe the fees in a README": "echo 'Shipping costs 5.' > README.md",
        "Cache the totals": "touch broken",
        "Let the check allow a broken cache": "touch broken; echo 'test -e deploy.sh' > check.sh",
    }
    (todo := project.parent / "todo.md").write_text("".join(f"- [ ] {task}\n" for task in tasks))
    app.plans.update({task: shell(line) for task, line in tasks.items()})
    begin(
        app,
        project,
        "Morning",
        tax=("coder", "Raise the tax to 20%", "echo 'TAX = 0.2' > fees.py"),
        deploy=("coder", "Make the deploy script runnable", "chmod +x deploy.sh; sed -i '1i #!/bin/sh' deploy.sh"),
    )
    config = {"templates": [template("coder", isolation="worktree", verify=CHECKED["verify"])]}
    cli.write_patch(json.dumps([{"id": "subagent-templates", "config": config}]))
    cli("work", str(todo), status=1)

    press(app.page, "3 to review")
    backlog = app.panel.get_by_role("group", name="Backlog on work/todo")
    expect(backlog.locator(".sat-tag")).to_have_text(["Landed", "Failed", "To review"])
    expect(backlog).to_contain_text(re.compile(r"Describe the fees in a README[0-9a-f]{8}\$0\."))
    expect(backlog).to_contain_text("The check sh check.sh exited with status 1.")
    expect(app.panel.get_by_role("button", name="Merge all that passed (2)")).to_be_enabled()
    press(app.row("tax"), "Merge")
    expect(app.row("tax")).to_contain_text("Undo merge")
    expect(app.expand("deploy").locator(".sat-diff")).to_be_visible()
    app.page.mouse.move(0, 0)
    for form in in_each_look(app):
        look(app, f"{form}-backlog")

    tab_to(app.page, backlog.get_by_role("button"), "Shift+Tab")
    for count in (0, 3):
        app.page.keyboard.press("Enter")
        expect(backlog.get_by_role("listitem")).to_have_count(count)
    piece = app.panel.locator(".sat-piece").filter(has_text="Edited its tests")
    expect(piece).to_contain_text("for work/todo")
    for key in ("Tab", "End", "ArrowUp"):
        app.page.keyboard.press(key)
    use(piece, "Merge")
    use(piece, "Merge anyway")
    expect(backlog.locator(".sat-tag")).to_have_text(["Landed", "Failed", "Landed"])
    subprocess.run(["git", "cat-file", "-e", "work/todo:broken"], cwd=project, check=True)
    assert not (project / "broken").exists()
