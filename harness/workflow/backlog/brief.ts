import { clip } from "../../../lib/text/clip.js";
import type { Item } from "../items/item.js";
import type { WorkflowContext } from "../parts.js";
import { backlogPrompt, HANDOVER, PLANNING, STANDARDS, shippedSkills, skillFile } from "./layout.js";
import { substanceOf } from "./markdown.js";
import { skillName, skillsListed, splitDecisions, withoutSettings } from "./planning.js";
import { type StateFiles, stateFilesOf } from "./state-files.js";

const MAX_SKILLS = 12;
/** Each document's share of the total character limit. */
const SHARES = { plan: 0.3, decisions: 0.2, standards: 0.15, handover: 0.1, skills: 0.25 };

/** The tag names no path, since a model that is shown a file with its path tends to write that file back. */
function shown(tag: string, path: string, text: string | null, characters: number): string[] {
  const substance = substanceOf((text ?? "").replace(/^---\r?\nname:.*?\n---/s, ""));
  if (substance === "") return [];
  return [`<${tag}>\n${clip(substance, Math.floor(characters), `${path} has the rest`)}\n</${tag}>`];
}

/** Renders the listed skills. A shipped skill that `work init` has not copied yet is read from the package. */
async function skillsShown(
  context: WorkflowContext,
  files: StateFiles,
  planning: string,
  characters: number,
): Promise<string[]> {
  const listed = [...new Set(skillsListed(planning).map(skillName))];
  const blocks: string[] = [];
  for (const name of listed.slice(0, MAX_SKILLS)) {
    const text = (await files.read(skillFile(name))) ?? shippedSkills().get(name) ?? null;
    if (text === null)
      context.report("backlog", false, `${skillFile(name)} is missing. \`work init\` copies skills in.`);
    blocks.push(...shown("skill", skillFile(name), text, characters / Math.min(listed.length, MAX_SKILLS)));
  }
  return listed.length > MAX_SKILLS ? [...blocks, "More skills are in docs/skills."] : blocks;
}

/**
 * Builds the worker's first message. The item comes first, as it would for a single agent. It is repeated at the end,
 * because a model may otherwise work on the documents.
 */
export async function briefOf(item: Item, context: WorkflowContext, characters: number): Promise<string> {
  const files = stateFilesOf(context);
  const planning = (await files.read(PLANNING)) ?? "";
  const { plan, decisions } = splitDecisions(planning);
  const decided = substanceOf(decisions);
  const command = item.validation[0]?.command;
  const verify = command ? backlogPrompt("verify", { command }) : backlogPrompt("no-verify");
  const guidance = [
    backlogPrompt(context.unattended ? "work-unattended" : "work", { verify }),
    ...shown("planning", PLANNING, withoutSettings(plan), characters * SHARES.plan),
    ...(decided && [
      backlogPrompt("decisions", {
        decisions: clip(decided, Math.floor(characters * SHARES.decisions), `${PLANNING} has the rest`),
      }),
    ]),
    ...shown("standards", STANDARDS, await files.read(STANDARDS), characters * SHARES.standards),
    ...shown("handover", HANDOVER, await files.read(HANDOVER), characters * SHARES.handover),
    ...(await skillsShown(context, files, planning, characters * SHARES.skills)),
    backlogPrompt("begin", { title: item.title }),
  ].join("\n\n");
  const briefs = Object.values(context.progress().briefs)
    .map(({ text }) => text)
    .filter(Boolean);
  return [item.objective, ...briefs, `<workflow>\n${guidance}\n</workflow>`].join("\n\n");
}
