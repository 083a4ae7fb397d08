"""A template, with its filter and its budget."""

import json
import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)

from ... import hiding, limits
from ..keys import About
from ..problems import Invalid
from .base import Count, Dollars, Model, Seconds, Text, Whole

ID_PATTERN = r"^[a-z0-9][a-z0-9-]*$"
AS_WRITTEN = "as written"
"""The validation context of data that a user wrote."""
_SHELL_START = re.compile(r"cd( |$)|\w+=|.* (&&|\|\|?) ")
_SHELL_WORDS = frozenset({"&&", "||", "|"})
DEFAULT_BACKEND = "spawn"
IN_PROCESS_BACKENDS = (DEFAULT_BACKEND, "fork")
_Value = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]


def is_outside(backend: str | None) -> bool:
    return backend is not None and backend not in IN_PROCESS_BACKENDS


def _can_be_hidden(entry: str) -> str:
    if fault := hiding.fault(entry):
        raise ValueError(fault)
    return entry


class ToolFilter(Model):
    """Narrows the preset's tools. `*` in a name matches anything. `allow: []` locks the child."""

    allow: Annotated[
        list[Text] | None,
        About(
            "A `*` in a name matches anything.",
            "Allowed tools",
            zh=("允许的工具", "名称中的 `*` 可匹配任意内容。"),
            source="tools",
            empty=(
                "An empty list locks the subagent: it keeps only `ask_parent`.",
                "列表为空会锁定子智能体：它只能使用 `ask_parent`。",
            ),
        ),
    ] = None
    deny: Annotated[list[Text] | None, About("", "Denied tools", zh=("禁用的工具", ""), source="tools")] = None

    @model_validator(mode="after")
    def _has_a_list(self) -> Self:
        if "allow" in self.model_fields_set and self.allow is None:
            raise Invalid("allow-empty")
        if self.allow is None and self.deny is None:
            raise Invalid("filter-no-list")
        return self


class TreeBudget(Model):
    """What all subagents below one session may spend together."""

    tokens: Annotated[
        Count | None,
        About("Input, cached input and output together.", "Tokens", zh=("Token 数", "输入、缓存输入与输出的总和。")),
    ] = None
    cost: Annotated[Dollars | None, About("In US dollars.", "Cost (USD)", zh=("费用（美元）", "以美元计。"))] = None


class Budget(TreeBudget):
    """What one task may spend, with all the work that it delegates."""

    seconds: Annotated[
        Seconds | None, About("Waits for approval count too.", "Seconds", zh=("秒数", "等待审批的时间也计算在内。"))
    ] = None
    steps: Annotated[Count | None, About("Requests to the model.", "Steps", zh=("步数", "向模型发出的请求数。"))] = None


class DefaultBudget(Budget):
    """What a task may spend where its template does not say."""

    steps: Annotated[
        Whole | None,
        About(
            f"Requests to the model. Default: {limits.DEFAULT_STEPS}. 0 sets no limit.",
            "Steps",
            zh=("步数", f"向模型发出的请求数。默认为 {limits.DEFAULT_STEPS}，0 表示不设上限。"),
        ),
    ] = None


