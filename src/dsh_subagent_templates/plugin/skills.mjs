/** Reads skills for Python from DSH's own registry, so that a name means what it means in any session. */

/**
 * @param {Dsh.Context} root
 * @param {import("./protocol.js").SkillQuery} query
 * @returns {Promise<import("./protocol.js").Skills>}
 */
export async function readSkills(root, { names, folders, preset }) {
  /** @type {Map<string, import("./protocol.js").Skill>} */
  const found = new Map();
  const known = new Set();
  const skills = root.get("skills");
  if (!skills) return { found: [], known: [] };
  // A preset such as `minimal` looks in no folder for skills.
  for (const id of new Set([preset ?? undefined, "standard"])) {
    const lease = await root
      .get("agentPresets")
      ?.acquireScope(id)
      .catch(() => undefined);
    try {
      for (const cwd of folders) {
        const view = { cwd, scope: lease?.key };
        for (const name of names.filter((name) => !found.has(name))) {
          const skill = await skills.get(name, view);
          if (skill) found.set(name, { name, text: skill.content, folder: skill.resourceBase?.path });
        }
        if (found.size === names.length) return { found: [...found.values()], known: [] };
        for (const { name } of await skills.list(view)) known.add(name);
      }
    } finally {
      await lease?.[Symbol.asyncDispose]();
    }
  }
  return { found: [...found.values()], known: [...known] };
}
