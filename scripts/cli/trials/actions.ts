import { chalk } from "zx/core";
import type { RerunOptions, ShownRun, ShownTrial, ShowOptions } from "../../../index.js";
import { quoteIfNeeded } from "../../../lib/text/shell-quote.js";
import { plural, whole } from "../../../lib/text/wording.js";
import { shortened } from "../../../reports/text.js";
import { outcomeOf } from "../../../reports/trials/shown-trial.js";
import { DEFAULT_STORE } from "../../../store/paths.js";
import { invocation } from "../catalogue.js";
import { openLiveView } from "../live.js";
import { EXIT } from "../main.js";
import type { Context } from "../session.js";
import type { Terminal } from "../terminal.js";
import { type Line, oneColumn, twoColumns } from "./columns.js";
import { evidenceSections } from "./evidence-lines.js";
import { type StepStyle, stepLines } from "./step-lines.js";

export type ShowFlags = Omit<ShowOptions & RerunOptions, "run" | "task"> & { full?: boolean; rerun?: boolean };

const MAX_LISTED = 100;
const MAX_DETAILED = 6;
/** Steps this near a trial's start or end, or where two part, are shown with their text. */
const NEAR_STEPS = 2;
const MAX_WHY_LENGTH = 100;
const DEFAULT_COLUMNS = 160;

function showCommand(store: string, ...words: string[]): string {
  const all = store === DEFAULT_STORE ? words : [...words, "--store", store];
  return [invocation("show"), ...all.map(quoteIfNeeded)].join(" ");
}

const totalOf = ({ counts }: ShownRun): number => counts.passed + counts.failed + counts.ungraded;

function countsSentence(shown: ShownRun): string {
  const { passed, failed, ungraded } = shown.counts;
  const rest = ungraded > 0 ? `, and ${whole(ungraded)} ${ungraded === 1 ? "is" : "are"} ungraded` : "";
  const soFar = shown.running ? " so far. The run is under way" : "";
  return `Of ${plural(totalOf(shown), "trial")}, ${whole(passed)} passed and ${whole(failed)} failed${rest}${soFar}.`;
}

function listTrials(terminal: Terminal, { trials }: ShownRun): void {
  if (trials.length === 0) return;
  terminal.say();
  terminal.table(
    ["Task", "Arm", "Repeat", "Outcome", "Trial", "Why"],
    trials.map((one) => [
      one.task,
      one.arm,
      String(one.repeat),
      outcomeOf(one),
      one.trial,
      shortened(one.why, MAX_WHY_LENGTH),
    ]),
  );
}

/** A task with both a pass and a failure teaches the most. */
function taskToSuggest(trials: readonly ShownTrial[]): string | undefined {
  const solved = new Set(trials.filter(({ passed }) => passed).map(({ task }) => task));
  const failures = trials.filter(({ passed }) => passed === false);
  return (failures.find(({ task }) => solved.has(task)) ?? failures[0] ?? trials[0])?.task;
}

function hasRecord({ steps, diff, graderOutput, cuts }: ShownTrial): boolean {
  return Boolean(steps?.length || graderOutput || cuts.length) || diff !== null;
}

function detailAt(number: number, landmarks: readonly number[], full: boolean): StepStyle["detail"] {
  if (full) return "full";
  return landmarks.some((landmark) => Math.abs(number - landmark) <= NEAR_STEPS) ? "excerpt" : "brief";
}

const lastStepOf = ({ steps = [] }: ShownTrial): number => steps.length - 1;

/** Those that did not pass come first. */
function printEach(terminal: Terminal, trials: readonly ShownTrial[], full: boolean): void {
  const recorded = trials.filter(hasRecord).sort((a, b) => Number(a.passed === true) - Number(b.passed === true));
  const printed = full ? recorded : recorded.slice(0, MAX_DETAILED);
  for (const trial of printed) {
    const steps = (trial.steps ?? []).map((step, number) =>
      stepLines(step, number, { detail: detailAt(number, [0, lastStepOf(trial)], full) }),
    );
    terminal.print(oneColumn([...evidenceSections(trial, full), ...steps].flat()));
  }
  if (printed.length < recorded.length)
    terminal.say(`\nFor ${plural(recorded.length - printed.length, "more trial")}, give --trial ID or --full.`);
  if (recorded.length < trials.length)
    terminal.say(
      `\nNo trajectory, diff or grader output is stored for ${plural(trials.length - recorded.length, "trial")}.`,
    );
}

