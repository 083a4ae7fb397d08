"""The options of the built-in types, as written under `backends`."""

from pathlib import PurePath
from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool

from ..core.config.keys import About
from ..core.config.models import Command, Model, Seconds, Text, Variable, Word

_LAUNCHERS = ("ssh", "docker", "podman", "kubectl")


class CommonOptions(Model):
    """Keys that any entry of `backends` may have. They are not passed to its factory."""

    export: Annotated[
        StrictBool,
        About(
            "Whether DSH's own subagent service offers it too.",
            "Offer to other plugins",
            zh=("提供给其他插件", "DSH 自己的子智能体服务是否也提供它。"),
            rare=True,
        ),
    ] = False
    idle_seconds: Annotated[
        Seconds,
        About(
            "How long an idle conversation stays open.",
            "Kept while idle (s)",
            zh=("空闲保留（秒）", "空闲的对话保持多久。"),
            rare=True,
        ),
    ] = 60


class DshProviderOptions(Model):
    provider: Annotated[
        Text, About("Its name on DSH's subagent service.", "Provider", zh=("提供方", "它在 DSH 子智能体服务中的名称。"))
    ]
    sandbox: Annotated[
        Literal["read-only", "workspace-write", "danger-full-access", "inherited"],
        About(
            "The most that it may do, on your word. DSH neither confines a provider nor asks it.",
            "Sandbox",
            zh=("沙箱", "由你声明它最多能做什么。DSH 不会限制它，也不会询问它。"),
        ),
    ] = "danger-full-access"


class Options(Model):
    env: Annotated[
        dict[Variable, Word],
        About("Variables to set for it.", "Variables", zh=("环境变量", "为它设置的变量。"), rare=True),
    ] = Field(default_factory=dict)
    pass_env: Annotated[
        list[Variable],
        About(
            "Names of variables to pass on, such as its key. It gets no other.",
            "Variables to pass on",
            zh=("传递的环境变量", "要传给它的变量名，例如它的密钥。其他变量不会传入。"),
        ),
    ] = Field(default_factory=list)


class CodexOptions(Options):
    config: Annotated[
        dict[str, Any],
        About(
            "Keys of its `config.toml`, as JSON.",
            "Codex settings",
            zh=("Codex 设置", "用 JSON 书写的 `config.toml` 设置。"),
            rare=True,
        ),
    ] = Field(default_factory=dict)


class DshSdkOptions(Options):
    patches: Annotated[
        list[Text], About("Patch files for that DSH.", "Patch files", zh=("补丁文件", "供该 DSH 使用的补丁文件。"))
    ] = Field(default_factory=list)


class AcpOptions(Options):
    command: Annotated[
        Command,
        About(
            "The program and its arguments, such as `gemini --acp`.",
            "Command",
            zh=("命令", "程序及其参数，例如 `gemini --acp`。"),
            look="command",
        ),
    ]
    writable: Annotated[
        list[Text],
        About(
            "Folders that it may write to under a sandbox.",
            "Writable folders",
            zh=("可写的文件夹", "在沙箱中它仍可写入的文件夹。"),
            rare=True,
        ),
    ] = Field(default_factory=list)
    sandbox_commands: Annotated[
        dict[Literal["read-only", "workspace-write"], Command],
        About(
            "For a sandbox, a command under which the agent confines itself.",
            "Commands for sandboxes",
            zh=("各沙箱使用的命令", "在某种沙箱下，让智能体自行限制权限的启动命令。"),
            rare=True,
            look="command",
        ),
    ] = Field(default_factory=dict)
    permission: Annotated[
        Literal["reject", "allow"] | None,
        About(
            "The answer when it asks for permission.",
            "Requests for permission",
            zh=("权限请求", "它请求权限时如何答复。"),
            rare=True,
            choices={"": ("By the sandbox", "由沙箱决定"), "reject": ("Reject", "拒绝"), "allow": ("Allow", "允许")},
        ),
    ] = None
    remote_cwd: Annotated[
        Text | None,
        About(
            "Its working directory, if it runs on another machine.",
            "Remote folder",
            zh=("远程目录", "它在另一台机器上运行时的工作目录。"),
            rare=True,
        ),
    ] = None

    @property
    def remote(self) -> bool:
        """Whether the agent runs where neither our sandbox nor our files reach."""
        return self.remote_cwd is not None or PurePath(self.command[0]).name in _LAUNCHERS


OPTIONS: dict[str, type[Model]] = {
    "claude-code": Options,
    "codex": CodexOptions,
    "acp": AcpOptions,
    "dsh-sdk": DshSdkOptions,
    "dsh-provider": DshProviderOptions,
}
"""The model of the options of each built-in type."""
