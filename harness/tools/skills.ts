import { z } from "zod";
import { suggest } from "../../lib/errors.js";
import { defineTool, type Tool, toolError } from "./tool.js";

export interface Skill {
  name: string;
  /** From the front matter. A skill that has one is listed and read on demand; one without is always in the prompt. */
  description: string | null;
  body: string;
}

export function parseSkill(name: string, text: string): Skill {
  const [whole = "", frontMatter = ""] = /^---\n(.*?)\n---(?:\n|$)/s.exec(text) ?? [];
  const field = /^description:[ \t]*(?:[>|][+-]?)?(.*(?:\n[ \t]+.*)*)/m.exec(frontMatter)?.[1] ?? "";
  const description = field
    .replace(/\s+/g, " ")
    .trim()
    .replace(/^(["'])(.*)\1$/, "$2");
  return { name, description: description || null, body: text.slice(whole.length).trim() };
}

export function readSkill(skills: readonly Skill[]): Tool {
  const bodies = new Map(skills.map(({ name, body }) => [name, body]));
  return defineTool({
    description: "Read one of the skills that the system prompt lists.",
    parameters: z.object({ name: z.string() }),
    run: ({ name }) => bodies.get(name) ?? toolError(`there is no skill "${name}". ${suggest(name, bodies.keys())}`),
  });
}
