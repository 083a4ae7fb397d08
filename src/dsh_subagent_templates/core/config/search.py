"""Finds templates by the words of their id, name and description."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from .. import limits
from .catalog import Entry

# Scripts written without spaces: kana and Han.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}]+[+#]*")
_UNSPACED_WORD = re.compile(rf"[{_UNSPACED}]")
_ENDING = re.compile(r"(?<=\w{4})(?:ations?|ities|ity|ings?|ions?|ers?|ors?|ies|ed|es|e|y)$|(?<=\w{3})s$")
_FILLER = frozenset(
    {"a", "an", "and", "for", "i", "in", "is", "me", "my", "of", "on", "or", "that", "the", "to", "with"}
)
_MAX_TERMS = 48
_MAX_CHARS = 2000
_TITLE_WEIGHT = 2.5


def search(entries: Iterable[Entry], query: str) -> list[Entry]:
    """The entries that match any word of `query`, best first. A blank query matches all, in their order."""
    entries = list(entries)
    if not query.strip():
        return entries
    texts = [_texts(entry.template.id, entry.template.name, entry.template.description) for entry in entries]
    scores = [0.0] * len(entries)
    for whole, part in _terms(query):
        hits = {
            index: _TITLE_WEIGHT * _match(title, whole, part) + _match(body, whole, part)
            for index, (title, body) in enumerate(texts)
            if part in title or part in body
        }
        rarity = math.log(1 + len(entries) / (len(hits) or 1))
        for index, hit in hits.items():
            scores[index] += rarity * hit

    spelled = _spaced(query)

    def rank(index: int) -> tuple[bool, float, int]:
        title = texts[index][0]
        named = title.startswith(f"{spelled}|") or title.endswith(f"|{spelled}")
        return not named, -scores[index], len(title)

    return [entries[index] for index in sorted((i for i, score in enumerate(scores) if score), key=rank)]


def _match(text: str, whole: str, part: str) -> float:
    return 1.0 if whole in text else 0.7 if part in text else 0.0


def _terms(query: str) -> list[tuple[str, str]]:
    """Each term as a whole word and as the least that counts as a match."""
    words = _spaced(query).split()
    terms: list[tuple[str, str]] = []
    for word in [word for word in words if word not in _FILLER] or words:
        if _UNSPACED_WORD.match(word):
            # Most Chinese words have two characters, so pairs find them without a dictionary.
            terms += [(word[i : i + 2],) * 2 for i in range(max(len(word) - 1, 1))]
        else:
            stem = _ENDING.sub("", word)
            terms.append((f" {word} ", f" {stem}" if len(stem) > 2 else f" {word} "))
    return list(dict.fromkeys(terms))[:_MAX_TERMS]


@lru_cache(maxsize=2 * limits.TEMPLATES)
def _texts(id_: str, name: str, description: str) -> tuple[str, str]:
    return f"{_spaced(id_)}|{_spaced(name)}", _spaced(description)


def _spaced(text: str) -> str:
    return f" {' '.join(_WORD.findall(unicodedata.normalize('NFKC', text[:_MAX_CHARS]).casefold()))} "
