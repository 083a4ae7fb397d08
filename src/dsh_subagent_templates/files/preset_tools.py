"""The tools of the presets that DSH ships, so that `check` can judge a filter without starting DSH."""

_EVERYWHERE = frozenset({"bash", "read_image", "working_directory"})
_STANDARD = _EVERYWHERE | {
    "ask_user_question",
    "create_goal",
    "edit",
    "exit_plan_mode",
    "get_goal",
    "glob",
    "grep",
    "job_kill",
    "job_list",
    "job_output",
    "present",
    "read",
    "schedule_create",
    "schedule_delete",
    "schedule_list",
    "schedule_update",
    "skill",
    "todo_write",
    "update_goal",
    "web_fetch",
    "web_search",
    "workflow",
    "write",
}

PRESET_TOOLS = {
    "standard": _STANDARD,
    "minimal": _EVERYWHERE,
    "ptc": _STANDARD - {"workflow"},
    "cordis": _STANDARD | {"cordis_inspect_list", "cordis_inspect_query", "plugin_manager"},
}
