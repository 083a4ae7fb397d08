"""Models, and what is known of them: pools, balances, prices and aliases."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from ..keys import About
from ..problems import Invalid
from .base import Amount, Count, Model, Text, Whole

_Effort = Annotated[
    Text | None, About("", "Reasoning effort", zh=("推理强度", ""), source="efforts", choices={"": ("Default", "默认")})
]


class Route(Model):
    """A model of a provider that DSH knows."""

    provider: Annotated[Text, About("", "Provider", zh=("提供方", ""), source="providers")]
    model: Annotated[Text, About("", "Model", zh=("模型", ""), source="models")]
    reasoning_effort: _Effort = None

    def __str__(self) -> str:
        return f"{self.provider}/{self.model}"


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


class ModelAlias(Model):
    """What a model name in another tool's agent file means here."""

    provider: Annotated[Text | None, About("", "Provider", zh=("提供方", ""), source="providers")] = None
    model: Annotated[Text | None, About("", "Model", zh=("模型", ""), source="models")] = None
    reasoning_effort: _Effort = None
    pool: Annotated[Text | None, About("", "Pool", zh=("模型池", ""), source="pools")] = None

    @model_validator(mode="after")
    def _has_one_route(self) -> Self:
        if bool(self.provider) != bool(self.model) or bool(self.provider) == bool(self.pool):
            raise Invalid("alias-route")
        return self
