"""Text on its way in."""


def well_formed(text: str) -> str:
    """The text with `?` for each half of a surrogate pair, which can be neither stored nor sent.

    Such halves come from escapes in a model's JSON, from file names that are not UTF-8, and from a program's strings.
    """
    return text.encode(errors="replace").decode()