class Template(Model):
    """One kind of subagent."""

    id: Annotated[
        str,
        StringConstraints(pattern=ID_PATTERN, max_length=limits.NAME_CHARS),
        About("What the model passes as `template`.", "ID", zh=("ID", "模型调用时使用的名称。"), part="main"),
    ]
    name: Annotated[Text, About("The name shown to people.", "Name", zh=("名称", "显示给用户的名称。"), part="main")]
    description: Annotated[
        Text,
        About(
            "Tells the model when to choose this template.",
            "Description",
            zh=("描述", "负责委派的智能体靠这段话来选择模板。"),
            part="main",
            look="lines",
        ),
    ]
    provider: Annotated[
        Text | None,
        About(
            "With a model, a fixed route.",
            "Provider",
            zh=("提供方", "与模型一起构成固定路由。"),
            part="route",
            source="providers",
        ),
    ] = None
    model: Annotated[
        Text | None,
        About(
            "A model of that provider, or of an outside agent.",
            "Model",
            zh=("模型", "该提供方或外部智能体的模型。"),
            part="route",
            source="models",
        ),
    ] = None
    pool: Annotated[
        Text | None,
        About(
            "Draw the route from this pool.",
            "Pool",
            zh=("模型池", "从这个模型池中选取路由。"),
            part="route",
            source="pools",
        ),
    ] = None
    inherit_route: Annotated[
        bool | None,
        About("Use the parent's route.", "Parent’s model", zh=("沿用父会话模型", "使用父会话的路由。"), part="route"),
    ] = None
    preset: Annotated[
        Text | None,
        About(
            "The child's DSH preset.",
            "Preset",
            zh=("预设", "子智能体使用的 DSH 预设。"),
            part="rights",
            source="presets",
            choices={"": ("Same as the parent", "与父会话相同")},
        ),
    ] = None
    reasoning_effort: Annotated[
        Text | None,
        About(
            "An effort that the route offers.",
            "Reasoning effort",
            zh=("推理强度", "须是该路由支持的强度。"),
            part="route",
            source="efforts",
            choices={"": ("Default", "默认")},
        ),
    ] = None
    max_tokens: Annotated[
        Count | None,
        About(
            "The most tokens in one reply.",
            "Tokens per reply",
            zh=("单次回复的 Token 上限", "一次回复最多使用多少 Token。"),
        ),
    ] = None
    persona: Annotated[
        str | None,
        About(
            "The child's system prompt, as literal text.",
            "Persona",
            zh=("角色设定", "该子智能体的系统提示词，按原文使用。"),
            part="main",
            look="lines",
        ),
    ] = None
    tool_filter: Annotated[
        ToolFilter | None,
        About(
            "Narrows the preset's tools.",
            "Tool filter",
            zh=("工具过滤", "在预设的工具范围内进一步收窄。"),
            part="rights",
        ),
    ] = None
    sandbox: Annotated[
        Literal["read-only", "workspace-write"] | None,
        About(
            "Narrows the parent's sandbox.",
            "Sandbox",
            zh=("沙箱", "不会超出父会话的权限。"),
            part="rights",
            choices={
                "": ("Same as the parent", "与父会话相同"),
                "read-only": ("Read only", "只读"),
                "workspace-write": ("Workspace write", "可写工作区"),
            },
        ),
    ] = None
    hide: Annotated[
        list[Annotated[Text, AfterValidator(_can_be_hidden)]] | None,
        About(
            "Files and folders that the child, its check and its servers cannot read, besides keys and logins.",
            "Hidden files",
            zh=("隐藏的文件", "除密钥和登录信息之外，子智能体及其检查命令和服务器都无法读取的文件和文件夹。"),
            part="rights",
        ),
    ] = None
    budget: Annotated[
        Budget | None,
        About(
            "What one task may spend.",
            "Budget for each task",
            zh=("每个任务的预算", "每个任务最多可以消耗多少。"),
            part="budget",
        ),
    ] = None
    output_schema: Annotated[
        dict[str, Any] | None,
        About(
            "A JSON Schema that the result must fit.",
            "Output schema",
            zh=("输出结构", "用 JSON 书写的 JSON Schema，结果会按它校验。"),
            part="checks",
        ),
    ] = None
    backend: Annotated[
        Text | None,
        About(
            "`spawn`, `fork`, or a key of `backends`.",
            "Backend",
            zh=("后端", "`spawn`、`fork` 或 `backends` 中的名称。"),
            part="route",
            source="backends",
        ),
    ] = None
    isolation: Annotated[
        Literal["worktree"] | None,
        About(
            "Work in a private Git checkout, whose changes the parent merges.",
            "Isolation",
            zh=("隔离", "在独立的 Git 检出中工作，改动由父会话合并。"),
            choices={
                "": ("The parent’s files", "父会话的文件"),
                "worktree": ("Private Git checkout", "独立的 Git 检出"),
            },
            part="rights",
        ),
    ] = None
    env: Annotated[
        dict[Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], _Value] | None,
        About(
            "Variables for the child's commands, its `setup` and its `verify`. Not for secrets.",
            "Variables",
            zh=("环境变量", "用于子智能体的命令、`setup` 和 `verify`。请勿存放密钥。"),
            part="checks",
        ),
    ] = None
    setup: Annotated[
        Annotated[list[str], Field(min_length=1)] | None,
        About(
            "A program and its arguments. It runs in the child's sandbox, and must pass before the first request.",
            "Set-up command",
            zh=("准备命令", "程序及其参数。它在子智能体的沙箱中运行，通过后才会发出第一个请求。"),
            part="checks",
            look="command",
        ),
    ] = None
    verify: Annotated[
        Annotated[list[str], Field(min_length=1)] | None,
        About(
            "A program and its arguments. It must pass before a task counts as completed.",
            "Check command",
            zh=("检查命令", "程序及其参数。它通过后，任务才算完成。"),
            part="checks",
            look="command",
        ),
    ] = None
    protect: Annotated[
        list[Text] | None,
        About(
            "The files that judge the work, as `.gitignore` patterns. Default: the usual tests, test runners' "
            "settings, and files that `verify` names.",
            "Files that judge the work",
            zh=(
                "评判工作的文件",
                "按 `.gitignore` 的写法列出。默认为常见的测试、测试工具的设置，以及 `verify` 提到的文件。",
            ),
            part="checks",
            choices={"": ("The usual ones", "常见的文件")},
            empty=("With an empty list no file is protected.", "列表为空时不保护任何文件。"),
        ),
    ] = None
    verify_seconds: Annotated[
        Seconds | None,
        About(
            f"How long the template's `verify` or `setup` command may run. Default: {limits.VERIFY_SECONDS}.",
            "Time for the check (s)",
            zh=("检查时限（秒）", f"模板的 `verify` 或 `setup` 命令最多运行多久，默认 {limits.VERIFY_SECONDS}。"),
            part="checks",
        ),
    ] = None
    escalate: Annotated[
        list[Annotated[str, StringConstraints(pattern=ID_PATTERN, max_length=limits.NAME_CHARS)]] | None,
        About(
            "Ids of the templates that take a failed task over, one after the other. Needs `isolation`.",
            "Templates that take over",
            zh=("接手的模板", "任务失败后依次接手的模板 ID。需要启用隔离。"),
            part="checks",
            source="templates",
        ),
    ] = None
    on_restart: Annotated[
        Literal["report", "continue"] | None,
        About(
            "What happens to a turn that a restart cuts off. Default: `report`, and in `map`, `continue`.",
            "After a restart",
            zh=("重启之后", "被重启打断的轮次如何处理。默认为 `report`，在 `map` 中默认为 `continue`。"),
            choices={"report": ("Tell the parent", "通知父会话"), "continue": ("Go on by itself", "自动继续")},
        ),
    ] = None
    skills: Annotated[
        list[Text] | None,
        About(
            "Exactly these skills, with their text in the prompt. An empty list gives none.",
            "Skills",
            zh=("技能", "只提供这些技能，其内容直接写入提示词；空列表表示不提供任何技能。"),
            part="equipment",
            empty=("With an empty list it has no skill.", "列表为空时没有任何技能。"),
        ),
    ] = None
    mcp_servers: Annotated[
        list[Text] | None,
        About(
            "Keys of `mcpServers`. Each child gets its own connection to them.",
            "MCP servers",
            zh=("MCP 服务器", "`mcpServers` 中的名称，每个子智能体各自连接。"),
            part="equipment",
            source="mcpServers",
        ),
    ] = None
    functions: Annotated[
        list[Text] | None,
        About(
            "Python functions that a program passes as `Subagents(functions=)`.",
            "Python functions",
            zh=("Python 函数", "由程序通过 `Subagents(functions=)` 传入的函数。"),
        ),
    ] = None
    memory: Annotated[
        Literal["project", "user"] | None,
        About(
            "Notes that last from one child of this template to the next.",
            "Memory",
            zh=("记忆", "在该模板的各个子智能体之间保留的笔记。"),
            choices={"project": ("For each project", "每个项目一份"), "user": ("For all projects", "所有项目共用")},
            part="equipment",
        ),
    ] = None

    @property
    def outside(self) -> bool:
        """Whether another agent, not DSH's own loop, does the work."""
        return is_outside(self.backend)

    @property
    def is_equipped(self) -> bool:
        return self.skills is not None or bool(self.mcp_servers or self.functions or self.memory)

    @field_validator("tool_filter", mode="before")
    @classmethod
    def _is_not_empty(cls, value: object, info: ValidationInfo) -> object:
        # In YAML this is what a list indented too little looks like, and it must not mean every tool.
        if value is None and info.context == AS_WRITTEN:
            raise Invalid("filter-empty")
        return value

    @field_validator("verify", "setup")
    @classmethod
    def _needs_no_shell(cls, words: list[str] | None, info: ValidationInfo) -> list[str] | None:
        is_shell_line = words and (_SHELL_START.match(words[0]) or not _SHELL_WORDS.isdisjoint(words))
        if words and is_shell_line and info.context == AS_WRITTEN:
            raise Invalid("shell-line", line=json.dumps(" ".join(words), ensure_ascii=False))
        return words

    @model_validator(mode="after")
    def _has_one_route(self) -> Self:
        if self.outside:
            if self.pool or self.inherit_route:
                raise Invalid("route-on-outside", backend=self.backend)
            return self
        forms = [bool(self.provider or self.model), bool(self.pool), bool(self.inherit_route)]
        if sum(forms) != 1:
            raise Invalid("several-routes" if any(forms) else "no-route")
        if bool(self.provider) != bool(self.model):
            raise Invalid("half-route", missing="model" if self.provider else "provider")
        return self
