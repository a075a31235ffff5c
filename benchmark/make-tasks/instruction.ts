import { textOf, textParts } from "../../harness/loop/messages.js";
import type { Model } from "../../harness/models/model.js";
import { judgeReply } from "../../harness/models/replies/finish-reason.js";
import { fillPrompt } from "../../lib/package-files.js";
import { clip } from "../../lib/text/clip.js";
import { type Change, patchOf } from "./history.js";
import { withoutTrailers } from "./message.js";
import type { Drop, Screen } from "./screen.js";

const PATCH_CHARACTERS = 24_000;

const codeList = (names: readonly string[]): string => names.map((name) => `\`${name}\``).join(", ");

export function instructionOf(request: string, command: string, protectedFiles: string[]): string {
  const notes = protectedFiles.length > 0 ? `Do not change ${codeList(protectedFiles)}.` : "";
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
