import { clip } from "../../../lib/text/clip.js";
import { maskClockNoise } from "../../../lib/text/clock-noise.js";
import { claimsSuccess } from "../../loop/claim.js";
import type { StopReason } from "../../loop/events.js";
import { notesOf } from "../roles/drafting.js";
import { criteriaOf, type Item, makeItem } from "./item.js";
import { type Attempt, type Closed, type Current, findingsOf, type Progress } from "./progress.js";

export const FINAL_ID = "final";
const UNFINISHED = "I could not finish: my turn ended with";
const MAX_FILES = 50;
const REPORT_CHARACTERS = 4000;

/** Stands in for the closing message of a turn that broke off. */
export const unfinishedReport = (stopReason: StopReason): string => `${UNFINISHED} ${stopReason}.`;
export const isReport = (report: string): boolean => report.trim() !== "" && !report.startsWith(UNFINISHED);

const wording = (attempt: Attempt): string => findingsOf(attempt).map(maskClockNoise).sort().join("\n");

/** An item's status after its latest attempt. If no check applies, the worker's own claim decides. */
export function itemStatusOf({ attempts }: Current, maxAttempts: number): "open" | "passed" | "stuck" | "spent" {
  const last = attempts.at(-1);
  const previous = attempts.at(-2);
  if (!last) return "open";
  if (last.judgements.length === 0) return claimsSuccess(last.report) ? "passed" : "spent";
  if (last.judgements.every(({ result }) => result === "pass")) return "passed";
  if (previous?.tree === last.tree && wording(previous) === wording(last)) return "stuck";
  return attempts.length >= maxAttempts ? "spent" : "open";
}

export function closedOf({ item, attempts }: Current, passed: boolean, files: readonly string[]): Closed {
  const last = attempts.at(-1) as Attempt;
  const compromises = last.judgements.flatMap(({ compromise }) => compromise || []);
  const advice = last.judgements.flatMap(({ advice }) => advice || []).join("\n");
  const passedAs = compromises.length > 0 ? "compromise" : "accepted";
  const failures = last.judgements.length > 0 ? findingsOf(last) : [clip(last.report, 500)];
  return {
    item,
    outcome: passed ? passedAs : "failed",
    attempts: attempts.length,
    report: clip(last.report, REPORT_CHARACTERS),
    remarks: passed ? compromises : failures,
    advice: (passed && advice) || null,
    files: files.slice(0, MAX_FILES),
  };
}

/** The whole run as one item: every brief's criteria, and every accepted item's validation, which must still hold. */
export function finalItem(prompt: string, progress: Progress): Item {
  const { briefs, closed } = progress;
  const stated = Object.values(briefs).flatMap(({ criteria }) => criteria);
  const changes = closed.filter(({ item }) => item.kind === "change");
  // Skip commands that expect a failure, such as a test written first, because a later step may have fixed it.
  const lasting = changes.flatMap(({ item }) => item.validation.filter(({ exitCode }) => exitCode === 0));
  const done = changes.slice(-MAX_FILES).map(({ item }) => `- ${item.title}`);
  const compromises = closed.flatMap(({ item, remarks }) => remarks.map((remark) => `- ${item.id}: ${remark}`));
  const accepted =
    compromises.length > 0 ? `\n\nCompromises already accepted:\n${compromises.slice(-MAX_FILES).join("\n")}` : "";
  return makeItem({
    id: FINAL_ID,
    kind: "final",
    title: "The work as a whole",
    objective: [prompt || `These items, together:\n${done.join("\n")}`, ...notesOf(progress)].join("\n\n") + accepted,
    criteria: criteriaOf(FINAL_ID, stated.length > 0 ? stated : ["All that was asked for is done."]),
    validation: [...new Map(lasting.map((validation) => [validation.command, validation])).values()],
  });
}
