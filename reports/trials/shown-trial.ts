import type { TrialRow } from "../../analysis/rows.js";
import { listed, plural } from "../../lib/text/wording.js";
import type { TrialEvidence } from "../../store/evidence.js";
import type { Score } from "../../store/journal/judgements.js";
import type { Trimming } from "../dashboard/trajectory/harmless.js";
import type { Step } from "../dashboard/trajectory/steps.js";
import { plainText, shortened } from "../text.js";

/** A trial with what it did. The diff, the tests and the grader's output are exact, and may hold control characters. */
export interface ShownTrial extends Omit<TrialRow, "extra" | "origin">, TrialEvidence {
  trial: string;
  /** The harness, with its model if the run has several. */
  arm: string;
  /** What the store says about a failed or ungraded trial, on one line. Empty if it says nothing. */
  why: string;
  /** By metric. They are model-labelled. */
  scores: Record<string, Score>;
  /** Step n is at n, and step 0 holds the prompts. Present only if a task or a trial was named. */
  steps?: Step[];
}

export const WHOLE_TEXT: Trimming = { characters: Number.POSITIVE_INFINITY, images: false };
/** How test runners and interpreters begin a line that reports a failure. */
export const ERROR_LINE: RegExp = /^\s*([\w.]*(Error|Exception)\b|error\b|not ok\b|(--- )?FAIL|=+ FAILURES)/;
const MAX_QUOTE_LENGTH = 200;

export function outcomeOf({ passed }: Pick<TrialRow, "passed">): "passed" | "failed" | "ungraded" {
  if (passed === null) return "ungraded";
  return passed ? "passed" : "failed";
}

function graderReason({ tests, graderOutput }: TrialEvidence): string | null {
  const failed = tests.filter(({ status }) => status === "failed").map(({ name }) => name);
  if (failed.length > 0) return `${failed.length} of ${plural(tests.length, "test")} failed: ${listed(failed, 1)}.`;
  // A crash ends with a stack trace, and the line that names the error says more.
  const lines = graderOutput?.trim().split("\n") ?? [];
  const telling = lines.findLast((line) => ERROR_LINE.test(line)) ?? lines.at(-1);
  return telling ? `The grader printed: ${shortened(telling.trim(), MAX_QUOTE_LENGTH)}` : null;
}

export function whyOf({ passed, error, stopReason }: TrialRow, evidence: TrialEvidence): string {
  if (passed === null) return plainText(error ?? "No grade was recorded.");
  if (passed) return "";
  const reasons = [
    error,
    stopReason && stopReason !== "done" && `Stopped: ${stopReason.replaceAll("_", " ")}.`,
    evidence.diff === "" && evidence.files.length === 0 && "No file changed.",
    graderReason(evidence),
  ];
  return plainText(reasons.filter(Boolean).join(" "));
}
