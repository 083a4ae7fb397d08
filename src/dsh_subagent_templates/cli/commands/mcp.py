"""`mcp`."""

from typing import Annotated

import typer

from ..options import HomeOption, open_profile
from ..preflight import check_configuration
from ..render.output import warn
from ..signals import stop_signals

_CWD = "The folder that subagents work in. Default: the client's root, or else this folder."
_SANDBOX = "The most that a subagent may do: read-only, workspace-write or danger-full-access."
_RUN_ID = "Keep subagents and unread results under this id, and go on with them at the next start."
_CALL_SECONDS = "The longest that a call lasts. Keep it below the client's timeout."


def mcp(
    cwd: Annotated[str | None, typer.Option(metavar="FOLDER", help=_CWD)] = None,
    sandbox: Annotated[str, typer.Option(metavar="MODE", help=_SANDBOX)] = "workspace-write",
    run_id: Annotated[str | None, typer.Option(metavar="ID", help=_RUN_ID)] = None,
    call_seconds: Annotated[str, typer.Option(metavar="SECONDS", help=_CALL_SECONDS)] = "50",
    model: Annotated[
        str | None, typer.Option(metavar="PROVIDER/MODEL", help="The route of templates that inherit theirs.")
    ] = None,
    max_tokens: Annotated[str | None, typer.Option(metavar="N", help="Stop all subagents at this many tokens.")] = None,
    max_cost: Annotated[str | None, typer.Option(metavar="USD", help="Stop all subagents at this cost.")] = None,
    timeout: Annotated[str | None, typer.Option(metavar="SECONDS", help="Stop all subagents after this time.")] = None,
    home: HomeOption = None,
) -> None:
    """Serve the templates to an MCP client. It speaks on standard input and output."""
    import asyncio
    from contextlib import chdir

    from ...mcp_server.terms import Terms
    from ...profile.patches import read_row
    from ..mcp_options import read_call_seconds, read_cwd, read_run_id, read_sandbox
    from ..run_options import WrongOption, read_caps, read_route

    try:
        terms = Terms(
            cwd=read_cwd(cwd),
            sandbox=read_sandbox(sandbox),
            call_seconds=read_call_seconds(call_seconds),
            run_id=read_run_id(run_id),
            budget=read_caps(tokens=max_tokens, cost=max_cost, seconds=timeout),
            route=read_route(model),
            profile=open_profile(home),
        )
    except WrongOption as error:
        warn(f"error: {error}")
        raise typer.Exit(2) from None
    with chdir(terms.cwd or "."):
        check_configuration(terms.profile)
    from ...mcp_server.server import McpServer  # the SDK takes a second to import

    asyncio.run(McpServer(terms, read_row(terms.profile).parse()).serve(stop_signals()))
