/** A project's own `.dsh/subagents.yaml`, and whether the user trusts it. Trust is given in a terminal, never here. */

import { h } from "../app.js";
import { Note, Select, Tag, withCode } from "../ui/controls.js";
import { shortPath } from "./data.js";
import { useForm } from "./form.js";
import { FileProblem, Section, Values } from "./frames.js";
import { templateKeys } from "./template.js";
import { useWords } from "./words.js";

/** @import { ShownProject } from "../shapes.js" */

const NAMED = 6;

/** @type {Record<ShownProject["standing"], "good" | "warning" | "error" | undefined>} */
export const PROJECT_TONES = { plain: undefined, trusted: "good", untrusted: "warning", broken: "error" };

/** @type {(names: string[]) => string} */
const listed = (names) =>
  [...names.slice(0, NAMED).map((name) => `\`${name}\``), ...(names.length > NAMED ? ["…"] : [])].join(", ");

/**
 * A narrow picker cuts off the end of a whole path, which is the part that tells projects apart.
 *
 * @param {string[]} projects
 */
function optionsOf(projects) {
  const short = projects.map(shortPath);
  const isUnique = (/** @type {string} */ label) => short.indexOf(label) === short.lastIndexOf(label);
  return projects.map((value, index) => ({ value, label: isUnique(short[index]) ? short[index] : value }));
}

/** @param {{project: ShownProject}} props */
function Standing({ project: { folder, file, values, standing, waiting, blocked, trustCommand, problems } }) {
  const { t } = useWords();
  const { setup } = useForm();
  const remedy = [
    t("project.waiting", { files: listed(waiting), command: trustCommand, folder }),
    blocked.length > 0 && t("project.blocked", { ids: listed(blocked) }),
  ];
  return h(
    "div",
    { className: "sat-item sat-editor" },
    h(
      "div",
      { className: "sat-buttons" },
      h("code", { className: "sat-source" }, file ?? folder),
      standing !== "plain" && h(Tag, { tone: PROJECT_TONES[standing] }, t(`project.${standing}`)),
    ),
    standing === "untrusted" &&
      h(Note, { tone: "warning" }, h("span", null, withCode(remedy.filter(Boolean).join("\n")))),
    problems.map((problem, index) => h(FileProblem, { key: index, problem })),
    !file && h("p", { className: "sat-hint" }, withCode(t("project.none"))),
    Object.keys(values).length > 0 && h(Values, { record: values, keys: [...templateKeys(setup), ...setup.keys] }),
  );
}

/** @param {{projects: string[], onProject: (project: string) => void}} props */
export function Project({ projects, onProject }) {
  const { t } = useWords();
  const { project, setup } = useForm();
  const picker = { "aria-label": t("files.project"), options: optionsOf(projects), onChange: onProject };
  if (!project) return null;
  return h(
    Section,
    {
      title: t("project"),
      hint: t("project.hint"),
      action: projects.length > 1 && h(Select, { ...picker, value: project }),
    },
    setup.files?.project && h(Standing, { project: setup.files.project }),
  );
}
