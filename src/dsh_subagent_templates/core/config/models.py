"""The row's configuration. Each key is declared here and nowhere else; `keys.py` says what follows from that.

`validation.py` turns the models' errors into advice.
"""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel

from .. import limits
from .keys import About
from .problems import Invalid

ID_PATTERN = r"^[a-z0-9][a-z0-9-]*$"
AS_WRITTEN = "as written"
"""The validation context of data that a user wrote."""
DEFAULT_BACKEND = "spawn"
IN_PROCESS_BACKENDS = (DEFAULT_BACKEND, "fork")


def is_outside(backend: str | None) -> bool:
    return backend is not None and backend not in IN_PROCESS_BACKENDS


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise Invalid("boolean-for-number")
    return value


def _as_text(value: object) -> object:
    """YAML reads `DEBUG: 1` as a number, which can only have meant the text."""
    return str(value) if type(value) is int else value


def _variable(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise Invalid("bad-variable")
    return name


def _server_name(name: str) -> str:
    # Tools are named `mcp__SERVER__TOOL`, so with `__` in it one server could pass for another.
    if not re.fullmatch(r"[A-Za-z0-9]+([_-][A-Za-z0-9]+)*", name) or len(name) > 32:
        raise Invalid("bad-server-name")
    return name


def _url(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#@]+([/?#]\S*)?", url):
        raise Invalid("bad-url")
    return url


Word = Annotated[str, BeforeValidator(_as_text)]
Command = Annotated[list[Word], Field(min_length=1)]
Variable = Annotated[str, AfterValidator(_variable)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Count = Annotated[int, Field(gt=0, lt=2**53), BeforeValidator(_not_boolean)]
Whole = Annotated[int, Field(ge=0, lt=2**53), BeforeValidator(_not_boolean)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_not_boolean)]
Dollars = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(_not_boolean)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_not_boolean)]
ForeignFormat = Literal["claude-code", "opencode", "codex", "copilot", "gemini", "cursor"]


class Model(BaseModel):
    """Frozen, closed to unknown keys, camelCase outside and snake_case in Python."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", alias_generator=to_camel, validate_by_name=True, defer_build=True
    )

    def dump(self) -> dict[str, Any]:
        """The JSON form, in which absent keys stay absent."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


