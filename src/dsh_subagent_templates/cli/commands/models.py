"""`models` and `models add`."""

import math
import os
import re
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlsplit

import typer
from typer.core import TyperCommand

from ...profile.layout import OWN_PROFILE, Profile
from ..options import DshOption, HomeOption, JsonOption, ProfileOption, open_profile
from ..render.output import one_line, say, say_json, say_table, warn
from ..render.problems import short_path

if TYPE_CHECKING:
    from ...profile.model_server import ServedModel
    from ..listed_routes import ListedRoute

models = typer.Typer(rich_markup_mode=None)


class Api(StrEnum):
    CHAT = "openai-completions"
    RESPONSES = "openai-responses"
    MESSAGES = "anthropic-messages"


# What DSH adds to the address. Servers' manuals often show it with this ending.
_ENDINGS = {"/chat/completions": Api.CHAT, "/responses": Api.RESPONSES, "/v1/messages": Api.MESSAGES}


@models.callback(invoke_without_command=True)
def _list(
    context: typer.Context,
    profile: ProfileOption = OWN_PROFILE,
    home: HomeOption = None,
    dsh: DshOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the model routes with their keys and prices, or add one. Calls no model."""
    if context.invoked_subcommand:
        return
    import asyncio

    from ..listed_routes import list_routes

    routes = asyncio.run(list_routes(open_profile(home, profile), dsh))
    if as_json:
        say_json({"routes": [route.dump() for route in routes]})
    else:
        say_table(("ROUTE", "KEY", "$/M IN", "$/M OUT"), map(_row, routes))


def _row(listed: "ListedRoute") -> list[str]:
    state = "is set" if listed.has_key else "is missing"
    return [
        f"{listed.route} (default)" if listed.default else str(listed.route),
        f"{listed.variable} {state}" if listed.variable else "none",
        *([f"{dollars:g}" for dollars in listed.price] if listed.price else ["unknown"] * 2),
    ]


class _ThirdPrice(TyperCommand):
    """Lets `--price` take a third number, although an option has a fixed count of values."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for at in reversed(range(len(args) - 3)):
            if args[at] == "--price" and re.match(r"-?[\d.]", args[at + 3]):
                args.insert(at + 3, "--cached-price")
        return super().parse_args(ctx, args)


@models.command(cls=_ThirdPrice)
def add(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="What routes will call the provider, such as `local`.")],
    base_url: Annotated[str, typer.Option(metavar="URL", help="Such as http://127.0.0.1:8080/v1.")],
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="The server's name for a model. Repeat it for more. Default: all it lists."),
    ] = None,
    api: Annotated[Api | None, typer.Option(help="What the server speaks. Default: openai-completions.")] = None,
    key_env: Annotated[
        str | None, typer.Option(metavar="VAR", help="The variable that holds the key. A local server needs none.")
    ] = None,
    context_window: Annotated[
        int | None, typer.Option(metavar="N", min=1024, max=10**9, help="In tokens. Default: what the server says.")
    ] = None,
    vision: Annotated[
        bool | None, typer.Option("--vision/--no-vision", help="Whether it takes images. Default: as the server says.")
    ] = None,
    price: Annotated[
        tuple[float, float] | None,
        typer.Option(
            metavar="IN OUT [CACHED]",
            help="US dollars for a million tokens of input, of output and of cached input. A cap on cost needs it. "
            "Free: 0 0.",
        ),
    ] = None,
    cached_price: Annotated[float | None, typer.Option(hidden=True)] = None,
    default: Annotated[bool, typer.Option("--default", help="Start new sessions and runs on the first model.")] = False,
    profile: Annotated[str | None, typer.Option("--profile", metavar="NAME", help="The DSH profile.")] = None,
    home: HomeOption = None,
) -> None:
    """Add a model provider, or more models to one. The rest of the file stays as it is."""
    from ...profile.model_server import ModelServer
    from ...profile.patches import default_route
    from ...profile.providers import NewProvider, add_provider
    from ..choosing_models import choose_models

    _check_name(name)
    base_url, api = _address(base_url.strip(), api)
    ids = list(dict.fromkeys(id_.strip() for id_ in model or ()))
    if not all(id_ and id_.isprintable() for id_ in ids):
        raise typer.BadParameter("give the name that the server has for the model", param_hint="--model")
    if key_env is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]+", key_env):
        raise typer.BadParameter("name a variable, such as MY_API_KEY, not the key itself", param_hint="--key-env")
    rates = {"input": price[0], "output": price[1]} if price else {}
    if price and cached_price is not None:
        rates["cacheRead"] = cached_price
    if not all(0 <= dollars < math.inf for dollars in rates.values()):
        raise typer.BadParameter("give US dollars for input and output, such as 0.15 0.6", param_hint="--price")
    earlier = context.parent.params if context.parent else {}
    target = open_profile(home or earlier.get("home"), profile or earlier.get("profile", OWN_PROFILE))
    server = ModelServer(base_url, _key(target, name, base_url, key_env), anthropic=api is Api.MESSAGES)
    served = choose_models(server, ids, context_window, vision)
    new = NewProvider(name, base_url, served, api and api.value, key_env, rates, server.is_ollama)
    files = " and ".join(short_path(str(file)) for file in add_provider(target, new, default=default))
    _say_added(target, name, served, files)
    if str(chosen := default_route(target)) == (first := f"{name}/{served[0].id}"):
        say("It is the default." if len(served) == 1 else one_line(f"The default is {first}."))
    else:
        say(one_line(f"The default is still {chosen}: add --default, or use `run --model {first}`."))
    if key_env and not os.environ.get(key_env):
        warn(f"{key_env} is not set here: set it, or save the key on DSH's Models page.")
    if api is not Api.MESSAGES and not urlsplit(base_url).path:
        warn("Most servers want /v1 at the end of the address. If requests fail with 404, add it that way again.")


