"""Small definitions, and a way to read one without a disk."""

from dsh_subagent_templates.core.config.validation import parse_config
from dsh_subagent_templates.files.formats.read_template import read

CONFIG = parse_config({"modelAliases": {"sonnet": {"provider": "a", "model": "x"}, "gpt-5.4": {"pool": "cheap"}}})
SHELLS = ["bash", "pwsh", "terminal_*", "run_code"]


def markdown(keys, body="Do it."):
    return f"---\n{keys}\n---\n{body}\n"


def own(keys="", description="Helps."):
    return markdown(f"description: {description}\ninheritRoute: true\n{keys}")


def claude(keys="", name="helper"):
    return markdown(f"name: {name}\ndescription: Helps.\n{keys}")


def opencode(keys=""):
    return markdown(f"description: Helps.\nmode: subagent\n{keys}")


def codex(keys="", name="helper"):
    return f'name = "{name}"\ndescription = "Helps."\ndeveloper_instructions = "Do it."\n{keys}\n'


def copilot(keys=""):
    return markdown(f"description: Helps.\n{keys}")


def gemini(keys="", name="helper"):
    return markdown(f"name: {name}\ndescription: Helps.\n{keys}")


def cursor(keys=""):
    return markdown(f"description: Helps.\n{keys}")


WRITERS = {
    "dsh": own,
    "claude-code": claude,
    "opencode": opencode,
    "codex": codex,
    "copilot": copilot,
    "gemini": gemini,
    "cursor": cursor,
}


class Read:
    def __init__(self, format, content, *, file=None, trusted=False, config=CONFIG):
        file = file or ("helper.toml" if format == "codex" else "helper.md")
        content = content if isinstance(content, bytes) else content.encode()
        reading = read(content, file, format, config, trusted=trusted)
        self.template = reading.entry and reading.entry.template.dump()
        self.problems = reading.problems

    def said(self, severity):
        return "\n".join(str(problem) for problem in self.problems if problem.severity == severity)

    @property
    def refusal(self):
        assert self.template is None
        return self.said("error")
