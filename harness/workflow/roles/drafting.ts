import { isAbsolute } from "node:path/posix";
import { z } from "zod";
import { fillPrompt } from "../../../lib/package-files.js";
import { clip } from "../../../lib/text/clip.js";
import { textParts } from "../../loop/messages.js";
import type { Progress } from "../items/progress.js";
import { pinnedHead } from "../memory/history.js";
import { isEnding, type Question, type Role, type WorkflowContext, type WorkflowEnding } from "../parts.js";
import { changesBetween, takeSnapshot } from "../tree/snapshot.js";

const BRIEF_CHARACTERS = 12_000;
const REQUEST_CHARACTERS = 48_000;
const NOTES_CHARACTERS = 4000;

export const words = (characters: number) => z.string().trim().min(1).max(characters);

/** A field that is required in the JSON Schema, as strict servers need, but gets a default if the reply omits it. */
export const orElse = <Schema extends z.ZodType>(schema: Schema, fallback: z.output<Schema>) =>
  z.preprocess((given) => given ?? fallback, schema);

const critique = orElse(z.string().max(1500).nullable(), null);

/** Puts each entry on one line and drops repeats, which are harmless and not worth a repair. */
export const distinct = (lines: readonly string[]): string[] => [
  ...new Set(lines.map((line) => line.replace(/(?<!\s)\s*\n\s*/g, " ")).filter(Boolean)),
];

export const bullets = (lines: readonly string[]): string => lines.map((line) => `- ${line}`).join("\n");

export const documentSetting = (fallback: string) =>
  z
    .string()
    .min(1)
    .refine(
      (path) => !isAbsolute(path) && !/(^|\/)(\.\.|\.git)(\/|$)|\/$|\0/.test(path),
      `must name a file inside the project, such as ${fallback}`,
    )
    .default(fallback)
    .describe("Where `work` writes it");

/** The request and the briefs, unless a shared history already starts with them. */
export function background(context: WorkflowContext): string[] {
  const progress = context.progress();
  if (context.components["memory.history"] && pinnedHead(context.prompt, progress, "").length > 0) return [];
  const briefs = Object.values(progress.briefs)
    .filter(({ text }) => text)
    .map(({ text }) => clip(text, BRIEF_CHARACTERS));
  return [`The user's request:\n${clip(context.prompt, REQUEST_CHARACTERS)}`, ...briefs];
}

/** What people said on lifting a hold. */
export function notesOf({ notes }: Progress): string[] {
  return notes.length > 0 ? [`The user adds:\n${clip(bullets(notes), NOTES_CHARACTERS)}`] : [];
}

export interface Drafting<Value> extends Question<Value> {
  schema: z.ZodType<Value> & Pick<z.ZodObject, "shape">;
  rounds: number;
  /** What each later round is asked of the draft before it. */
  revision(draft: Value): string;
}

/** Asks for a draft and then revisions. If a revision is unusable, the last valid draft is kept. */
export async function draftAndRevise<Value>(
  context: WorkflowContext,
  role: Role,
  { rounds, revision, ...question }: Drafting<Value>,
): Promise<{ value: Value } | WorkflowEnding> {
  const text = [...background(context), question.text].join("\n\n");
  let draft = await context.ask(role, { ...question, text });
  for (let round = 1; round < rounds && !isEnding(draft); round++) {
    const shown = fillPrompt("harness/prompts/workflow/draft.md", { draft: JSON.stringify(draft.value) });
    const before = await takeSnapshot(context.workspace.sandbox);
    const revised = await context.ask(role, {
      ...question,
      // Only a revision has a critique. It comes first, so that the model finds the faults before it rewrites.
      schema: z.object({ critique, ...question.schema.shape }) as z.ZodType as z.ZodType<Value>,
      text: [...(context.components["memory.history"] ? [] : [text]), revision(draft.value)].join("\n\n"),
      aside: [...(question.aside ?? []), ...textParts(shown)],
    });
    if (isEnding(revised) && revised.ending === "hold") {
      const { paths } = changesBetween(before, await takeSnapshot(context.workspace.sandbox));
      return paths.length > 0 ? revised : draft;
    }
    draft = revised;
  }
  return draft;
}
