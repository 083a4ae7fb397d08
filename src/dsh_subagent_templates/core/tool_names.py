"""The names of tools that rules or texts refer to: ours, and some of the host's."""

from .dsh_tools import NATIVE_CONTROLS

LIST_TEMPLATES = "list_subagent_templates"
LIST = "list_subagents"
MESSAGE = "message_subagent"
INTERRUPT = "interrupt_subagent"
DELETE = "delete_subagent"
WAIT = "wait_subagents"
READ = "read_subagent"
MERGE = "merge_subagent"
ASK_PARENT = "ask_parent"
SUBMIT_ANSWER = "submit_answer"
RUN_CODE = "run_code"
OUTSIDE_ACTIVITY = "backend_activity"
MEMORY = "memory"
SKILL = "skill"
MCP_PREFIX = "mcp__"
MCP_RESOURCES = ("list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource")

MANAGING = (LIST, MESSAGE, INTERRUPT, DELETE, WAIT, READ)
RESERVED = (LIST_TEMPLATES, *MANAGING, MERGE, ASK_PARENT, SUBMIT_ANSWER, *NATIVE_CONTROLS, RUN_CODE)
"""The names of other tools, which `toolName` cannot be."""

ASKING_A_PERSON = ("ask_user_question", "exit_plan_mode")

_OUTSIDE_TO_DO_LISTS = ("TodoWrite", "TaskCreate", "TaskUpdate", "write_todos")
BOOKKEEPING = frozenset(
    {"todo_write", "present", "get_goal", "job_list", "schedule_list", LIST, DELETE, MEMORY, *_OUTSIDE_TO_DO_LISTS}
)
"""Calling these is no work, so what a child wrote before such a call can still be its answer."""