function printPair(terminal: Terminal, a: ShownTrial, b: ShownTrial, { sideBySide }: ShownRun, full: boolean): void {
  const columns = process.stdout.columns || Number(process.env.COLUMNS) || DEFAULT_COLUMNS;
  const printBeside = (left: Line[] = [], right: Line[] = []): void => {
    if (left.length + right.length > 0) terminal.print(twoColumns(left, right, columns));
  };
  if (sideBySide?.explanation) terminal.say(sideBySide.explanation);
  const others = evidenceSections(b, full);
  for (const [at, section] of evidenceSections(a, full).entries()) printBeside(section, others[at]);
  const rows = sideBySide?.rows ?? [];
  const landmarks = [rows.find(({ steps }) => steps.length > 1)?.number ?? 0, lastStepOf(a), lastStepOf(b)];
  for (const { number, steps } of rows) {
    const [left, right] = steps;
    const detail = detailAt(number, landmarks, full);
    if (steps.length === 1) terminal.print(oneColumn(stepLines(left, number, { detail, remark: "in both" })));
    else printBeside(stepLines(left, number, { detail }), stepLines(right, number, { detail }));
  }
}

export async function showStored({ lab, options, args, terminal }: Context<ShowFlags>): Promise<number> {
  const [run = "", task] = args;
  const { full = false, json, store } = options;
  const shown = await lab.showRun({ ...options, run, task, limit: full || json ? undefined : MAX_LISTED });
  const { answer, trials } = shown;
  terminal.document(shown);
  terminal.headline(answer ?? countsSentence(shown));
  if (answer !== null) terminal.say(countsSentence(shown));
  if (json) return EXIT.done;
  const [first, second] = trials;
  if (options.sideBySide && first && second) {
    printPair(terminal, first, second, shown, full);
    return EXIT.done;
  }
  listTrials(terminal, shown);
  const unlisted = totalOf(shown) - (options.failed ? shown.counts.passed : 0) - trials.length;
  if (unlisted > 0)
    terminal.say(
      `\nFor ${plural(unlisted, "more trial")}, add --full. Those that passed are the first to be left out.`,
    );
  const example = taskToSuggest(trials);
  if (answer === null) printEach(terminal, trials, full);
  else if (example) terminal.say(`\nFor a task's tests, diffs and steps: ${showCommand(store, run, example)}`);
  return EXIT.done;
}

/** Prints each step as it happens, and then each trial's outcome and diff. */
export async function showRerun({ lab, options, args, terminal }: Context<ShowFlags>): Promise<number> {
  const [run = "", task] = args;
  const stream = options.json ? process.stderr : process.stdout;
  const live = openLiveView((text) => stream.write(text), { colour: chalk.level > 0, columns: stream.columns });
  let watched = "";
  const rerun = await lab
    .rerunTask({
      ...options,
      run,
      task,
      onEvent(progress) {
        // The steps take the place of the progress bar.
        if (progress.kind === "start") terminal.say(`Run: ${progress.run}`);
        else terminal.progress(progress);
      },
      onTrialEvent({ trial, attempt, harness, model }, event) {
        if (watched !== `${trial}/${attempt}`) {
          live.close();
          terminal.headline(`${harness} on ${model}${attempt > 1 ? `, attempt ${attempt}` : ""}`);
        }
        watched = `${trial}/${attempt}`;
        live.show({ kind: "event", event });
      },
    })
    .finally(live.close);
  const { incomplete, spend, rows } = rerun;
  const shown = await lab.showRun({ store: options.store, run: rerun.run, task: rows[0]?.task });
  for (const trial of shown.trials) terminal.print(oneColumn(evidenceSections(trial, options.full ?? false).flat()));
  terminal.headline(incomplete ?? countsSentence(shown));
  if (rows[0]) terminal.say(`To see it again: ${showCommand(options.store, rerun.run, rows[0].task)}`);
  terminal.document({ ...shown, rerunOf: run, incomplete, spend });
  return incomplete ? EXIT.unfinished : EXIT.done;
}
