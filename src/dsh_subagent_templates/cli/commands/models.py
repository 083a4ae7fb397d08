"""`models` and `models add`."""

import math
import os
import re
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

import typer

from ...profile.layout import OWN_PROFILE
from ..options import DshOption, HomeOption, JsonOption, ProfileOption, open_profile
from ..render.output import one_line, say, say_json, say_table, warn
from ..render.problems import short_path

if TYPE_CHECKING:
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


@models.command()
def add(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="What routes will call the provider, such as `local`.")],
    base_url: Annotated[str, typer.Option(metavar="URL", help="Such as http://127.0.0.1:8080/v1.")],
    model: Annotated[list[str], typer.Option(metavar="ID", help="The server's name for a model. Repeat it for more.")],
    api: Annotated[Api | None, typer.Option(help="What the server speaks. Default: openai-completions.")] = None,
    key_env: Annotated[
        str | None, typer.Option(metavar="VAR", help="The variable that holds the key. A local server needs none.")
    ] = None,
    context_window: Annotated[
        int | None, typer.Option(metavar="N", min=1024, max=10**9, help="The model's context, in tokens.")
    ] = None,
    price: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="IN OUT", help="US dollars for a million tokens, which a cap on cost needs. Free: 0 0."),
    ] = None,
    default: Annotated[bool, typer.Option("--default", help="Start new sessions and runs on the first model.")] = False,
    profile: Annotated[str | None, typer.Option("--profile", metavar="NAME", help="The DSH profile.")] = None,
    home: HomeOption = None,
) -> None:
    """Add a model provider, or more models to one. The rest of the file stays as it is."""
    from ...profile.patches import default_route
    from ...profile.providers import NewProvider, add_provider

    _check_name(name)
    base_url, api = _address(base_url.strip(), api)
    ids = list(dict.fromkeys(id_.strip() for id_ in model))
    if not all(id_ and id_.isprintable() for id_ in ids):
        raise typer.BadParameter("give the name that the server has for the model", param_hint="--model")
    if key_env is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]+", key_env):
        raise typer.BadParameter("name a variable, such as MY_API_KEY, not the key itself", param_hint="--key-env")
    if price and not all(0 <= dollars < math.inf for dollars in price):
        raise typer.BadParameter("give US dollars for input and output, such as 0.15 0.6", param_hint="--price")
    earlier = context.parent.params if context.parent else {}
    target = open_profile(home or earlier.get("home"), profile or earlier.get("profile", OWN_PROFILE))
    rates = {"input": price[0], "output": price[1]} if price else {}
    new = NewProvider(name, base_url, ids, api and api.value, key_env, context_window, rates)
    files = " and ".join(short_path(str(file)) for file in add_provider(target, new, default=default))
    say(one_line(f"Added {', '.join(f'{name}/{id_}' for id_ in ids)} to {files}."))
    if str(chosen := default_route(target)) == f"{name}/{ids[0]}":
        say("It is the default.")
    else:
        say(one_line(f"The default is still {chosen}: add --default, or use `run --model {name}/{ids[0]}`."))
    if key_env and not os.environ.get(key_env):
        warn(f"{key_env} is not set here: set it, or save the key on DSH's Models page.")
    if api is not Api.MESSAGES and not urlsplit(base_url).path:
        warn("Most servers want /v1 at the end of the address. If requests fail with 404, add it that way again.")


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
