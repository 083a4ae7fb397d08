"""Set-ups of OpenCode, each with the tools that OpenCode 1.19.5 withholds from one agent.

Those are what `opencode debug agent NAME` shows in `project/sub`, a folder of a Git repository.
"""

import json

from tests.files.samples import markdown, opencode

USER, PROJECT = "user/.config/opencode", "project/.opencode"
TOOLS = {
    "read": ("read", "read_image"),
    "edit": ("edit", "write"),
    "glob": ("glob",),
    "grep": ("grep",),
    "bash": ("bash",),
    "webfetch": ("web_fetch",),
    "todowrite": ("todo_write",),
    "skill": ("skill",),
    "task": ("subagent",),
    "question": ("ask_user_question",),
}


def settings(**keys):
    return json.dumps(keys, indent=2)


def agent(**keys):
    return settings(agent={"a": keys})


PLAIN = {f"{PROJECT}/agents/a.md": opencode()}
CASES = {
    "nothing said": ("a", PLAIN, "question"),
    "the built-in explore": (
        "explore",
        {f"{PROJECT}/agents/explore.md": opencode()},
        "edit todowrite skill task question",
    ),
    "the built-in general": (
        "general",
        {"project/opencode.json": settings(agent={"general": {"steps": 5}})},
        "todowrite question",
    ),
    # OpenCode shows `edit` here, but its rules allow it only on plan files.
    "the built-in plan": ("plan", {f"{PROJECT}/agents/plan.md": opencode()}, "edit"),
    "rules for all": ("a", {**PLAIN, "project/opencode.json": settings(permission={"edit": "deny"})}, "edit question"),
    "the user's rules for all": (
        "a",
        {**PLAIN, f"{USER}/opencode.jsonc": '{ // mine\n"tools": {"write": false,},}'},
        "edit question",
    ),
    "rules for one": ("a", {**PLAIN, "project/opencode.json": agent(permission={"edit": "deny"})}, "edit question"),
    "the user's file": ("a", {**PLAIN, f"{USER}/agent/a.md": opencode("permission: {edit: deny}")}, "edit question"),
    "the user's file, by its name": (
        "a",
        {**PLAIN, f"{USER}/agents/b.md": opencode("name: a\ntools: {bash: false}")},
        "bash question",
    ),
    "only in settings": (
        "a",
        {"project/opencode.json": agent(description="Helps.", tools={"bash": False})},
        "bash question",
    ),
    "the agent beats the rules for all": (
        "a",
        {
            f"{PROJECT}/agents/a.md": opencode("permission: {edit: allow}"),
            f"{USER}/opencode.json": settings(permission={"edit": "deny", "bash": "deny"}),
        },
        "bash question",
    ),
    "rules for all beat a built-in": (
        "explore",
        {
            f"{PROJECT}/agents/explore.md": opencode(),
            "project/opencode.json": settings(permission={"skill": "allow", "bash": "deny"}),
        },
        "edit bash todowrite task question",
    ),
    "the user's file beats the project's settings": (
        "a",
        {
            f"{USER}/agents/a.md": opencode("permission: {edit: deny}"),
            "project/opencode.json": agent(permission={"edit": "allow"}),
        },
        "edit question",
    ),
    "the farther folder wins": (
        "a",
        {
            f"{PROJECT}/agents/a.md": opencode("permission: {edit: deny}"),
            "project/sub/.opencode/agents/a.md": opencode("permission: {edit: allow}"),
        },
        "edit question",
    ),
    "the nearer settings win": (
        "a",
        {
            **PLAIN,
            "project/opencode.json": settings(permission={"grep": "allow"}),
            "project/sub/opencode.json": settings(permission={"grep": "deny"}),
        },
        "grep question",
    ),
    "the folder in the user's home wins": (
        "a",
        {
            f"{PROJECT}/agents/a.md": opencode("permission: {edit: allow}"),
            "user/.opencode/agents/a.md": opencode("permission: {edit: deny}"),
        },
        "edit question",
    ),
    "a repeated key keeps its place": (
        "a",
        {
            f"{USER}/agents/a.md": opencode("permission: {'*': deny, edit: deny}"),
            f"{PROJECT}/agents/a.md": opencode("permission: {'*': allow}"),
        },
        "edit",
    ),
    "the last of write and edit": (
        "a",
        {f"{PROJECT}/agents/a.md": opencode("tools: {edit: true, write: false}")},
        "edit question",
    ),
    "an allow that OpenCode does not know": (
        "a",
        {
            f"{PROJECT}/agents/a.md": opencode("permission: {Edit: allow, shell: allow}\ntools: {apply_patch: true}"),
            f"{PROJECT}/opencode.json": settings(permission={"edit": "deny", "bash": "deny"}),
        },
        "edit bash question",
    ),
    "a description from elsewhere": (
        "a",
        {
            f"{PROJECT}/agents/a.md": markdown("mode: subagent"),
            f"{USER}/config.json": agent(description="Helps.", permission="deny"),
        },
        " ".join(TOOLS),
    ),
}
