import type { Diagnosis, Pattern, Trajectory } from "../../analysis/patterns/diagnosis.js";
import type { HarnessContent } from "../../harness/config/harness.js";
import type { TrajectoryEvent } from "../../harness/loop/events.js";
import { textOf } from "../../harness/loop/messages.js";
import { clip } from "../../lib/text/clip.js";
import { percent } from "../../lib/text/wording.js";
import { type Entry, entriesOf } from "../edit/entries.js";
import { experienceSummary, type Recalled } from "./experience.js";

type Trial = Omit<Trajectory, "events">;

/** In characters. Together they keep a request near 12,000 tokens, however large the run. */
const MAX_LENGTH = { harness: 16_000, excerpt: 200, instruction: 700, event: 350, rationale: 300 };
const MAX_FAILURES = 5;
const LAST_EVENTS = 8;
const MAX_EXCERPTS = 2;
const MAX_RECALLED = 6;

const line = (text: string, characters: number): string => clip(text, characters).replace(/\s+/g, " ").trim();

/** A module is shown by name alone: its path would vary from one machine to the next. */
function entryText(entry: Entry): string {
  if (typeof entry === "string") return entry;
  return "module" in entry ? "(the user's module)" : JSON.stringify(entry);
}

export function harnessDigest(content: HarnessContent): string {
  const parts = [...entriesOf(content)].map(([component, entry]) => {
    return `<component name="${component}">\n${entryText(entry)}\n</component>`;
  });
  return clip(parts.join("\n"), MAX_LENGTH.harness, "do not replace a text that is cut here");
}

function patternDigest({ name, trials, amongFailures, amongPasses, cause, component, evidence }: Pattern): string {
  const shares = `${percent(amongFailures, 0)} of failures, ${percent(amongPasses, 0)} of passes`;
  const excerpts = evidence.slice(0, MAX_EXCERPTS).map(({ excerpt }) => `  - ${line(excerpt, MAX_LENGTH.excerpt)}`);
  return [`- ${name} (trials: ${trials}; ${shares}). ${cause} Look at ${component}.`, ...excerpts].join("\n");
}

export function patternsDigest({ patterns }: Diagnosis): string {
  return patterns.map(patternDigest).join("\n") || "None was found.";
}

function eventLines(event: TrajectoryEvent): string[] {
  const say = (who: string, text: string): string[] => (text.trim() ? [`${who}: ${line(text, MAX_LENGTH.event)}`] : []);
  if (event.kind === "tool_call")
    return say(line(event.call.name, 64), `${event.call.arguments} -> ${event.result.text}`);
  if (event.kind === "check") return say("check", `${event.name} -> ${event.output}`);
  if (event.kind === "finish") return say("end", event.stopReason);
  return event.kind === "model_call" && event.completion.kind === "reply"
    ? say("agent", textOf(event.completion.message))
    : [];
}

/** One failure for each of a few tasks, those that the diagnosis points to first. The order of storage plays no part. */
export function chooseFailures(trials: readonly Trial[], { patterns }: Diagnosis): Trial[] {
  const cited = new Set(patterns.flatMap(({ evidence }) => evidence.slice(0, 1).map(({ trial }) => trial)));
  const rank = ({ trial, row }: Trial): string =>
    `${cited.has(trial) ? 0 : 1} ${row.task} ${row.repeat} ${row.harness}`;
  const failures = trials.filter(({ row }) => row.passed === false).sort((a, b) => (rank(a) < rank(b) ? -1 : 1));
  const byTask = new Map<string, Trial>();
  for (const failure of failures) if (!byTask.has(failure.row.task)) byTask.set(failure.row.task, failure);
  return [...byTask.values()].slice(0, MAX_FAILURES);
}

/** Each failure's instruction and last events. Its task goes unnamed, and the grader's output is left out. */
export function failuresDigest(failures: readonly Trajectory[]): string {
  const parts = failures.map(({ events }) => {
    const [instruction = ""] = events.flatMap((event) =>
      event.kind === "message" && event.message.role === "user" ? [textOf(event.message)] : [],
    );
    const lines = events.flatMap(eventLines);
    const gap = lines.length > LAST_EVENTS ? [`[${lines.length - LAST_EVENTS} earlier events]`] : [];
    const head = `task: ${line(instruction, MAX_LENGTH.instruction)}`;
    return ["<failure>", head, ...gap, ...lines.slice(-LAST_EVENTS), "</failure>"].join("\n");
  });
  return parts.join("\n") || "No trial failed. Look for a change that saves tokens.";
}

export function experienceDigest(recalled: readonly Recalled[]): string {
  const lines = recalled
    .slice(0, MAX_RECALLED)
    .map(
      ({ experience }) =>
        `- ${experience.id}: ${experienceSummary(experience)}. ${line(experience.rationale, MAX_LENGTH.rationale)}`,
    );
  return lines.map((one) => one.trimEnd()).join("\n") || "Nothing has been tried yet.";
}
