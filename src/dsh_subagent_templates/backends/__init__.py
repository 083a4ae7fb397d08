"""Subagent providers: the protocol that an agent implements, and the registry that holds them."""

from ..core.log.transcript import Utterance
from .base import (
    Activity,
    BackendError,
    Capabilities,
    ContinuableProvider,
    Conversation,
    Progress,
    Provider,
    Request,
    Result,
    Run,
    Sandbox,
    StopReason,
    Text,
    Tool,
    UnsupportedCapability,
    Usage,
)
from .registry import Registry, RunEvent

__all__ = [
    "Activity",
    "BackendError",
    "Capabilities",
    "ContinuableProvider",
    "Conversation",
    "Progress",
    "Provider",
    "Registry",
    "Request",
    "Result",
    "Run",
    "RunEvent",
    "Sandbox",
    "StopReason",
    "Text",
    "Tool",
    "UnsupportedCapability",
    "Usage",
    "Utterance",
]
