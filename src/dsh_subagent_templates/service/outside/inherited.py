"""The history that a provider with `inherits_parent_context` is given."""

from ...core.log import transcript
from ...core.log.transcript import Utterance
from ...host.client import Host


async def history_of(host: Host, parent: str, before: int | None) -> tuple[Utterance, ...]:
    """The turns that had ended at that place in the parent's log; none without a place."""
    if before is None:
        return ()
    return tuple(transcript.transcript(transcript.ended_turns(await host.peek(parent, transcript.FIELDS, before))))
