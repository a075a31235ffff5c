import { dirname } from "node:path/posix";
import { z } from "zod";
import { fillPrompt } from "../../../lib/package-files.js";
import type { Workspace } from "../../tools/tool.js";
import { criteriaOf, type Item, makeItem } from "../items/item.js";
import { commandProblems } from "../items/validation.js";
import { distinct, documentSetting, orElse, words } from "../roles/drafting.js";

export const planSettings = z.strictObject({
  planRounds: z
    .int()
    .min(1)
    .max(10)
    .default(2)
    .describe("A draft of the plan, then rounds that validate and revise it"),
  maxSteps: z.int().min(1).max(50).default(10).describe("The most steps that the planner may write"),
  study: z.boolean().default(true).describe("The first step studies the project"),
  requireTests: z.boolean().default(true).describe("Some step must write tests"),
  requireDocs: z.boolean().default(true).describe("Some step must write documentation"),
  maxTimeoutSeconds: z.int().positive().default(600).describe("The longest time-out that a step's command is given"),
  planFile: documentSetting("PLAN.md"),
});
export type PlanSettings = z.output<typeof planSettings>;

const commandSchema = z.preprocess(
  (given) => (typeof given === "string" ? { command: given } : given),
  z.object({
    command: words(1000),
    exitCode: orElse(z.int().min(0).max(255), 0),
    timeoutSeconds: orElse(z.int().nullable(), null),
  }),
);
/** Models also write "2", "S2" and "step 2". */
const stepNumber = z.preprocess(
  (given) => (typeof given === "string" ? Number(/\d+/.exec(given)?.[0]) : given),
  z.int(),
);

const stepSchema = z.object({
  title: words(120),
  kind: z.enum(["study", "code", "tests", "docs"]),
  objective: words(1500),
  files: orElse(z.array(words(200)).max(12), []),
  criteria: z.array(words(400)).min(1).max(8),
  validation: orElse(z.array(commandSchema).max(5), []),
  dependsOn: orElse(z.array(stepNumber).max(20), []),
});
export type Step = z.output<typeof stepSchema>;

export const planSchema = ({ maxSteps }: PlanSettings) => z.object({ steps: z.array(stepSchema).min(1).max(maxSteps) });

const TEST_FILE = /(^|\/)(tests?|specs?|__tests__)\/|(^|\/)test[_.-]|[_.-](test|spec)\.\w+$|Tests?\.\w+$/;
const DOCUMENT = /(^|\/)(docs?\/|readme)|\.(md|rst|adoc)$/i;

function relative(path: string, { sandbox }: Workspace): string {
  const prefix = `${sandbox.workdir.replace(/\/$/, "")}/`;
  return (path.startsWith(prefix) ? path.slice(prefix.length) : path).replace(/^(\.\/)+/, "");
}

export function planProblems(steps: readonly Step[], workspace: Workspace): string[] {
  const problems = steps.flatMap(({ kind, files, validation, dependsOn }, index) => {
    const forward = dependsOn.filter((number) => number > index + 1);
    // A study step may list protected files, since it only reads them. Commands of leading study steps are dropped
    // later.
    const changes = kind !== "study";
    const checked = steps.slice(0, index + 1).some((step) => step.kind !== "study");
    const protectedFiles = changes ? files.filter((file) => workspace.isProtected(relative(file, workspace))) : [];
    return [
      ...forward.map(
        (number) =>
          `it depends on step ${number}, which is not an earlier one. Steps count from 1. Reorder them, or take ${number} out of "dependsOn".`,
      ),
      ...(changes && validation.length === 0
        ? ['it has no validation command. Add one to "validation" that fails until the step is done.']
        : []),
      ...(checked ? commandProblems(validation.map(({ command }) => command)) : []),
      ...protectedFiles.map((file) => `${file} is protected, and may not be written. Use another path.`),
    ].map((problem) => `Step ${index + 1}: ${problem}`);
  });
  return steps.some(({ kind }) => kind !== "study")
    ? problems
    : [...problems, 'No step changes a file. A step that writes one has the kind "code", "tests" or "docs".'];
}

/** What the settings require and the plan lacks. */
export function omissionsOf(steps: readonly Step[], settings: PlanSettings): ("tests" | "docs")[] {
  const has = (wanted: Step["kind"], pattern: RegExp): boolean =>
    steps.some(({ kind, files }) => kind === wanted || (kind !== "study" && files.some((file) => pattern.test(file))));
  return [
    ...(settings.requireTests && !has("tests", TEST_FILE) ? ["tests" as const] : []),
    ...(settings.requireDocs && !has("docs", DOCUMENT) ? ["docs" as const] : []),
  ];
}

/** The protected files, as whole folders where nothing may be added either. */
export function protectedPlaces(paths: readonly string[], { isProtected }: Workspace): string[] {
  const widest = (path: string): string =>
    dirname(path) !== "." && isProtected(`${dirname(path)}/new`) ? widest(`${dirname(path)}/`) : path;
  return [...new Set(paths.filter((path) => isProtected(path)).map(widest))];
}

/**
 * Builds a required step that the planner left out. Its prompt file has a title, an objective and a criterion, one to a
 * line.
 */
function defaultStep(kind: "study" | "tests" | "docs", { testCommand }: Workspace): Step {
  const [title = "", objective = "", ...criteria] = fillPrompt(`harness/prompts/workflow/step-${kind}.md`).split("\n");
  // With no test command, the evidence check asks the implementer for one.
  const command = { study: null, tests: testCommand, docs: "grep -qs . [Rr][Ee][Aa][Dd][Mm][Ee]*" }[kind];
  const validation = command ? [{ command, exitCode: 0, timeoutSeconds: null }] : [];
  return { title, kind, objective, criteria, validation, dependsOn: [], files: kind === "docs" ? ["README.md"] : [] };
}

/** Turns drafted steps into items numbered after `after`, and adds any required steps that are missing. */
export function itemsOf(drafted: readonly Step[], settings: PlanSettings, workspace: Workspace, after = 0): Item[] {
  const opening = settings.study && drafted[0]?.kind !== "study" ? [defaultStep("study", workspace)] : [];
  const changing = drafted.flatMap(({ kind }, index) => (kind === "study" ? [] : [index + 1]));
  const closing = omissionsOf(drafted, settings).map((kind) => ({
    ...defaultStep(kind, workspace),
    dependsOn: changing,
  }));
  const steps = [...opening, ...drafted, ...closing];
  const firstChange = steps.findIndex(({ kind }) => kind !== "study");
  return steps.map(({ title, kind, objective, files, criteria, validation, dependsOn }, index) => {
    const id = `S${after + index + 1}`;
    const capped = validation.map(({ timeoutSeconds: seconds, ...rest }) => ({
      ...rest,
      timeoutSeconds: seconds && seconds > 0 ? Math.min(seconds, settings.maxTimeoutSeconds) : null,
    }));
    return makeItem({
      id,
      objective,
      title: title.replace(/\s+/g, " "),
      criteria: criteriaOf(id, distinct(criteria)),
      kind: kind === "study" ? "study" : "change",
      scope: files.map((file) => relative(file, workspace)),
      // Leading study steps get no validation, because a study cannot fix a command that already fails.
      validation: index < firstChange ? [] : capped,
      // Models write 0, -1 or the step's own number for "none".
      dependsOn: [...new Set(dependsOn)]
        .filter((number) => number > 0 && number + opening.length <= index)
        .map((number) => `S${after + number + opening.length}`),
    });
  });
}
