"""A file that is YAML throughout, within the limits of front matter."""

from yaml import YAMLError

from . import yaml_data
from .document import Document, Unreadable
from .front_matter import MAX_CHARS, explain


def parse(text: str) -> Document:
    if len(text) > MAX_CHARS:
        raise Unreadable(f"is over the limit of {MAX_CHARS:,} characters: shorten it")
    # Text copied from a web page is often indented with no-break spaces.
    text = text.replace("\xa0", " ")
    try:
        fields, lines = yaml_data.load(text, 1, "the file")
    except YAMLError as error:
        raise explain(error, text, 1, "the file") from None
    if not isinstance(fields, dict | None):
        raise Unreadable("the file must be `key: value` lines, with a space after each colon")
    return Document(fields or {}, lines)
