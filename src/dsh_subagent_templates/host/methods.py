"""Every method of the pipe. `types/generate.py` gives the same table to the bridge's type checker."""

from ..core.children.child import Caller
from ..core.config.models import Route
from ..core.log.events import Event
from . import equipment_protocol as equipment
from . import outside_protocol as outside
from . import protocol as wire
from . import session_protocol as session
from .calls import Notification, Stream, ToBridge, ToPython

INITIALIZE = ToPython[wire.Hello, wire.Welcome]("initialize")
CONFIGURE = ToPython[wire.Configure, wire.Configured]("configure")
RETIRE = ToPython[wire.Nothing, None]("retire")
ATTACH = ToPython[wire.Attach, wire.Scope | None]("attach")
DETACH = Notification[wire.SessionId]("detach")
CHANGED = Notification[wire.Hint]("changed")
ARCHIVED = ToPython[wire.SessionIds, None]("archived")
SCOPE = ToPython[wire.NextRequest, wire.Scope]("scope")
ADMIT = ToPython[wire.NextStep, wire.Admission]("admit")
NATIVE_USAGE = ToPython[wire.NativeUsage, None]("native-usage")
REQUEST_ERROR = ToPython[wire.Failure, wire.Advice]("request-error")
CACHE_WAIT = ToPython[wire.SharedBeginning, float]("cache-wait")
LINGER = ToPython[wire.SessionId, None]("linger")
WRAPPING = ToPython[wire.SessionId, wire.Wrapping]("wrapping")
HIDDEN = ToPython[wire.SessionId, wire.HiddenFiles]("hidden")
VERIFY = ToPython[wire.Verification, None]("verify")
TOOL = ToPython[wire.ToolCall, wire.ToolResult]("tool")

SKILLS_READ = ToBridge[equipment.SkillQuery, equipment.Skills]("skills.read")
SERVER_LAUNCH = ToPython[equipment.ServerName, equipment.Launch]("server.launch")
SERVERS_END = ToBridge[wire.SessionId, None]("servers.end")
UNEQUIPPED = ToPython[equipment.Unequipped, str]("unequipped")

APPROVALS_TAKE = ToBridge[session.TakeApprovals, None]("approvals.take")
APPROVALS_ASK = ToPython[wire.Asking, wire.Decision]("approvals.ask")
APPROVALS_DENIED = Notification[wire.Asking]("approvals.denied")

# The bridge passes on what the page and Python say to each other. `panel` has those shapes.
PANEL_CALL = ToPython[wire.PanelCall, object]("panel.call")
PANEL_COMMAND = ToPython[wire.PanelCommand, str]("panel.command")
PANEL_ASK = ToPython[wire.Asking, wire.Decision]("panel.ask")
PANEL_WATCH = Stream[object, object]("panel.watch")

BACKEND_STEP = Stream[outside.RouteRequest, outside.Chunk]("backend.step")
BACKEND_REST = Notification[outside.Rest]("backend.rest")
BACKEND_EXPORTS = ToPython[outside.KnownExports, list[outside.Export]]("backend.exports")
BACKEND_RUN = ToPython[outside.ExportRun, outside.RunOutcome]("backend.run")

SESSION_CREATE = ToBridge[session.NewSession, session.Opened]("session.create")
SESSION_OPEN = ToBridge[session.OpenSession, session.Opened]("session.open")
SESSION_ENDED = ToBridge[wire.SessionIds, dict[str, bool | None]]("session.ended")
SESSION_READ = ToBridge[session.ReadLog, session.Page | None]("session.read")
SESSION_SEND = ToBridge[session.SendMessages, bool]("session.send")
SESSION_PEEK = ToBridge[session.PeekLog, list[Event]]("session.peek")
SESSION_STOP = ToBridge[session.StopSession, list[str]]("session.stop")
SESSION_UNLOAD = ToBridge[session.UnloadSession, bool]("session.unload")
SESSION_TITLE = ToBridge[session.TitleSession, None]("session.title")
SESSION_CLOSE = ToBridge[wire.SessionId, None]("session.close")
SESSION_CALLER = ToBridge[wire.SessionId, Caller]("session.caller")

ROUTE_RESOLVE = ToBridge[Route, Route]("route.resolve")
ROUTE_LIST = ToBridge[wire.Nothing, dict[str, list[str]]]("route.list")
ROUTE_EFFORTS = ToBridge[Route, list[str]]("route.efforts")
ROUTE_WINDOW = ToBridge[Route, int | None]("route.window")
ROUTE_TRY = ToBridge[Route, session.Tried]("route.try")
ROUTE_FOREIGN_POOL = ToBridge[session.PoolName, session.PoolPick]("route.foreignPool")
PRESET_RESOLVE = ToBridge[session.PresetId, str | None]("preset.resolve")
PRESET_TOOLS = ToBridge[session.PresetId, list[str]]("preset.tools")
HOST_SETTLED = ToBridge[wire.Nothing, None]("host.settled")
SANDBOX_CONFINE = ToBridge[wire.Confinement, list[str]]("sandbox.confine")
SANDBOX_OWN = ToBridge[wire.Nothing, bool]("sandbox.own")
CREDENTIAL = ToBridge[session.CredentialName, str | None]("credential")

PATCH_LOCATE = ToBridge[wire.Nothing, wire.PatchPlace]("patch.locate")
PATCH_EFFECTIVE = ToBridge[wire.Nothing, dict[str, object]]("patch.effective")
PATCH_APPLY = ToBridge[wire.Nothing, None]("patch.apply")

FOREIGN_PROVIDERS = ToBridge[outside.KnownVersion, outside.ForeignProviders]("foreign.providers")
FOREIGN_RUN = ToBridge[outside.ForeignRun, outside.RunOutcome]("foreign.run")
FOREIGN_STOP = ToBridge[wire.SessionId, bool]("foreign.stop")
