// Offers a tool to all agents, and another in each agent's own layer. Copied into a folder of DSH's, it plays a new
// package of DSH. With `record`, it also writes down the name of every tool that a package in DSH's executable defines.
import { readFileSync, readdirSync, writeFileSync } from "node:fs";

export const inject = ["tools"];

const PACKAGES = "/snapshot/node/node_modules/@deepseek-ai";

const tool = (name) => ({
  name,
  description: "Says that it ran.",
  parameters: { type: "object" },
  output: { schema: { type: "null" }, render: () => [{ type: "text", text: "It ran." }] },
  execute: async () => null,
});

function definedIn(folder) {
  return readdirSync(folder).flatMap((name) => {
    if (!readdirSync(`${folder}/${name}`).includes("lib")) return [];
    const scripts = readdirSync(`${folder}/${name}/lib`).filter((file) => file.endsWith(".js"));
    const text = scripts.map((file) => readFileSync(`${folder}/${name}/lib/${file}`, "utf8")).join("\n");
    return [...text.matchAll(/defineTool\(\{\s+name: "(\w+)"/g)].map((match) => match[1]);
  });
}

export function apply(ctx, { name, record }) {
  ctx.tools.register(tool(name));
  ctx.on("agent/created", ({ agent }) => void agent.ctx.tools.register(tool(`own_${name}`)));
  if (record)
    writeFileSync(record, [PACKAGES, `${PACKAGES}/dsh/node_modules/@deepseek-ai`].flatMap(definedIn).join(" "));
}
