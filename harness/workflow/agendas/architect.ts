import { z } from "zod";
import { fillPrompt } from "../../../lib/package-files.js";
import { clip } from "../../../lib/text/clip.js";
import { type Part, textParts } from "../../loop/messages.js";
import { criteriaOf, describeItem, type Item, makeItem } from "../items/item.js";
import type { Closed } from "../items/progress.js";
import { commandProblems } from "../items/validation.js";
import { type Agenda, definePart, isEnding, type WorkflowContext, type WorkflowEnding } from "../parts.js";
import { background, distinct, notesOf, orElse, words } from "../roles/drafting.js";
import { describeTree } from "../tree/describe.js";
import { takeSnapshot } from "../tree/snapshot.js";

const architectSettings = z.strictObject({
  rounds: z
    .int()
    .min(1)
    .default(12)
    .describe("How often the architect is asked for a task, at most. Saying that the work is done takes a round too"),
});

const CHARACTERS = { tree: 8000, report: 1500, files: 500 };

const taskShape = {
  title: words(100),
  objective: words(1900),
  changes: z.array(words(600)).min(1).max(4),
  criteria: z.array(words(400)).min(1).max(8),
  visual: z.boolean(),
};
const commands = z.preprocess((given) => given ?? [], z.array(words(500)).max(4));

type Task = z.output<z.ZodObject<typeof taskShape>> & { validation?: string[] };
interface Decision {
  assessment: string;
  done?: boolean;
  task: Task | null;
}

/** The schema of the architect's answer. For an empty folder it has no `done` field, because there must be a task. */
function decisionSchema(validated: boolean, nothingYet: boolean): z.ZodType<Decision> {
  const shape = validated ? { ...taskShape, validation: commands } : taskShape;
  const assessment = words(1500);
  if (nothingYet) {
    return z.object({ assessment, task: z.object(shape, "The folder is empty, so there must be a task.") });
  }
  return z.object({ assessment, done: z.boolean(), task: orElse(z.object(shape).nullable(), null) });
}

function problemsOf({ done, task }: Decision): string[] {
  if (done && task) {
    return [
      '"done" is true, yet there is a task. If the request is met, set "task" to null. If not, set "done" to false.',
    ];
  }
  if (!done && !task) return ['"done" is false, so there must be a task.'];
  return commandProblems(task?.validation ?? []);
}

/** Builds the handoff from the last closed item. Nothing is stored, so it is the same after a resume. */
function handoffOf({ item, report, files, remarks, advice }: Closed): string {
  return [
    `Handoff from ${item.id}, which was accepted: ${item.title}`,
    `Files changed: ${clip(files.join(", "), CHARACTERS.files) || "none"}`,
    `The worker said: ${clip(report, CHARACTERS.report)}`,
    ...remarks.map((remark) => `Compromise: ${remark}`),
    ...(advice ? [`The reviewer advises: ${advice}`] : []),
  ].join("\n");
}

/**
 * The project's state for the architect. It is sent as an `aside`, so a shared history never shows it to the worker or
 * a later round.
 */
async function describeProject(context: WorkflowContext): Promise<Part[] | WorkflowEnding> {
  const page = await context.survey();
  if (isEnding(page)) return page;
  const last = context.progress().closed.at(-1);
  const texts = [
    ...background(context),
    ...notesOf(context.progress()),
    context.ledger(),
    last ? handoffOf(last) : "",
    `The project as it stands:\n${await describeTree(context.workspace.sandbox, CHARACTERS.tree)}`,
  ];
  return [...texts.flatMap(textParts), ...page];
}

function itemFromTask(id: string, { title, objective, changes, criteria, visual, validation = [] }: Task): Item {
  return makeItem({
    id,
    title: title.replace(/\s+/g, " "),
    objective,
    scope: distinct(changes),
    visual,
    criteria: criteriaOf(id, distinct(criteria)),
    validation: validation.map((command) => ({ command, exitCode: 0, timeoutSeconds: null })),
  });
}

/** Dotfiles do not count: a new repository has some before any work is done. */
async function isEmpty({ workspace }: WorkflowContext): Promise<boolean> {
  return Object.keys((await takeSnapshot(workspace.sandbox)).files).every((path) => path.startsWith("."));
}

async function nextTask(context: WorkflowContext, rounds: number): Promise<Item | WorkflowEnding> {
  const round = context.progress().closed.length + 1;
  if (round > rounds) {
    const why = `The architect has had its ${rounds} ${rounds === 1 ? "round" : "rounds"}, and has not called the work done.`;
    return { ending: "limit", limit: "round_limit", why: `${why} Raise workflow.agenda.rounds for more.` };
  }
  const aside = await describeProject(context);
  if (isEnding(aside)) return aside;
  const validated = "checks.evidence" in context.components;
  const nothingYet = round === 1 && (await isEmpty(context));
  const evidence = "checks.screenshots" in context.components ? "the diff or from still screenshots" : "the diff";
  const validation = validated ? fillPrompt("harness/prompts/workflow/architect-validation.md") : "";
  const decision = fillPrompt(`harness/prompts/workflow/architect-${nothingYet ? "first" : "done"}.md`);
  const answer = await context.ask("architect", {
    name: "task",
    text: fillPrompt("harness/prompts/workflow/architect.md", {
      round,
      rounds,
      decision,
      evidence,
      validation,
    }).trimEnd(),
    aside,
    schema: decisionSchema(validated, nothingYet),
    problems: problemsOf,
    // Keep the assessment out of the shared history, because it may quote the ledger or the reviewer's advice.
    kept: ({ done, task }) => ({ done, task }),
  });
  if (isEnding(answer)) return answer;
  const { assessment, task } = answer.value;
  return task
    ? itemFromTask(`T${round}`, task)
    : { ending: "done", why: `The architect finds the work done: ${assessment}` };
}

/** An architect looks at the project as it stands, and sets one task at a time. */
export const architectAgenda = definePart(
  architectSettings,
  ({ rounds }): Agenda => ({
    roles: ["architect"],
    doer: "worker",
    afterFailure: "hold",
    next: (context) => nextTask(context, rounds),
    brief: (item) => fillPrompt("harness/prompts/workflow/task.md", { task: describeItem(item) }),
  }),
);
