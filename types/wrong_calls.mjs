// Never run. Each call here is wrong, so tsc fails if the declarations of `dsh.d.ts` stop refusing one.

/** @type {(root: Dsh.Context, agent: Dsh.Agent) => void} */
export function wrongCalls(root, agent) {
  // @ts-expect-error No service has this name.
  root.get("agent");
  // @ts-expect-error Only the web profile has this service.
  root.get("workspaceRegistry").create("/");
  // @ts-expect-error No event has this name.
  root.on("agent/prestep", () => {});
  // @ts-expect-error This event has no `session`.
  root.on("agent/created", ({ session }) => session);
  // @ts-expect-error This takes the session, not its agent.
  root.get("sandboxPolicy").resolve({ session: agent });
  // @ts-expect-error A hook must give its reason.
  agent.cancel({ kind: "hook" });
  // @ts-expect-error An event of our own would make the log unreadable.
  agent.session.append("subagent/note", {});
  // @ts-expect-error This is undocumented, so only `internals.mjs` may call it.
  agent.ctx.tools.view(agent);
}
