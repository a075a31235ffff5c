import { PATTERNS } from "../../../analysis/patterns/catalogue.js";
import { hasSteps, matchesIn } from "../../../analysis/patterns/diagnose.js";
import type { PatternMatch } from "../../../analysis/patterns/diagnosis.js";
import { tokensOf } from "../../../analysis/patterns/timeline.js";
import type { TrialRow } from "../../../analysis/rows.js";
import type { TrajectoryEvent } from "../../../harness/loop/events.js";
import type { ToolCall } from "../../../harness/loop/messages.js";
import type { Completion } from "../../../harness/models/model.js";
import { groupBy } from "../../../lib/collections.js";
import { hashJson } from "../../../lib/hash.js";
import type { TrialEvidence } from "../../../store/evidence.js";
import type { ArmInfo } from "../pages.js";
import { callDraft, type Draft, entryOf, eventDrafts, replyDrafts } from "./entries.js";
import { type ShownEvidence, shownEvidence, withMoreRoom } from "./evidence.js";
import { harmless, harmlessLine, type Trimming } from "./harmless.js";
import type { Step } from "./steps.js";

export type { Trimming };

export interface Sibling extends ArmInfo {
  trial: string;
  passed: boolean | null;
}

/** All that the store holds of one trial. */
export interface StoredTrial {
  run: string;
  trial: string;
  arm: ArmInfo;
  row: TrialRow;
  /** It has not ended, so its events are those so far and its row has no outcome. */
  running?: boolean;
  /** Empty for an imported table. */
  events: readonly TrajectoryEvent[];
  graderOutput: string | null;
  evidence?: TrialEvidence | null;
  /** The first step that it shares with no sibling. */
  forkStep: number | null;
  /** The other trials of the same task and repeat, in the arms that it is compared with. */
  siblings: Sibling[];
}

export interface TrialPage extends Omit<StoredTrial, "events" | "row" | "evidence"> {
  evidence: ShownEvidence | null;
  row: Omit<TrialRow, "extra">;
  /** Step n is at n. Empty if the trial has no events. */
  steps: Step[];
}

interface StepEvents {
  role: string;
  completion?: Completion;
  events: Exclude<TrajectoryEvent, { kind: "model_call" }>[];
}

function groupByStep(events: readonly TrajectoryEvent[]): StepEvents[] {
  const steps: StepEvents[] = events[0] ? [{ role: events[0].role, events: [] }] : [];
  for (const event of events) {
    if (event.kind === "model_call") steps.push({ role: event.role, completion: event.completion, events: [] });
    else steps.at(-1)?.events.push(event);
  }
  return steps;
}

function draftsOf({ completion, events }: StepEvents, isAnswered: (call: ToolCall) => boolean): Draft[] {
  const drafts = completion ? replyDrafts(completion) : [];
  const calls = completion?.kind === "reply" ? completion.message.toolCalls : [];
  drafts.push(...calls.filter((call) => !isAnswered(call)).map((call) => ({ ...callDraft(call), note: "no result" })));
  // A check that follows a call is recorded before it, since the call's result includes the check's output.
  const checks: Draft[] = [];
  for (const event of events) {
    const made = eventDrafts(event, checks.length > 0);
    if (event.kind === "check") checks.push(...made);
    else if (event.kind === "tool_call") drafts.push(...made, ...checks.splice(0));
    else drafts.push(...checks.splice(0), ...made);
  }
  return [...drafts, ...checks];
}

function patternsOf(matches: readonly PatternMatch[] = []): Step["patterns"] {
  return [...new Set(matches.map(({ name }) => name))].map((name) => ({ name, meaning: PATTERNS[name].meaning }));
}

function stepsOf(trial: StoredTrial, trimming: Trimming): Step[] {
  const keyOf = ({ id, name }: ToolCall): string => `${id} ${name}`;
  // A CLI's results are recorded when it next sends them, which can be several steps later.
  const answered = new Set(trial.events.flatMap((event) => (event.kind === "tool_call" ? [keyOf(event.call)] : [])));
  const matches = groupBy(hasSteps(trial) && !trial.running ? matchesIn(trial) : [], ({ step }) => String(step));
  return groupByStep(trial.events).map((stepEvents, number) => {
    const { role, completion } = stepEvents;
    const drafts = draftsOf(stepEvents, (call) => answered.has(keyOf(call)));
    return {
      role: harmlessLine(role, trimming),
      entries: drafts.map((draft) => entryOf(draft, role, trimming)),
      tokens: tokensOf(completion),
      ms: completion && Number.isFinite(completion.durationMs) ? Math.round(completion.durationMs) : null,
      shared: completion?.shared ?? false,
      receipt: completion?.kind === "reply" ? hashJson([completion.usage, completion.durationMs]) : null,
      patterns: patternsOf(matches.get(String(number))),
    };
  });
}

export function trialPage(trial: StoredTrial, trimming: Trimming): TrialPage {
  const { events: _events, row: whole, evidence, ...rest } = trial;
  const graderOutput = evidence?.graderOutput ?? trial.graderOutput;
  const { extra: _extra, ...row } = whole;
  const line = (text: string): string => harmlessLine(text, trimming);
  const labelled = <Arm extends ArmInfo>(arm: Arm): Arm => ({ ...arm, label: line(arm.label) });
  return {
    ...rest,
    arm: labelled(trial.arm),
    siblings: trial.siblings.map(labelled),
    row: {
      ...row,
      task: line(row.task),
      model: line(row.model),
      stopReason: row.stopReason && line(row.stopReason),
      error: row.error && harmless(row.error, trimming),
    },
    graderOutput: graderOutput && harmless(graderOutput, withMoreRoom(trimming)),
    evidence: evidence ? shownEvidence(evidence, trimming) : null,
    steps: stepsOf(trial, trimming),
  };
}
