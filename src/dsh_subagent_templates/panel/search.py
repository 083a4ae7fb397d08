"""Finds children by name, template and task. A row has only the start of its task, so the page cannot."""

from ..service.views import Views
from .rows import first_attempt


class Search:
    def __init__(self, views: Views) -> None:
        self._views = views
        self._texts: dict[str, str] = {}
        """Of the tree that was searched last, since each key that is typed searches it again."""

    async def find(self, session: str, text: str) -> list[str]:
        children = self._views.history.tree(session)
        texts = {child.id: self._texts[child.id] for child in children if child.id in self._texts}
        unread = [child for child in children if child.id not in texts]
        tasks = await self._views.prompts(unread, 1)
        found = {it.id: _plain(" ".join([it.name, it.spec.template.id, *tasks[it.id]])) for it in unread}
        self._texts = texts | {id_: words for id_, words in found.items() if tasks[id_]}
        wanted = _plain(text)
        texts |= found
        return [first_attempt(child) for child in children if wanted in texts[child.id]]


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
