import { appendFileSync, existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { TrajectoryEvent } from "../../harness/loop/events.js";
import type { Message, Part } from "../../harness/loop/messages.js";
import { appendToLog, dropTornLine } from "../../lib/files/stored-files.js";
import { writeAtomically } from "../../lib/files/write-atomically.js";
import { hashBytes } from "../../lib/hash.js";

export interface Transcript {
  add(event: TrajectoryEvent): void;
  /** Replaces the active transcript, to which events are then added. */
  setActive(messages: readonly Message[]): void;
}

const TRANSCRIPTS = ["transcript", "active-transcript"];

type Image = Extract<Part, { type: "image" }>;

/** Uses a fence longer than any backticks in the text, so that the text cannot end the block and be rendered. */
function fenced(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}text\n${stripVTControlCharacters(text)
    .replace(/[^\P{Cc}\n\t]/gu, "")
    .trimEnd()}\n${fence}`;
}

const safeName = (name: string): string => name.replace(/[^\w.-]+/g, " ").slice(0, 80);

/** The full transcript holds every event. The active one holds what a model would now be shown. */
export function openTranscript(folder: string): Transcript {
  for (const name of TRANSCRIPTS) dropTornLine(join(folder, `${name}.jsonl`));

  function saveImage({ mediaType, base64 }: Image): string {
    const file = `images/${hashBytes(base64)}.${/^image\/(\w+)/.exec(mediaType)?.[1] ?? "bin"}`;
    mkdirSync(join(folder, "images"), { recursive: true });
    if (!existsSync(join(folder, file))) writeAtomically(join(folder, file), Buffer.from(base64, "base64"));
    return file;
  }

  function jsonLine(entry: object): string {
    const imageToFile = (_key: string, value: Partial<Image> | null): unknown =>
      value?.type === "image" && value.base64
        ? { type: "image", mediaType: value.mediaType, file: saveImage(value as Image) }
        : value;
    return JSON.stringify(entry, imageToFile);
  }

  const partBlocks = (parts: readonly Part[]): string[] =>
    parts.map((part) => (part.type === "text" ? fenced(part.text) : `![image](${saveImage(part)})`));

  function messageBlocks(message: Message): string[] {
    if (message.role !== "assistant") return partBlocks(message.content);
    return [
      ...(message.reasoning?.text ? ["Thinking:", fenced(message.reasoning.text)] : []),
      ...partBlocks(message.content),
      ...message.toolCalls.flatMap((call) => [`Calls ${safeName(call.name)}:`, fenced(call.arguments)]),
    ];
  }

  function eventBlocks(event: TrajectoryEvent): string[] {
    const heading = (what: string): string => `## ${event.role}: ${what}`;
    switch (event.kind) {
      case "message":
        return [heading(`${event.message.role} message`), ...messageBlocks(event.message)];
      case "model_call":
        return event.completion.kind === "reply"
          ? [heading("reply"), ...messageBlocks(event.completion.message)]
          : [heading("context overflow"), fenced(event.completion.detail)];
      case "tool_call":
        return [
          heading(`result of ${safeName(event.call.name)}`),
          fenced(event.result.text),
          ...partBlocks(event.result.images ?? []),
        ];
      case "check":
        return [heading(`${safeName(event.name)} ${event.passed ? "passed" : "failed"}`), fenced(event.output)];
      case "finish":
        return [heading(`ended with ${event.stopReason}`)];
    }
  }

  const markdown = (blocks: readonly string[]): string => blocks.map((block) => `${block}\n\n`).join("");
  return {
    add(event) {
      const line = jsonLine({ at: new Date().toISOString(), ...event });
      const text = markdown(eventBlocks(event));
      for (const name of TRANSCRIPTS) {
        appendToLog(join(folder, `${name}.jsonl`), [line]);
        appendFileSync(join(folder, `${name}.md`), text);
      }
    },
    setActive(messages) {
      const lines = messages.map((message) => `${jsonLine({ kind: "message", role: "history", message })}\n`);
      const blocks = messages.flatMap((message) => [`## history: ${message.role} message`, ...messageBlocks(message)]);
      writeAtomically(join(folder, "active-transcript.jsonl"), lines.join(""));
      writeAtomically(join(folder, "active-transcript.md"), markdown(blocks));
    },
  };
}