def _key(profile: Profile, name: str, base_url: str, key_env: str | None) -> str | None:
    """The key with which to ask the server. One that the provider has already goes only to its old address."""
    from ...profile.routes import provider_settings

    saved = provider_settings(profile, name)
    same_address = str(saved.get("baseURL")).rstrip("/") == base_url
    variable = key_env or (saved.get("apiKeyEnv") if same_address else None)
    return os.environ.get(str(variable), "").strip() if variable else None


def _say_added(profile: Profile, name: str, served: "list[ServedModel]", files: str) -> None:
    from ...core.config.models import Route
    from ...profile.routes import declared_window

    def label(model: "ServedModel") -> str:
        facts = [f"{model.window:,} tokens"] if model.window else []
        facts += ["images"] if model.vision else []
        return f"{name}/{model.id}" + (f" ({', '.join(facts)})" if facts else "")

    say(one_line(f"Added {', '.join(map(label, served))} to {files}."))
    unknown = [it.id for it in served if not (it.window or declared_window(profile, Route(provider=name, model=it.id)))]
    if unknown:
        which = unknown[0] + (f" and {len(unknown) - 1:,} more" if unknown[1:] else "")
        warn(one_line(f"DSH assumes a window of 262,144 tokens for {which}. If it is less, give --context-window."))


def _check_name(name: str) -> None:
    from ...core.children.child import OUTSIDE_PROVIDER

    if not re.fullmatch(r"[a-z][a-z0-9-]{0,63}", name):
        raise typer.BadParameter("use lowercase letters, digits and hyphens, such as `local`", param_hint="NAME")
    if name in ("deepseek-official", "deepseek-account", OUTSIDE_PROVIDER):
        raise typer.BadParameter(f"`{name}` is built in: choose another", param_hint="NAME")


def _address(url: str, api: Api | None) -> tuple[str, Api | None]:
    """The address as DSH wants it, and the API that its ending gives away."""
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        sound = False
    if not sound or re.search(r"[\s?#]", url) or not url.isprintable():
        raise typer.BadParameter("give an address such as http://127.0.0.1:8080/v1", param_hint="--base-url")
    if parts.username or parts.password:
        raise typer.BadParameter("leave out the password, and give a key with --key-env", param_hint="--base-url")
    url = url.rstrip("/")
    for ending, spoken in _ENDINGS.items():
        if parts.path.rstrip("/").endswith(ending) and api in (None, spoken):
            return url.removesuffix(ending), spoken
    return url.removesuffix("/v1") if api is Api.MESSAGES else url, api