class Route(Model):
    """A model of a provider that DSH knows."""

    provider: Annotated[Text, About("", "Provider", zh=("提供方", ""), source="providers")]
    model: Annotated[Text, About("", "Model", zh=("模型", ""), source="models")]
    reasoning_effort: Annotated[
        Text | None,
        About("", "Reasoning effort", zh=("推理强度", ""), source="efforts", choices={"": ("Default", "默认")}),
    ] = None

    def __str__(self) -> str:
        return f"{self.provider}/{self.model}"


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
    verify_seconds: Annotated[
        Seconds | None,
        About(
            f"How long the template's `verify` command may run. Default: {limits.VERIFY_SECONDS}.",
            "Time for the check (s)",
            zh=("检查时限（秒）", f"模板的 `verify` 命令最多运行多久，默认 {limits.VERIFY_SECONDS}。"),
            part="checks",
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


class Pool(Model):
    """Routes that can stand in for each other."""

    routes: Annotated[list[Route], Field(min_length=1), About("", "Routes", zh=("路由", ""))]


class Balance(Model):
    """A command that prints how much of a provider's quota is left."""

    provider: Annotated[
        Text, About("Whose quota it reads.", "Provider", zh=("提供方", "读取哪个提供方的额度。"), source="providers")
    ]
    script: Annotated[
        list[str],
        Field(min_length=1),
        About("A program and its arguments.", "Command", zh=("命令", "程序及其参数。"), look="command"),
    ]
    api_key_env: Annotated[
        Text | None,
        About(
            "The variable or stored key that it is given.",
            "Key variable",
            zh=("密钥变量", "传给它的环境变量或已保存密钥的名称。"),
            rare=True,
        ),
    ] = None
    timeout_ms: Annotated[
        Count, About("How long it may run.", "Time limit (ms)", zh=("时限（毫秒）", "最多运行多久。"), rare=True)
    ] = 5000
    refresh_ms: Annotated[
        Whole,
        About(
            "How long a reading is kept.",
            "Read again after (ms)",
            zh=("刷新间隔（毫秒）", "一次读数保留多久。"),
            rare=True,
        ),
    ] = 60_000


class Price(Model):
    """US dollars for a million tokens."""

    input: Annotated[Amount, About("Input that no cache served.", "Input", zh=("输入", "未命中缓存的输入。"))]
    output: Annotated[Amount, About("Output, reasoning included.", "Output", zh=("输出", "输出，包括推理部分。"))]
    cache_read: Annotated[
        Amount | None,
        About(
            "Input read from a cache. Without it, `input` applies.",
            "Cache read",
            zh=("缓存读取", "从缓存读取的输入。未填写时按输入计价。"),
            rare=True,
        ),
    ] = None
    cache_write: Annotated[
        Amount | None,
        About(
            "Input written to a cache. Without it, `input` applies.",
            "Cache write",
            zh=("缓存写入", "写入缓存的输入。未填写时按输入计价。"),
            rare=True,
        ),
    ] = None


class Backend(Model):
    """An outside agent. Keys besides `type` are the options of that type, which checks them."""

    model_config = ConfigDict(extra="allow")

    type: Annotated[
        Text,
        About(
            "A built-in type, an installed one, or `module:factory`.",
            "Type",
            zh=("类型", "内置类型、已安装的类型，或 `module:factory`。"),
        ),
    ]


class McpServer(Model):
    """A program that speaks MCP on stdio, or the address of a server."""

    command: Annotated[
        Command | None, About("A program and its arguments.", "Command", zh=("命令", "程序及其参数。"), look="command")
    ] = None
    env: Annotated[
        dict[Variable, Word],
        About("Variables to set for it.", "Variables", zh=("环境变量", "为该程序设置的变量。"), rare=True),
    ] = {}
    pass_env: Annotated[
        list[Variable],
        About(
            "Names of variables to pass on from DSH's environment or stored keys.",
            "Variables to pass on",
            zh=("传递的环境变量", "从 DSH 的环境或已保存的密钥中传入的变量名。"),
        ),
    ] = []
    sandbox: Annotated[
        bool,
        About(
            "Whether the program runs in the child's sandbox.",
            "In the child's sandbox",
            zh=("在子智能体的沙箱中运行", "该程序是否受子智能体沙箱的限制。"),
            rare=True,
        ),
    ] = True
    url: Annotated[
        Annotated[Text, AfterValidator(_url)] | None,
        About("The address of a Streamable HTTP server.", "URL", zh=("URL", "Streamable HTTP 服务器的地址。")),
    ] = None
    headers: Annotated[
        dict[Text, Word], About("HTTP headers to send.", "Headers", zh=("请求头", "要发送的 HTTP 请求头。"), rare=True)
    ] = {}
    token_env: Annotated[
        Variable | None,
        About(
            "The variable or stored key that holds its bearer token.",
            "Token variable",
            zh=("令牌变量", "保存 Bearer 令牌的环境变量或密钥的名称。"),
        ),
    ] = None
    header_env: Annotated[
        dict[Text, Variable],
        About(
            "For each header, the variable or stored key that holds its value.",
            "Headers from variables",
            zh=("来自变量的请求头", "每个请求头的值所在的环境变量或密钥的名称。"),
            rare=True,
        ),
    ] = {}
    projects: Annotated[
        bool,
        About(
            "Whether a project's own template files may name it.",
            "Open to projects",
            zh=("对项目开放", "项目自带的模板文件是否可以使用它。"),
            rare=True,
        ),
    ] = False
    start_seconds: Annotated[
        Seconds,
        About(
            "How long it may take to start.",
            "Time to start (s)",
            zh=("启动时限（秒）", "启动最多可用多久。"),
            rare=True,
        ),
    ] = 30
    call_seconds: Annotated[
        Seconds,
        About(
            "How long one tool call may take.",
            "Time for a call (s)",
            zh=("调用时限（秒）", "一次工具调用最多可用多久。"),
            rare=True,
        ),
    ] = 60
    idle_seconds: Annotated[
        Seconds,
        About(
            "How long it runs on while its child is idle. The child's next request starts it again.",
            "Kept while idle (s)",
            zh=("空闲保留（秒）", "子智能体空闲后继续运行多久；下一次请求会重新启动它。"),
            rare=True,
        ),
    ] = 300

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise Invalid("server-kind")
        of_command = {"env": self.env, "passEnv": self.pass_env}
        of_url = {"headers": self.headers, "tokenEnv": self.token_env, "headerEnv": self.header_env}
        for key, value in (of_url if self.command else of_command).items():
            if value:
                raise Invalid("server-key", key=key, kind="url" if self.command else "command")
        return self


class ModelAlias(Model):
    """What a model name in another tool's agent file means here."""

    provider: Annotated[Text | None, About("", "Provider", zh=("提供方", ""), source="providers")] = None
    model: Annotated[Text | None, About("", "Model", zh=("模型", ""), source="models")] = None
    reasoning_effort: Annotated[
        Text | None,
        About("", "Reasoning effort", zh=("推理强度", ""), source="efforts", choices={"": ("Default", "默认")}),
    ] = None
    pool: Annotated[Text | None, About("", "Pool", zh=("模型池", ""), source="pools")] = None

    @model_validator(mode="after")
    def _has_one_route(self) -> Self:
        if bool(self.provider) != bool(self.model) or bool(self.provider) == bool(self.pool):
            raise Invalid("alias-route")
        return self


class Config(Model):
    """The `config` of the row `subagent-templates`."""

    tool_name: Annotated[
        str,
        StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$"),
        About("What the model calls to delegate.", "Tool name", live=False, zh=("工具名称", "模型用来委派的工具名。")),
    ] = "subagent"
    max_depth: Annotated[
        Whole | Literal["provider-managed"],
        About(
            "How deep subagents may nest. 1 keeps them from delegating; `provider-managed` sets no bound.",
            "Depth",
            zh=("委派层级", "1 表示子智能体不能再委派；`provider-managed` 表示不设上限。"),
            part="limits",
        ),
    ] = 1
    max_active_subagents: Annotated[
        Count,
        About(
            "How many subagents of one parent may work at once. Idle ones do not count.",
            "Working at once",
            zh=("同时运行数", "按父会话计算，不含空闲的子智能体。"),
            part="limits",
        ),
    ] = 4
    when_full: Annotated[
        Literal["queue", "refuse"],
        About(
            "What happens to new work when no working slot is free.",
            "At that cap",
            zh=("达到上限时", "没有空闲名额时如何处理新任务。"),
            choices={"queue": ("Queue new work", "新任务排队"), "refuse": ("Refuse new work", "拒绝新任务")},
            part="limits",
        ),
    ] = "queue"
    notice_batch_ms: Annotated[
        Whole,
        About(
            "How long a result may wait for those of siblings. 0 turns that off.",
            "Batch results (ms)",
            zh=("结果合并等待（毫秒）", "一个结果最多等待其他结果多久，0 表示不等待。"),
            part="limits",
        ),
    ] = 2000
    default_budget: Annotated[
        Budget | None,
        About(
            "Fills the keys that a template's `budget` leaves open.",
            "Default budget for each task",
            zh=("每个任务的默认预算", "用于模板预算中未填写的项。"),
            part="limits",
        ),
    ] = None
    tree_budget: Annotated[
        TreeBudget | None,
        About(
            "What all subagents below a session may spend since a person last spoke to it.",
            "Budget for a whole tree",
            zh=("整棵树的预算", "自用户上次发言起，一个会话之下的所有子智能体总共可以消耗多少。"),
            part="limits",
        ),
    ] = None
    stall_seconds: Annotated[
        Amount,
        About(
            "After this long with no progress, a subagent's parent is told. 0 turns that off.",
            "Stalled after (s)",
            zh=("停滞判定（秒）", "子智能体这么久没有进展时通知其父会话，0 表示关闭。"),
            part="limits",
        ),
    ] = 600
    pools: Annotated[
        dict[str, Pool],
        About(
            "Named sets of routes that can stand in for each other.",
            "Pools",
            zh=("模型池", "可以互相接替的一组路由。"),
            part="models",
        ),
    ] = {}
    prices: Annotated[
        dict[str, Price],
        About(
            "Dollars per million tokens, by `provider/model`. They beat the built-in prices.",
            "Prices",
            zh=("价格", "每百万 Token 的美元价格，名称为 `provider/model`，优先于内置价格。"),
            part="models",
        ),
    ] = {}
    templates: Annotated[
        Annotated[list[Template], Field(max_length=limits.TEMPLATES)] | None,
        About("The kinds of subagent.", "Templates", zh=("模板", "各类子智能体。"), part="templates"),
    ] = None
    starters: Annotated[
        bool | None,
        About(
            "Whether the starter templates are there. Default: yes, unless `templates` is set.",
            "Offer the starter templates",
            zh=("提供入门模板", "默认提供，除非设置了 `templates`。"),
            part="templates",
        ),
    ] = None
    balances: Annotated[
        list[Balance],
        About(
            "Commands that print how much of a provider's quota is left.",
            "Balances",
            zh=("余额", "输出某个提供方剩余额度的命令。"),
            part="models",
            rare=True,
        ),
    ] = []
    exhausted_cooldown_ms: Annotated[
        Whole,
        About(
            "How long a provider is skipped after a quota error.",
            "Rest after a quota error (ms)",
            zh=("额度用完后的暂停（毫秒）", "提供方报告额度用完后，多久之内不再使用它。"),
            part="models",
            rare=True,
        ),
    ] = 3_600_000
    backends: Annotated[
        dict[str, Backend],
        About(
            "Outside agents, by the name that templates use.",
            "Backends",
            zh=("后端", "可供模板按名称使用的外部智能体。"),
            part="connections",
        ),
    ] = {}
    mcp_servers: Annotated[
        dict[Annotated[str, AfterValidator(_server_name)], McpServer],
        About(
            "MCP servers, by the name that templates use.",
            "MCP servers",
            zh=("MCP 服务器", "可供模板按名称使用的 MCP 服务器。"),
            part="connections",
        ),
    ] = {}
    import_from: Annotated[
        list[ForeignFormat],
        About(
            "Tools whose agent files are read too.",
            "Import agents from",
            zh=("导入以下工具的智能体", "同时读取这些工具的智能体文件。"),
            part="files",
            choices={
                "claude-code": ("Claude Code", "Claude Code"),
                "opencode": ("OpenCode", "OpenCode"),
                "codex": ("Codex", "Codex"),
                "copilot": ("GitHub Copilot", "GitHub Copilot"),
                "gemini": ("Gemini CLI", "Gemini CLI"),
                "cursor": ("Cursor", "Cursor"),
            },
        ),
    ] = []
    template_dirs: Annotated[
        list[Text],
        About(
            "More folders of template files. A relative path starts at DSH's home.",
            "More folders",
            zh=("更多文件夹", "其他存放模板文件的文件夹。相对路径从 DSH 主目录算起。"),
            part="files",
        ),
    ] = []
    model_aliases: Annotated[
        dict[str, ModelAlias],
        About(
            "The route or pool for each model name in other tools' agent files.",
            "Model aliases",
            zh=("模型别名", "其他工具的智能体文件中，每个模型名对应的路由或模型池。"),
            part="files",
        ),
    ] = {}
