"""The keys at the top of the configuration."""

from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    Field,
    StringConstraints,
)

from ... import hiding, limits
from ..keys import About
from .base import Amount, Count, Model, Text, Whole
from .connections import Backend, McpServer, ServerName
from .routes import Balance, ModelAlias, Pool, Price
from .template import DefaultBudget, Template, TreeBudget

ForeignFormat = Literal["claude-code", "opencode", "codex", "copilot", "gemini", "cursor"]


def _path_or_variable(entry: str) -> str:
    if not (entry.startswith("$") and entry[1:].isidentifier()) and (fault := hiding.fault(entry)):
        raise ValueError(fault)
    return entry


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
        DefaultBudget | None,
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
    max_wait_seconds: Annotated[
        Amount,
        About(
            "How long a request waits for a provider that is busy, down or out of quota. 0 turns waiting off.",
            "Wait for a provider (s)",
            zh=("等待提供方（秒）", "提供方繁忙、故障或额度用完时，一个请求最多等待多久，0 表示不等待。"),
            part="limits",
        ),
    ] = 21_600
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
        dict[ServerName, McpServer],
        About(
            "MCP servers, by the name that templates use.",
            "MCP servers",
            zh=("MCP 服务器", "可供模板按名称使用的 MCP 服务器。"),
            part="connections",
        ),
    ] = {}
    reveal: Annotated[
        list[Annotated[Text, AfterValidator(_path_or_variable)]],
        About(
            "Paths that subagents may read although they are hidden, such as `~/.aws`, and as `$NAME`, variables "
            "that they get although the value holds a password.",
            "Given back to subagents",
            zh=(
                "向子智能体开放的内容",
                "虽被隐藏但仍允许子智能体读取的路径（如 `~/.aws`），"
                "以及以 `$NAME` 表示的、值中含密码但仍传给子智能体的变量。",
            ),
            part="connections",
        ),
    ] = []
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
