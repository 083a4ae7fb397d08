"""Recognises the context that DSH adds to a conversation as user messages. The wire does not say who wrote one.

Messages that ask for an answer are not context: those of other agents, a finished job, a reminder, a goal's round.
"""

import re

_OPENINGS = (
    r"Current runtime context[.:]",
    r"Time sampled while preparing turn \d",
    r"tmux location \(turn \d",
    # AGENTS.md and the list of skills. Claude Code puts the user's own mid-turn message in the same tag.
    r"<system-reminder>(?!\s*The user sent a new message)",
    r'<skill_content name="',  # a skill that the user named
    r"## Referenced sessions\n",
    r"\[model changed: ",
    r'The approval policy changed from "',
    r"The user switched this session (?:to plan|back to the default) mode\.",
    r'The working directory (?:changed from )?"',
    r"You are repeating the exact same tool call",
    r"Repeated tool call detected:",
    r"<goal_(?:complete|blocked)>",
    r"The user (?:removed|stopped|manually ran) Cordis Plugin ",
)
_CONTEXT = re.compile("|".join(_OPENINGS))

# A compaction's summary may come as several blocks, from this opening to this tag.
SUMMARY_START = "This is an automatically generated checkpoint"
SUMMARY_END = "</compacted-summary>"


def is_context(text: str) -> bool:
    return _CONTEXT.match(text) is not None
