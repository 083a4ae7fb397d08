"""A scripted model, for testing templates and providers on the real DSH with no key."""

from .conversation import Call, Message, Reply, Request, Tally
from .server import ScriptedModel

__all__ = ["Call", "Message", "Reply", "Request", "ScriptedModel", "Tally"]
