import { dollars, plural, whole } from "../../lib/text/wording.js";
import type { WorkStatus } from "../control.js";

export const STATE_WORDS: Record<WorkStatus["state"], string> = {
  idle: "Nothing has run here",
  running: "At work",
  done: "Done",
  paused: "Paused",
  limit: "Stopped at a limit",
  question: "Waiting for an answer",
  hold: "On hold",
  stopped: "Stopped",
  killed: "Killed",
  error: "Could not finish",
};

export function usageText({ steps, tokens, costUsd, seconds }: WorkStatus["usage"]): string {
  return [
    plural(steps, "model call"),
    tokens === null ? "tokens unknown" : `${whole(tokens)} tokens`,
    ...(costUsd ? [dollars(costUsd)] : []),
    seconds < 120 ? `${Math.round(seconds)} s` : `${Math.round(seconds / 60)} min`,
  ].join(", ");
}

const escapeLine = (text: string): string =>
  text
    .replace(/[\s\p{Cc}]+/gu, " ")
    .replace(/[\\<[]/g, "\\$&")
    .trim();
const section = (title: string, lines: string[]): string[] =>
  lines.length > 0 ? [`## ${title}`, lines.join("\n")] : [];

export function summaryOf(status: WorkStatus, prompt: string): string {
  const { run, harness, state, why, closed, item, commits, models, usage } = status;
  const items = closed.flatMap(({ id, title, outcome, attempts, remarks }) => [
    `- ${escapeLine(`${id}: ${title}`)} (${outcome}, ${plural(attempts, "attempt")})`,
    ...remarks.map((remark) => `  - ${escapeLine(remark)}`),
  ]);
  const blocks = [
    `# Run ${run} of ${harness}: ${STATE_WORDS[state].toLowerCase()}`,
    ...(why ? [why.split("\n").map(escapeLine).join("\n")] : []),
    `Used: ${usageText(usage)}.`,
    ...section("Items", [...items, ...(item ? [`- ${escapeLine(`${item.id}: ${item.title}`)} (in hand)`] : [])]),
    ...section(
      "Files",
      (status.changes?.files ?? []).map(({ path, change }) => `- ${escapeLine(path)} (${change})`),
    ),
    ...section(
      "Commits",
      commits.map(({ commit, subject }) => `- ${commit.slice(0, 10)} ${escapeLine(subject)}`),
    ),
    ...section(
      "Models",
      Object.entries(models).map(([role, model]) => `- ${role}: ${model}`),
    ),
    ...section("Request", prompt ? prompt.split("\n").map((text) => `> ${text}`.trimEnd()) : []),
  ];
  return `${blocks.join("\n\n")}\n`;
}
