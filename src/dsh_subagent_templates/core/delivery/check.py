"""The run of a template's `verify` at the end of a turn."""

from pydantic import BaseModel, ConfigDict


class Check(BaseModel):
    model_config = ConfigDict(defer_build=True)

    step: int
    """It followed this step of the turn, and says nothing about later ones."""
    running: bool = False
    put_off: bool = False
    """The child's own subagents still work, so its task is not over."""
    passed: bool = False
    ending: str = "could not be run"
    output: str = ""

    @property
    def lets_through(self) -> bool:
        return self.passed or self.put_off
