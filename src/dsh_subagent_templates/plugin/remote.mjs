/** Connects the page and the slash command to Python. Nothing is decided here. */

import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { Remote, RemoteError, TypertRemoteService } from "@deepseek-ai/dsh-typert-protocol";
import { endBlankness, keepPicksPrivate } from "./internals.mjs";
import { shareQuestions } from "./questions.mjs";

/** @param {unknown} error */
const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {unknown} language */
function wordsIn(language) {
  const file = new URL(`./locale/${language === "zh" ? "zh" : "en"}.json`, import.meta.url);
  return JSON.parse(readFileSync(file, "utf8")).messages;
}

/** @type {unknown} The language of the page that spoke last. It outlives a restart of the row. */
let language = "en";

/**
 * @param {Dsh.Context} ctx The row's context.
 * @param {import("./bridge.mjs").Bridge} bridge
 */
export function mount(ctx, bridge) {
  let describeCommand = () => {};

  // DSH reads the names on the wire from the text of these methods: keep the parameters plain.
  class Panel extends TypertRemoteService {
    /** @param {Dsh.Context} scope */
    constructor(scope) {
      super(scope, "subagentTemplates");
    }

    /** @param {unknown} request */
    async call(request) {
      try {
        return await bridge.call("panel.call", { key: randomUUID(), request });
      } catch (error) {
        throw new RemoteError("subagent-templates/refused", messageOf(error), {});
      }
    }

    /** @param {unknown} request */
    async speak(request) {
      if (request === language) return null;
      language = request;
      describeCommand();
      return null;
    }

    /**
     * @param {{session?: string} | null} request
     * @param {AbortSignal} signal
     */
    async *watch(request, signal) {
      try {
        if (request?.session) bridge.sessions.noteShown(request.session);
        yield* bridge.stream("panel.watch", request, signal);
      } catch (error) {
        throw new RemoteError("subagent-templates/unavailable", messageOf(error), {});
      }
    }
  }

  // Plain JavaScript has no decorators, so they are applied by hand.
  const addInitializer = (/** @type {Function} */ run) => run.call(Object.create(Panel.prototype));
  Remote("call")(null, { name: "call", addInitializer });
  Remote("speak")(null, { name: "speak", addInitializer });
  Remote({ mode: "stream" })(null, { name: "watch", addInitializer });
  ctx.plugin(Panel);

  const { root } = bridge;
  const ofChild = (/** @type {Dsh.Session} */ { id }) => {
    const agent = root.get("agents").get(id);
    return Boolean(agent && bridge.isChild(agent));
  };
  ctx.effect(() => shareQuestions(bridge));
  keepPicksPrivate(ctx, ofChild);

  /** @type {(agent: Dsh.Agent, text: string, signal: AbortSignal) => Promise<string>} */
  async function startChild(agent, text, signal) {
    const { session } = agent;
    await endBlankness(root, agent);
    const said = await bridge.call("panel.command", { key: randomUUID(), session: session.id, text }, signal);
    // DSH makes a title from a session's first message, and a command is none.
    const titles = root.get("sessionTitle");
    if (!titles.get(session)) titles.rename(session, `/subagent ${text.trim()}`);
    return said;
  }

  ctx.inject(["commands"], (scope) => {
    const register = () => {
      const words = wordsIn(language);
      return scope.commands.register({
        name: "subagent",
        description: words["command.start"],
        input: { hint: words["command.start.hint"] },
        handler: ({ agent, rawInput, signal }) =>
          startChild(agent, rawInput, signal).then(
            (text) => ({ kind: "success", text }),
            (error) => ({ kind: "error", text: messageOf(error) }),
          ),
      });
    };
    let undo = scope.effect(register);
    describeCommand = () => {
      undo();
      undo = scope.effect(register);
    };
  });
}
