"""Looks at the page as it is. With PICTURES set to a folder, each look leaves a picture there."""

import os
from pathlib import Path

from tests.browser.axe import violations

PICTURES = os.environ.get("PICTURES")
LOOKS = [("en", 1440), ("zh", 420), *([("zh", 1440), ("en", 420)] if PICTURES else [])]
"""Languages and widths."""


def in_each_look(app):
    """Puts the page in each language and width, and yields a name for that. It ends wide and in English."""
    for language, width in LOOKS:
        app.speak(language)
        app.page.set_viewport_size({"width": width, "height": 900})
        yield f"{language}-{width}"
    app.speak("en")
    app.page.set_viewport_size({"width": 1440, "height": 900})


def glance(app, name):
    """Looks at the page as it is, and at its other languages and widths only for pictures."""
    if not PICTURES:
        look(app, name)
        return
    for form in in_each_look(app):
        look(app, f"{form}-{name}")


def look(app, name):
    """In both themes, with axe-core, and for anything that spills out of its box."""
    for theme in ("light", "dark"):
        app.page.emulate_media(color_scheme=theme)
        app.page.wait_for_function(
            "dark => document.body.hasAttribute('data-ds-dark-theme') === dark", arg=theme == "dark"
        )
        app.page.evaluate(
            "Promise.allSettled(document.getAnimations().filter(it => it.transitionProperty).map(it => it.finished))"
        )
        if PICTURES:
            app.page.screenshot(path=Path(PICTURES, f"{name}-{theme}.png"))
        assert not (found := violations(app.page)), "\n".join([name, theme, *found])
    spills = "all => all.filter(it => it.scrollWidth > it.clientWidth + 1).map(it => it.className)"
    assert app.page.locator(".sat-panel, .sat-scroll, .sat-cards, .sat-message").evaluate_all(spills) == []
    app.page.emulate_media(color_scheme="light")
