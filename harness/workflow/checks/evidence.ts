import { z } from "zod";
import { fillPrompt } from "../../../lib/package-files.js";
import { clip } from "../../../lib/text/clip.js";
import { type Part, textParts } from "../../loop/messages.js";
import { describeItem, type Item, type Validation } from "../items/item.js";
import { isReport } from "../items/status.js";
import { commandProblems } from "../items/validation.js";
import {
  type Check,
  definePart,
  isEnding,
  type Submission,
  type WorkflowContext,
  type WorkflowEnding,
} from "../parts.js";
import { words } from "../roles/drafting.js";
import { describeChanges, shareRoom } from "../tree/describe.js";
import { type Changes, changesBetween, takeSnapshot } from "../tree/snapshot.js";
import { gitStatus, pictures, testReports } from "./attachments.js";
import { hasRealChange, NO_REAL_CHANGE, workerChanges, writtenByValidation } from "./real-change.js";

const evidenceSettings = z.strictObject({
  commands: z.array(z.string().trim().min(1)).default([]).describe("Must exit with 0, for an item that names none"),
  timeoutSeconds: z.number().positive().default(120).describe("For a command that asks for none"),
  maxTimeoutSeconds: z.number().positive().default(600).describe("The most that a command may ask for"),
  outputCharacters: z.int().min(500).default(6000).describe("Of all the commands' output, for the reviewer"),
  diffCharacters: z.int().min(500).default(12_000).describe("Of the diff, for the reviewer"),
  images: z.int().min(0).max(8).default(3).describe("Changed pictures shown. 0 suits a reviewer that cannot see"),
});
type Settings = z.output<typeof evidenceSettings>;

const NO_VALIDATION = "There is no validation. When asked, name a command that ends, and fails if the work is wrong.";
const NO_REPORT = "The study has no report. End your turn by saying what you found.";
const EXCERPT = { opening: 30, closing: 15, width: 200 };
const ERROR_LINE = /^\s*not ok\b|\bFAIL|Traceback|Error\b|\berror\b|panic|✖/;

const commandsSchema = z.object({ commands: z.array(words(1000)).min(1).max(3) });

/**
 * Keeps the first error and the end of the output. It cuts whole lines and masks addresses and temporary names, so the
 * same failure always gives the same text.
 */
function excerpt(output: string): string {
  const normalised = output
    .replace(/\b0x[0-9a-f]{8,}\b/g, "0x…")
    .replace(/\/tmp\/[\w.-]+(\/pytest-\d+)?|\(node:\d+\)/g, "…");
  const lines = normalised.split("\n").map((line) => line.slice(0, EXCERPT.width).toWellFormed());
  if (lines.length <= EXCERPT.opening + EXCERPT.closing) return lines.join("\n");
  const early = lines.slice(0, -EXCERPT.closing);
  const from = Math.max(0, early.findIndex((line) => ERROR_LINE.test(line)) - 2);
  return [...early.slice(from, from + EXCERPT.opening), "[...]", ...lines.slice(-EXCERPT.closing)].join("\n");
}

const expectSuccess = (commands: string[]): Validation[] =>
  [...new Set(commands)].map((command) => ({ command, exitCode: 0, timeoutSeconds: null }));

/** Null means that the worker must be asked. */
function knownValidation(item: Item, settings: Settings, context: WorkflowContext): Validation[] | null {
  if (item.validation.length > 0 || item.kind === "study") return item.validation;
  const commands = [context.workspace.testCommand ?? [], settings.commands].flat();
  return commands.length > 0 ? expectSuccess(commands) : null;
}

async function askForValidation(
  { item, changes }: Submission,
  context: WorkflowContext,
): Promise<Validation[] | WorkflowEnding> {
  const answer = await context.ask(context.doer, {
    name: "validation",
    schema: commandsSchema,
    text: fillPrompt("harness/prompts/workflow/name-validation.md", {
      item: clip(describeItem(item), 8000),
      files: clip(changes.paths.join(", "), 2000),
    }),
    problems: ({ commands }) => commandProblems(commands),
  });
  if (!isEnding(answer)) return expectSuccess(answer.value.commands);
  return answer.ending === "hold" ? [] : answer;
}

async function rerun(validation: readonly Validation[], settings: Settings, context: WorkflowContext) {
  const shown: string[] = [];
  const findings: string[] = [];
  for (const { command, exitCode, timeoutSeconds } of validation) {
    const seconds = Math.min(timeoutSeconds ?? settings.timeoutSeconds, settings.maxTimeoutSeconds);
    const { text, process } = await context.run("validation", command, seconds);
    shown.push(`$ ${command}\n${text}\n[expected exit code ${exitCode}]`);
    if (process && !process.timedOut && process.exitCode === exitCode) continue;
    // A timed-out command's output varies by chance, so it is left out to keep the finding the same each time.
    if (process?.timedOut) findings.push(`\`${command}\` timed out after ${seconds} s. It must end by itself.`);
    else findings.push(`\`${command}\` must exit with ${exitCode}, and did not:\n${excerpt(text)}`);
  }
  return { shown, findings };
}

/** `produced` also holds what the commands wrote. */
async function attachments(
  shown: string[],
  { changes, produced }: Record<"changes" | "produced", Changes>,
  settings: Settings,
  context: WorkflowContext,
): Promise<Part[]> {
  const { sandbox } = context.workspace;
  const status = await gitStatus(sandbox);
  const reports = await testReports(sandbox, produced);
  const work = { ...changes, paths: changes.paths.filter((path) => !reports.has(path)) };
  const commands = clip(shareRoom(shown, settings.outputCharacters).join("\n\n"), settings.outputCharacters);
  const sections = [
    commands ? `Commands that the harness ran:\n${commands}` : "No command was run.",
    ...(status ? [`git status:\n${status}`] : []),
    await describeChanges(sandbox, work.paths.length > 0 ? work : changes, settings.diffCharacters),
    ...[...reports].map(([path, text]) => `The test report ${path}:\n${text}`),
  ];
  return [...textParts(sections.join("\n\n")), ...(await pictures(sandbox, produced, settings.images))];
}

/** The harness reruns the validation itself and looks at the files. It is as strict on the last attempt as the first. */
export const evidenceCheck = definePart(
  evidenceSettings,
  (settings): Check => ({
    roles: [],
    async judge(submission, context) {
      const { item, report } = submission;
      const isStudy = item.kind === "study";
      const changes = workerChanges(submission.changes, context);
      const unchanged = !isStudy && !(await hasRealChange(item, changes, context));
      const known = knownValidation(item, settings, context);
      // Asking for commands takes model calls, and no answer could make this attempt pass.
      if (unchanged && !known) return { result: "rework", findings: [NO_REAL_CHANGE] };
      const validation = known ?? (await askForValidation(submission, context));
      if (isEnding(validation)) return validation;
      const { shown, findings } = await rerun(validation, settings, context);
      if (validation.length === 0 && !isStudy) findings.push(NO_VALIDATION);
      if (validation.length === 0 && isStudy && !isReport(report)) findings.push(NO_REPORT);
      if (unchanged) findings.push(NO_REAL_CHANGE);
      const after = shown.length > 0 ? await takeSnapshot(context.workspace.sandbox) : changes.after;
      const produced = changesBetween(changes.before, after);
      const evidence = await attachments(shown, { changes, produced }, settings, context);
      return {
        result: findings.length > 0 ? "rework" : "pass",
        findings,
        evidence,
        wrote: writtenByValidation(changes, produced),
      };
    },
  }),
);
