"""Decides which models `models add` saves, from what the user gave and what the server says."""

from collections.abc import Sequence
from dataclasses import replace

from ..core.errors import CallError
from ..profile.model_server import ModelServer, NoAnswer, ServedModel
from ..profile.routes import window_fault
from .render.output import one_line, warn

_SHOWN = 8


def choose_models(
    server: ModelServer, wanted: Sequence[str], window: int | None, vision: bool | None
) -> list[ServedModel]:
    """What the user gave outranks the server. Raises if a wanted model cannot work, or if none is left."""
    try:
        served = server.models(wanted)
    except NoAnswer as error:
        if not wanted:
            raise CallError(f"{error}: start the server and check the address, or name a model with --model.") from None
        warn(one_line(f"{error}, so the server was not asked about its models."))
        served = [ServedModel(id_) for id_ in wanted]
    chosen = []
    for found in served:
        model = replace(found, window=window or found.window, vision=found.vision if vision is None else vision)
        # Whoever names both the model and its window knows better than the server's list.
        if fault := (None if wanted and window else model.unusable) or window_fault(model.window):
            if wanted or len(served) == 1:
                raise CallError(one_line(f"{model.id} was not added: {fault}."))
            warn(one_line(f"{model.id} is left out: {fault}."))
            continue
        if server.listed and model.id not in server.listed:
            others = ", ".join(server.listed[:_SHOWN]) + ", ..." * (len(server.listed) > _SHOWN)
            warn(one_line(f"The server does not list {model.id}. It has {others}."))
        if window and found.window and window > found.window:
            warn(one_line(f"The server gives {model.id} only {found.window:,} tokens, so longer requests will fail."))
        chosen.append(model)
    if not chosen:
        raise CallError("none of the server's models can be used, so nothing was added.")
    return chosen
