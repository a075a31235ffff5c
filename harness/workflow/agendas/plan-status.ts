import { NO_REAL_CHANGE } from "../checks/real-change.js";
import type { Item } from "../items/item.js";
import type { Closed } from "../items/progress.js";
import { bullets } from "../roles/drafting.js";

export interface StepStatus {
  item: Item;
  state: Closed["outcome"] | "already done" | "skipped" | "to do";
  remarks: string[];
}

/**
 * Whether a step failed only for changing nothing, after earlier accepted steps had changed every file that it names.
 */
function wasDoneEarlier(step: Closed, closed: readonly Closed[]): boolean {
  const before = closed.slice(0, closed.indexOf(step));
  const files = before.filter(({ outcome }) => outcome !== "failed").flatMap(({ files }) => files);
  const changed = (place: string): boolean => files.some((file) => `${file}/`.startsWith(place.replace(/\/?$/, "/")));
  return step.remarks.join() === NO_REAL_CHANGE && step.item.scope.length > 0 && step.item.scope.every(changed);
}

/** Whether a step blocks those that depend on it. A failed study does not, unless it had validation commands. */
export const blocks = ({ item, state }: StepStatus): boolean =>
  state === "skipped" || (state === "failed" && (item.kind !== "study" || item.validation.length > 0));

export function statusOf(plan: readonly Item[], closed: readonly Closed[]): StepStatus[] {
  const steps: StepStatus[] = [];
  for (const item of plan) {
    const ended = closed.findLast((one) => one.item.id === item.id);
    const lacking = steps.filter((step) => item.dependsOn.includes(step.item.id) && blocks(step));
    const needs = `It depends on ${lacking.map((step) => step.item.id).join(", ")}.`;
    if (ended && wasDoneEarlier(ended, closed)) steps.push({ item, state: "already done", remarks: [] });
    else if (ended) steps.push({ item, state: ended.outcome, remarks: ended.remarks });
    else if (lacking.length > 0) steps.push({ item, state: "skipped", remarks: [needs] });
    else steps.push({ item, state: "to do", remarks: [] });
  }
  return steps;
}

const indented = (text: string): string => text.replaceAll("\n", "\n  ");

function section({ item, state, remarks }: StepStatus): string {
  const commands = item.validation.map(
    ({ command, exitCode, timeoutSeconds }) =>
      `\`${command}\` exits with ${exitCode}${timeoutSeconds ? ` within ${timeoutSeconds} s` : ""}`,
  );
  const lists = {
    Files: item.scope,
    Criteria: item.criteria.map(({ id, text }) => `${id}: ${text}`),
    Validation: commands,
    [state === "compromise" ? "Compromise" : "Findings"]: remarks,
  };
  return [
    `## ${item.id}: ${item.title}`,
    `Status: ${state}.${item.dependsOn.length > 0 ? ` Depends on ${item.dependsOn.join(", ")}.` : ""}`,
    item.objective,
    ...Object.entries(lists)
      .filter(([, lines]) => lines.length > 0)
      .map(([title, lines]) => `${title}:\n${bullets(lines.map(indented))}`),
  ].join("\n\n");
}

export const planDocument = (steps: readonly StepStatus[]): string =>
  `${["# Plan", ...steps.map(section)].join("\n\n")}\n`;
