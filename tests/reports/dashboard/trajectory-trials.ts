import type { TrajectoryEvent } from "../../../harness/loop/events.js";
import { textParts } from "../../../harness/loop/messages.js";
import { type StoredTrial, type Trimming, trialPage } from "../../../reports/dashboard/trajectory/page.js";
import { messageEvent, replyEvent, toolEvent, withProcess } from "../../../store/formats/trajectory.js";

export const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

export const told = (text: string) => messageEvent("user", textParts(text));

export function said(text: string, more: object = {}): TrajectoryEvent {
  const event = replyEvent(textParts(text), [], { durationMs: 1 });
  return { ...event, completion: { ...event.completion, ...more } };
}

export function called(name: string, input: object | string, result: object = { text: "ok" }) {
  const call = { id: "call", name, arguments: typeof input === "string" ? input : JSON.stringify(input) };
  return toolEvent(call, result, 5);
}

export const ran = (command: string, text: string, exitCode: number | null = 0) =>
  called("terminal", { command }, withProcess({ text }, exitCode));

export const checked = (name: string, passed: boolean, output = ""): TrajectoryEvent => ({
  kind: "check",
  role: "agent",
  durationMs: 5,
  name,
  passed,
  output,
});

/** A trial whose siblings are all the other letters from a to d. It is forked if its row has a `path`. */
export function pageOf(
  trial: string,
  events: TrajectoryEvent[],
  { row, trimming, ...more }: Partial<Omit<StoredTrial, "row">> & { row?: object; trimming?: Partial<Trimming> } = {},
) {
  const armOf = (label: string) => ({
    harness: label,
    model: "m",
    label,
    colour: label === "a" ? "#4477aa" : "#ee7733",
  });
  const unknown =
    "category split reward tokens costUsd seconds toolCalls error claimed stopReason taskHash tokensBought path";
  const blank = Object.fromEntries(unknown.split(" ").map((field) => [field, null]));
  return trialPage(
    {
      run: "run",
      trial,
      arm: armOf(trial),
      events,
      graderOutput: null,
      forkStep: null,
      row: { ...blank, task: "task", harness: trial, model: "m", repeat: 1, passed: false, extra: {}, ...row },
      siblings: [..."abcd"].flatMap((name) => (name === trial ? [] : { ...armOf(name), trial: name, passed: false })),
      ...more,
    },
    { characters: 20_000, images: true, ...trimming },
  );
}
