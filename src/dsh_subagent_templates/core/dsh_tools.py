"""DSH's own tools: what each can do, which preset has it, and which section of the system prompt explains it.

A child gets a tool of DSH's that is not listed here only if its template's `allow` names that tool exactly.
"""


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


READING = _names("""
    read read_image glob grep skill web_fetch web_search load_workspace_dependencies cordis_inspect_list
    cordis_inspect_query list_mcp_resources list_mcp_resource_templates read_mcp_resource session_search session_trace
    session_event_search session_event_trace session_event_read
""")
WRITING = _names("write edit str_replace_editor")
"""These change files. A filter that denies `write` and `edit` denies them all."""
RUNNING = _names("""
    bash pwsh run_code create_worktree job_list job_output job_kill
    terminal_open terminal_send terminal_read terminal_signal terminal_close terminal_list
""")
"""These run commands or code, which the sandbox confines."""
CONVERSING = _names("ask_user_question exit_plan_mode present todo_write structured_output working_directory")
"""These change only the session itself."""
ESCAPES = _names("workflow ralph spawn_teammate schedule_create schedule_update create_goal update_goal plugin_manager")
"""These start agents or future turns, or install what could."""
SERVING_ESCAPES = _names("""
    get_goal schedule_list schedule_delete list_subagent_models wait_agent
    team_task_create team_task_list team_task_get team_task_update
""")
"""These start nothing, and only look after what other tools have started."""
NATIVE_DELEGATION = {"subagent": "spawn", "subagent_fork": "fork"}
"""The tools that our `subagent` replaces, with the provider of each."""
NATIVE_CONTROLS = _names("send_message list_agents interrupt_agent")
"""The tools that ours for managing children replace."""
USELESS_IN_A_RUN = _names("exit_plan_mode create_goal update_goal get_goal tool:goal")
"""Tools, and a section of the prompt, that cannot work there: nobody approves a plan, and no goal outlasts it."""

FOR_CHILDREN = (*READING, *WRITING, *RUNNING, *CONVERSING, *SERVING_ESCAPES)
CLASSIFIED = frozenset({*FOR_CHILDREN, *ESCAPES, *NATIVE_DELEGATION, *NATIVE_CONTROLS})

_MINIMAL = frozenset(_names("bash read_image working_directory"))
_STANDARD = _MINIMAL.union(
    _names("read glob grep skill web_fetch web_search write edit job_list job_output job_kill"),
    _names("ask_user_question exit_plan_mode present todo_write workflow create_goal update_goal get_goal"),
    _names("schedule_create schedule_update schedule_list schedule_delete"),
)
PRESET_TOOLS = {
    "standard": _STANDARD,
    "minimal": _MINIMAL,
    "ptc": _STANDARD - {"workflow"},
    "cordis": _STANDARD | {"cordis_inspect_list", "cordis_inspect_query", "plugin_manager"},
}
"""Copied here, so that `check` can judge a filter without starting DSH."""

DELEGATING_ROWS = {
    "tool-subagent": ("subagent", "list_subagent_models"),
    "tool-subagent-fork": ("subagent_fork",),
    "tool-subagent-control": ("send_message", "interrupt_agent"),
    "tool-subagent-list-agents": ("list_agents",),
    "tool-workflow": ("workflow",),
    "tool-goal": ("create_goal", "update_goal", "get_goal"),
}
"""The rows of DSH's base profile that start agents or turns, with their tools."""

PROMPT_SECTIONS = {
    **{f"tool:{name}": (name,) for name in _names("bash read glob grep web_search web_fetch workflow write edit")},
    "tool:jobs": ("job_output", "job_kill", "job_list"),
    "tool:goal": ("create_goal", "update_goal"),
    "ui:deliverable-file-references": ("present",),
}
"""Sections of DSH's system prompt, with the tools that each explains."""
