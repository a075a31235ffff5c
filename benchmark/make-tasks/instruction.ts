import { textOf, textParts } from "../../harness/loop/messages.js";
import type { Model } from "../../harness/models/model.js";
import { judgeReply } from "../../harness/models/replies/finish-reason.js";
import type { FileEntry } from "../../lib/files/tree.js";
import { fillPrompt } from "../../lib/package-files.js";
import { clip } from "../../lib/text/clip.js";
import { type Change, patchOf } from "./history.js";
import { withoutTrailers } from "./message.js";
import { isProse } from "./paths.js";
import type { Drop, Screen } from "./screen.js";

const DEFINITION =
  /\b(?:def|class|function\*?|func(?: \([^)]*\))?|fn|struct|enum|export (?:const|let)) +([A-Za-z_]\w*)/g;
const PATCH_CHARACTERS = 24_000;

const textIn = (files: readonly FileEntry[]): string => files.map(({ bytes }) => Buffer.from(bytes)).join("\n");
const codeList = (names: readonly string[]): string => names.map((name) => `\`${name}\``).join(", ");

/**
 * The names that the solution defines and the tests use, but that the workspace neither defines nor calls. The
 * instruction must list them, since an agent could not guess them.
 */
export function newNames(parts: Record<"workspace" | "solution" | "tests", readonly FileEntry[]>): string[] {
  const code = textIn(parts.solution.filter(({ path }) => !isProse(path)));
  const used = new Set(textIn(parts.tests).match(/\w+/g));
  const defined = new Set([...code.matchAll(DEFINITION)].map(([, name = ""]) => name).filter((name) => used.has(name)));
  const old = parts.workspace.map(({ bytes }) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
  const mentions = (bytes: Buffer, name: string): boolean =>
    bytes.includes(name) && new RegExp(`\\b${name}(\\(|:$| [={])`, "m").test(bytes.toString("latin1"));
  return [...defined].filter((name) => !old.some((bytes) => mentions(bytes, name)));
}

export function instructionOf(request: string, command: string, names: string[], protectedFiles: string[]): string {
  const notes = [
    ...(names.length > 0 ? [`They use names that you will have to define: ${codeList(names)}.`] : []),
    ...(protectedFiles.length > 0 ? [`Do not change ${codeList(protectedFiles)}.`] : []),
  ].join(" ");
  const slots = { request, notes, command: command.replaceAll("\n", "\n    ") };
  return `${fillPrompt("benchmark/prompts/commit-instruction.md", slots).trimEnd()}\n`;
}

/** Has a model write the request. It is shown the message and the commit's diff. */
export async function describeCommit(
  { commit, paths }: Change,
  { repository, isTest }: Screen,
  model: Model,
  signal: AbortSignal,
): Promise<string | Drop> {
  const patch = async (ofTests: boolean): Promise<string> => {
    const some = paths.filter((path) => isTest(path) === ofTests);
    return clip(await patchOf(repository, commit, some), PATCH_CHARACTERS);
  };
  const slots = { message: withoutTrailers(commit.message), source: await patch(false), tests: await patch(true) };
  const content = textParts(fillPrompt("benchmark/prompts/describe-commit.md", slots));
  const reply = await model.complete({ messages: [{ role: "user", content }], tools: [] }, signal);
  if (reply.kind === "overflow") return { reason: "no-instruction", detail: "It does not fit the model's context." };
  const verdict = judgeReply(reply);
  if (verdict === "answer") return textOf(reply.message).trim();
  const problem = { refusal: "a refusal", truncated: "cut short", unusable: "empty or broken", calls: "a tool call" };
  return { reason: "no-instruction", detail: `The model's reply was ${problem[verdict]}.` };
}
