"""The names of our tools, and of the host's that ours replace."""

LIST_TEMPLATES = "list_subagent_templates"
LIST = "list_subagents"
MESSAGE = "message_subagent"
INTERRUPT = "interrupt_subagent"
DELETE = "delete_subagent"
ASK_PARENT = "ask_parent"

MANAGING = (LIST, MESSAGE, INTERRUPT, DELETE)
NATIVE_CONTROLS = ("send_message", "list_agents", "interrupt_agent")
RESERVED = (LIST_TEMPLATES, *MANAGING, ASK_PARENT, *NATIVE_CONTROLS, "run_code")
