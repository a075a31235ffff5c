/** Reads a trial, finished or running, from the store for its page. */

import { inNaturalOrder } from "../../../lib/collections.js";
import { InputError, messageOf } from "../../../lib/errors.js";
import type { TrialEvidence } from "../../../store/evidence.js";
import { blankRow } from "../../../store/formats/results.js";
import type { RunningTrial } from "../../../store/run.js";
import type { StoreView } from "../../../store/store-view.js";
import type { RunningPage } from "../pages.js";
import { type RunView, runViewOf } from "../run-view.js";
import { callDraft, eventDrafts, replyDrafts } from "./entries.js";
import { harmlessLine, type Trimming } from "./harmless.js";
import { type TrialPage, trialPage } from "./page.js";

/** Evidence that cannot be read must not hide the trial's steps. */
function evidenceOf(view: StoreView, run: string, trial: string): TrialEvidence | null {
  try {
    return view.evidence(run, trial);
  } catch (error) {
    const cuts = [{ part: "change" as const, reason: messageOf(error) }];
    return { diff: null, files: [], artifacts: [], graderOutput: null, tests: [], cuts };
  }
}

export async function storedTrialPage(
  view: StoreView,
  runView: RunView,
  trial: string,
  trimming: Trimming,
): Promise<TrialPage> {
  const { name, traced } = runView.run;
  const running = (await view.running(name)).find((one) => one.trial === trial);
  // A trial that ended a moment ago is only in a newer reading of the run.
  if (!running && !runView.rowOf(trial) && runView.run.running) {
    const newer = await view.run(name);
    if (newer.traced.has(trial)) return storedTrialPage(view, runViewOf(newer), trial, trimming);
  }
  const row = running
    ? { ...blankRow(running.task, running.harness, running.model), repeat: running.repeat }
    : runView.rowOf(trial);
  if (!row) throw new InputError(`The run "${name}" has no finished trial "${trial}".`);
  const details = running || traced.has(trial) ? await view.details(name, [trial], Boolean(running)) : undefined;
  const { events = [], graderOutput = null, forkStep = null } = details?.get(trial) ?? {};
  const siblings = runView
    .siblingsOf(row)
    .map((other) => ({ ...runView.armOf(other), trial: runView.trialOf(other), passed: other.passed }))
    .filter((sibling) => sibling.trial !== trial);
  const evidence = running ? null : evidenceOf(view, name, trial);
  const arm = runView.armOf(row);
  return trialPage(
    { run: name, trial, arm, row, running: Boolean(running), events, graderOutput, evidence, forkStep, siblings },
    trimming,
  );
}

function latestText({ latest }: RunningTrial): string {
  if (!latest) return "Setting up";
  if (latest.kind === "finish") return "Being graded";
  if (latest.kind === "message") return "Waiting for the model";
  const completion = latest.kind === "model_call" ? latest.completion : null;
  const calls = completion?.kind === "reply" ? completion.message.toolCalls.map(callDraft) : [];
  const drafts = latest.kind === "model_call" ? replyDrafts(latest.completion) : eventDrafts(latest, false);
  const [draft] = [...calls, ...drafts];
  return [draft?.name, draft?.subject ?? draft?.passages[0]?.text].filter(Boolean).join(": ");
}

export async function runningPage(view: StoreView, runView: RunView, trimming: Trimming): Promise<RunningPage> {
  const trials = (await view.running(runView.run.name)).map((running) => {
    const { trial, task, repeat, steps } = running;
    return {
      trial,
      task,
      repeat,
      steps,
      arm: runView.armOf(running),
      latest: harmlessLine(latestText(running), trimming),
    };
  });
  return { trials: trials.sort((a, b) => inNaturalOrder(a.task, b.task) || a.repeat - b.repeat) };
}
