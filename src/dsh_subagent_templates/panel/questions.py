"""The questions that children have put to a person, until the panel or DSH's own card answers them."""

import asyncio
import hashlib
from collections.abc import Callable, Sequence

from ..core.children import checks
from ..core.errors import CallError
from ..host.protocol import Asking, Decision
from .shapes import Choice, Question


class Questions:
    def __init__(self, announce: Callable[[str], None]) -> None:
        self._announce = announce
        self._open: dict[str, list[tuple[Question, asyncio.Future[Decision]]]] = {}

    async def ask(self, asking: Asking) -> Decision:
        """The bridge cancels this when the question is answered elsewhere, and repeats it after our crash."""
        question = Question(
            id=hashlib.sha256(repr(asking).encode()).hexdigest()[:16],
            text=asking.text,
            choices=[Choice(label=label, description=about) for label, about in asking.options.items()],
            multiple=asking.multiple,
        )
        entry = question, asyncio.Future[Decision]()
        (waiting := self._open.setdefault(asking.id, [])).append(entry)
        self._announce(asking.id)
        try:
            return await entry[1]
        finally:
            waiting.remove(entry)
            if not waiting:
                del self._open[asking.id]
            self._announce(asking.id)

    def of(self, child: str) -> Question | None:
        return next((question for question, answer in self._open.get(child, ()) if not answer.done()), None)

    def answer(self, child: str, id_: str, chosen: Sequence[str], text: str) -> None:
        """Text that is one of the choices counts as that choice."""
        for question, answer in self._open.get(child, ()):
            if question.id == id_ and not answer.done():
                selected = [it.label for it in question.choices if it.label in (*chosen, text.strip())]
                custom = None if text.strip() in ("", *selected) else text
                if custom or not selected:
                    checks.check_text("answer", text)
                answer.set_result(Decision(granted=True, selected=selected, custom=custom))
                return
        raise CallError("That question is no longer open.", code="answered")
