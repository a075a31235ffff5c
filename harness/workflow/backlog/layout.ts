import { readdirSync } from "node:fs";
import { fillPrompt, packagePath } from "../../../lib/package-files.js";

export const PLANNING = "docs/planning.md";
export const STANDARDS = "docs/standards.md";
export const STATE = "docs/state";
export const BACKLOG = `${STATE}/backlog.md`;
export const HANDOVER = `${STATE}/handover.md`;
export const PROGRESS = `${STATE}/progress.md`;
export const QUESTION = `${STATE}/tbd.md`;
export const RESPONSE = `${STATE}/tbd-response.md`;
export const ARCHIVE = `${STATE}/archive`;
export const BACKLOG_ARCHIVE = `${ARCHIVE}/backlog.md`;
export const SKILLS = "docs/skills";

export const skillFile = (name: string): string => `${SKILLS}/${name}/SKILL.md`;

const PROMPTS = "harness/prompts/workflow/backlog";

export const backlogPrompt = (name: string, values?: Record<string, string>): string =>
  fillPrompt(`${PROMPTS}/${name}.md`, values);

/** The files of a new project, by path. The backlog comes last: once it is there, so are the others. */
export function scaffold(verify: string | null): [string, string][] {
  const names = { planning: PLANNING, standards: STANDARDS, handover: HANDOVER, progress: PROGRESS, backlog: BACKLOG };
  return Object.entries(names).map(([name, path]) => [path, `${backlogPrompt(name, { verify: verify ?? "" })}\n`]);
}

export function shippedSkills(): Map<string, string> {
  const names = readdirSync(packagePath(PROMPTS, "skills")).map((file) => file.replace(/\.md$/, ""));
  return new Map(names.sort().map((name) => [name, `${backlogPrompt(`skills/${name}`)}\n`]));
}
