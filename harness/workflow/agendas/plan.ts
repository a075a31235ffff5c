import { fillPrompt } from "../../../lib/package-files.js";
import { clip } from "../../../lib/text/clip.js";
import { textParts } from "../../loop/messages.js";
import { describeItem, type Item } from "../items/item.js";
import { type Agenda, definePart, isEnding, type WorkflowContext, type WorkflowEnding } from "../parts.js";
import { background, bullets, draftAndRevise, notesOf } from "../roles/drafting.js";
import { describeTree, shareRoom } from "../tree/describe.js";
import {
  itemsOf,
  omissionsOf,
  type PlanSettings,
  planProblems,
  planSchema,
  planSettings,
  protectedPlaces,
} from "./plan-draft.js";
import { blocks, planDocument, statusOf } from "./plan-status.js";

const CHARACTERS = { tree: 6000, reports: 8000, places: 1000, remarks: 600 };
/**
 * The planner is told which of these are installed. A step's commands cannot be edited, so one that uses a missing
 * program could never pass.
 */
const PROGRAMS = "node npm python python3 pytest go cargo java mvn ruby php gcc make curl jq";

const prompt = (name: string, values?: Record<string, string | number>): string =>
  fillPrompt(`harness/prompts/workflow/${name}.md`, values);

function protectedPathsNote(context: WorkflowContext): string[] {
  const places = protectedPlaces(Object.keys(context.progress().start?.files ?? {}), context.workspace);
  return places.length > 0 ? [prompt("protected", { places: clip(places.join(", "), CHARACTERS.places) })] : [];
}

async function describeEnvironment(context: WorkflowContext): Promise<string> {
  const { sandbox, testCommand } = context.workspace;
  const { stdout } = await sandbox.exec(`for name in ${PROGRAMS}; do type -P $name >/dev/null && echo $name; done`);
  const installed = stdout.split("\n").filter(Boolean);
  const missing = PROGRAMS.split(" ").filter((name) => !installed.includes(name));
  return [
    `The project:\n${await describeTree(sandbox, CHARACTERS.tree)}`,
    `Installed: ${["bash", ...installed].join(", ")}. Not installed: ${missing.join(", ") || "none"}.`,
    ...(testCommand ? [`The project's tests run with \`${testCommand}\`.`] : []),
    ...protectedPathsNote(context),
  ].join("\n\n");
}

function stuckPlan(plan: readonly Item[], context: WorkflowContext): string[] {
  const done = new Set(context.progress().closed.map(({ item }) => item.id));
  const lines = plan.map((item) => (done.has(item.id) ? `Done: ${item.title}` : `Not done: ${describeItem(item)}`));
  return lines.length > 0 ? [prompt("plan-again", { steps: clip(lines.join("\n\n"), CHARACTERS.reports) })] : [];
}

async function makePlan(
  settings: PlanSettings,
  context: WorkflowContext,
  earlier: readonly Item[] = [],
): Promise<Item[] | WorkflowEnding> {
  const wanted = { study: settings.study, tests: settings.requireTests, docs: settings.requireDocs };
  const rules = Object.entries(wanted)
    .filter(([, on]) => on)
    .map(([name]) => prompt(`plan-${name}`));
  const task = prompt("plan", { steps: settings.maxSteps, cap: settings.maxTimeoutSeconds });
  const answer = await draftAndRevise(context, "planner", {
    name: "plan",
    schema: planSchema(settings),
    rounds: settings.planRounds,
    text: [...stuckPlan(earlier, context), ...notesOf(context.progress()), [task, ...rules].join("\n")].join("\n\n"),
    aside: textParts(await describeEnvironment(context)),
    problems: ({ steps }) => planProblems(steps, context.workspace),
    revision: ({ steps }) =>
      [prompt("plan-revise"), ...omissionsOf(steps, settings).map((kind) => prompt(`plan-${kind}`))].join("\n"),
  });
  const after = Number(earlier.at(-1)?.id.slice(1) ?? 0);
  return isEnding(answer) ? answer : itemsOf(answer.value.steps, settings, context.workspace, after);
}

/**
 * Returns the plan, making a new one if needed. Steps cannot be edited, so only a new plan can fix a wrong command.
 * Accepted steps are kept.
 */
async function currentPlan(settings: PlanSettings, context: WorkflowContext): Promise<Item[] | WorkflowEnding> {
  const { plan, needsReplanning, closed } = context.progress();
  if (plan && !needsReplanning) return plan;
  const relaxed = { ...settings, study: false, requireTests: false, requireDocs: false };
  const made = await (plan ? makePlan(relaxed, context, plan) : makePlan(settings, context));
  if (isEnding(made)) return made;
  const items = [...closed.map(({ item }) => item), ...made];
  context.record({ kind: "plan", items });
  return items;
}

/** Without a shared history, the implementer is told here what it would have read there. */
function progressSoFar(item: Item, context: WorkflowContext): string[] {
  const { plan, closed } = context.progress();
  const lines = statusOf(plan ?? [], closed).map(
    ({ item: { id, title }, state }) => `${id} [${id === item.id ? "in hand" : state}] ${title}`,
  );
  const reports = closed.map(({ item: { id }, report }) => `The report on ${id}:\n${report}`);
  return [`Steps:\n${bullets(lines)}`, ...shareRoom(reports, CHARACTERS.reports)];
}

/** The planner writes all the steps at the start, and they are taken in order. */
export const planAgenda = definePart(
  planSettings,
  (settings): Agenda => ({
    roles: ["planner"],
    doer: "implementer",
    afterFailure: "next",
    async next(context) {
      const items = await currentPlan(settings, context);
      if (isEnding(items)) return items;
      const steps = statusOf(items, context.progress().closed);
      await context.publish(settings.planFile, planDocument(steps));
      const next = steps.find(({ state }) => state === "to do");
      if (next) return next.item;
      const undone = steps
        .filter(blocks)
        .map(({ item, state, remarks }) => `${item.id} ${state}: ${clip(remarks.join(" "), CHARACTERS.remarks)}`);
      if (undone.length === 0) return { ending: "done", why: "Every step of the plan is done." };
      return { ending: "hold", why: `The plan is not done:\n${bullets(undone)}` };
    },
    brief: (item, context) =>
      [
        ...background(context),
        ...(context.components["memory.history"] ? [] : progressSoFar(item, context)),
        ...notesOf(context.progress()),
        ...protectedPathsNote(context),
        prompt(item.kind === "study" ? "implement-study" : "implement", { step: describeItem(item) }),
      ].join("\n\n"),
    async close(closed, context) {
      const progress = context.progress();
      await context.publish(
        settings.planFile,
        planDocument(statusOf(progress.plan ?? [], [...progress.closed, closed])),
      );
    },
  }),
);
