// What a judge is shown of a trial. Whatever the harness wrote would tell the arms apart, so it is left out: the system
// prompt, its messages and checks, and the tools' results, to which middleware adds notes. So is the grade.

import { unpacked } from "../../analysis/patterns/outputs.js";
import type { TrajectoryEvent } from "../../harness/loop/events.js";
import { textOf } from "../../harness/loop/messages.js";
import type { ToolResult } from "../../harness/tools/tool.js";
import { hashJson } from "../../lib/hash.js";
import { clip } from "../../lib/text/clip.js";
import type { TrialEvidence } from "../../store/evidence.js";
import type { StoredRun } from "../../store/run.js";

export interface TrialText {
  instruction: string;
  events: readonly TrajectoryEvent[];
  evidence: TrialEvidence | null;
}

export interface Blinding {
  /** From `namesOfArms`. */
  names: readonly string[];
  redact(text: string): string;
  /** The most that the record may hold. */
  characters: number;
}

/** A label such as `old`, `new` or `mine` is an everyday word, which tells nothing and which code needs. */
const EVERYDAY_WORD = /^(\p{L}{0,4}|\d*)$/u;
/** A line of a system prompt this long is not repeated by chance. */
const MIN_QUOTED_LINE = 24;
const MAX_QUOTED_LINE = 2000;
const MAX_CALL_CHARACTERS = 2000;

/** The labels, models and hashes of all the arms. Each is hidden in every arm's trials, so that all are treated alike. */
export function namesOfArms({ rows, arms, notes }: StoredRun): string[] {
  const names = new Set(Object.entries(notes.replyModels ?? {}).flat(2));
  for (const { harness, model } of rows) names.add(harness).add(model);
  for (const { harnessHash, modelHash } of arms) names.add(harnessHash).add(modelHash);
  for (const name of [...names]) names.add(name.slice(name.lastIndexOf("/") + 1));
  return [...names].filter((name) => !EVERYDAY_WORD.test(name));
}

function linesFrom(role: "system" | "user", events: readonly TrajectoryEvent[]): string[] {
  const messages = events.filter((event) => event.kind === "message").map(({ message }) => message);
  return messages.filter((message) => message.role === role).flatMap((message) => textOf(message).split("\n"));
}

/** For a run that did not store a task's instruction: the lines with which every one of these trajectories opens. */
export function sharedOpening(trajectories: readonly (readonly TrajectoryEvent[])[]): string {
  const [first = [], ...others] = trajectories.map((events) => {
    const firstStep = events.findIndex(({ kind }) => kind === "model_call");
    return linesFrom("user", firstStep < 0 ? events : events.slice(0, firstStep));
  });
  const sets = others.map((lines) => new Set(lines));
  return first.filter((line) => sets.every((lines) => lines.has(line))).join("\n");
}

/** What the task itself says is the same in every arm, so it is not hidden. */
function hider({ instruction, events }: TrialText, names: readonly string[]): (text: string) => string {
  const promptLines = linesFrom("system", events)
    .map((line) => line.trim())
    .filter(({ length }) => length >= MIN_QUOTED_LINE && length <= MAX_QUOTED_LINE);
  const task = instruction.toLowerCase();
  const telling = [...new Set([...names, ...promptLines])].filter((text) => !task.includes(text.toLowerCase()));
  if (telling.length === 0) return (text) => text;
  const literals = telling
    .sort((a, b) => b.length - a.length)
    .map((text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  // In a call's JSON, a word can follow the letter that ends an escape.
  const pattern = new RegExp(String.raw`(?:(?<![a-z\d])|(?<=\\[nrt]))(?:${literals.join("|")})(?![a-z\d])`, "gi");
  return (text) => text.replace(pattern, "[hidden]");
}

function endingOf(result: ToolResult): string {
  const { process, error } = unpacked(result);
  if (process?.timedOut) return "It timed out.";
  if (typeof process?.exitCode === "number") return `It exited with ${process.exitCode}.`;
  return error ? "It failed." : "It returned.";
}

function stepsOf(events: readonly TrajectoryEvent[], clean: (text: string) => string): string {
  const lines: string[] = [];
  for (const event of events) {
    if (event.kind === "tool_call") {
      const call = clip(clean(`${event.call.name} ${event.call.arguments}`), MAX_CALL_CHARACTERS);
      lines.push(`The agent called: ${call}\n${endingOf(event.result)}`);
    } else if (event.kind === "model_call" && event.completion.kind === "reply") {
      const said = textOf(event.completion.message).trim();
      if (said) lines.push(`The agent said: ${clean(said)}`);
    }
  }
  return lines.join("\n\n");
}

/** The most that each text may keep, so that together they fit. A short one leaves its share to the others. */
function fairShare(texts: readonly string[], characters: number): number {
  let left = characters;
  const lengths = texts.map(({ length }) => length).sort((a, b) => a - b);
  for (const [at, length] of lengths.entries()) {
    const share = Math.floor(left / (lengths.length - at));
    if (length > share) return share;
    left -= length;
  }
  return characters;
}

/** Whether anything of the trial's work was stored. */
export function hasWork({ events, evidence }: TrialText): boolean {
  return typeof evidence?.diff === "string" || events.some(({ kind }) => kind === "model_call" || kind === "tool_call");
}

/** The record of a trial, as the judge reads it. */
export function blindRecord(trial: TrialText, blinding: Blinding): { record: string; clipped: boolean } {
  const { instruction, events, evidence } = trial;
  const hide = hider(trial, blinding.names);
  // Texts are cleaned whole, since a name or a secret that a cut has split would not be recognised.
  const clean = (text: string): string => hide(blinding.redact(text.toWellFormed()));
  const steps = stepsOf(events, clean);
  const diff = evidence?.diff ?? null;
  const files = evidence?.files.map(({ status, path }) => `${status} ${path}`) ?? [];
  const parts = {
    task: clean(instruction).trim() || "It was not recorded.",
    steps: steps || "There are none.",
    ...(files.length > 0 && { files: clean(files.join("\n")) }),
    diff: diff === null ? "It was not recorded." : clean(diff) || "The agent changed nothing.",
  };
  const share = fairShare(Object.values(parts), blinding.characters);
  // The code is a hash of the text between the tags, so that text cannot hold its own closing tag.
  const code = hashJson(parts);
  const tagged = Object.entries(parts).map(
    ([name, text]) => `<${name}-${code}>\n${clip(text, share)}\n</${name}-${code}>`,
  );
  const wasCut = evidence?.cuts.some(({ part }) => part === "diff" || part === "change") ?? false;
  return { record: tagged.join("\n\n"), clipped: wasCut || Object.values(parts).some(({ length }) => length > share) };
}
