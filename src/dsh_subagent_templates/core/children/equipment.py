"""What a child keeps about its equipment. Its template has the names, and no server's settings are ever stored."""

from ..stored import Stored


class Skill(Stored):
    name: str
    text: str
    folder: str | None = None
    """Where the files that it mentions are."""


class Equipment(Stored):
    skills: tuple[Skill, ...] = ()
    """As they were at the call."""
    missing_skills: tuple[str, ...] = ()
    project: str | None = None
    """Whose notes it shares, with `memory: project`."""
