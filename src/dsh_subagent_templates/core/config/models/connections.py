"""Outside agents and MCP servers."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, ConfigDict, model_validator

from ..keys import About
from ..problems import Invalid
from .base import Command, Model, Seconds, Text, Variable, Word


def _server_name(name: str) -> str:
    # Tools are named `mcp__SERVER__TOOL`, so with `__` in it one server could pass for another.
    if not re.fullmatch(r"[A-Za-z0-9]+([_-][A-Za-z0-9]+)*", name) or len(name) > 32:
        raise Invalid("bad-server-name")
    return name


def _url(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#@]+([/?#]\S*)?", url):
        raise Invalid("bad-url")
    return url


ServerName = Annotated[str, AfterValidator(_server_name)]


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
