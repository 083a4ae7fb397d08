"""Reads the values of `run`'s options. The parser's own refusals are several lines long and give no remedy."""

from contextlib import suppress

from ..core.config.models import Budget, Route
from ..core.errors import CallError

_CAPS = {
    "tokens": ("--max-tokens", "a whole number above 0, such as 200000"),
    "cost": ("--max-cost", "US dollars above 0, such as 0.50"),
    "seconds": ("--timeout", "seconds above 0, such as 600"),
}


class WrongOption(CallError):
    """Ends the command with the status for wrong arguments."""


def read_caps(**given: str | None) -> Budget | None:
    caps = {key: text for key, text in given.items() if text is not None}
    for key, text in caps.items():
        try:
            Budget.model_validate({key: text})
        except ValueError:
            option, wanted = _CAPS[key]
            raise WrongOption(f"{option} takes {wanted}, not {text!r}. Leave it out for no cap.") from None
    return Budget.model_validate(caps) if caps else None


def read_route(text: str | None) -> Route | None:
    if text is None:
        return None
    provider, _, model = text.partition("/")
    with suppress(ValueError):
        return Route(provider=provider, model=model)
    raise WrongOption(f"--model takes PROVIDER/MODEL, such as deepseek-official/deepseek-flash, not {text!r}.")
