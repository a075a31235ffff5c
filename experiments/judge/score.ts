import { z } from "zod";
import { textOf, textParts } from "../../harness/loop/messages.js";
import { chargeOf, type Model } from "../../harness/models/model.js";
import { jsonSchemaOf, readAnswer } from "../../harness/workflow/roles/answer-schema.js";
import { fillPrompt } from "../../lib/package-files.js";
import type { CallRecord } from "../../store/journal/judgements.js";
import type { Rubric } from "./rubric.js";

const WORST = 1;
const BEST = 5;
const MAX_REASON_CHARACTERS = 2000;

export function judgePrompt({ text, criteria }: Rubric): string {
  const form = `{${criteria.map((name) => `"${name}": {"reason": "...", "score": N}`).join(", ")}}`;
  return fillPrompt("experiments/prompts/judge.md", { rubric: text, criteria: criteria.join(", "), form });
}

/** Asks the model once. A reply that does not score every criterion within the scale gives no score at all. */
export async function scoreRecord(
  model: Model,
  rubric: Rubric,
  record: string,
  signal: AbortSignal,
): Promise<Pick<CallRecord, "scores" | "error" | "charge">> {
  const answer = z.object({ reason: z.string(), score: z.int().min(WORST).max(BEST) });
  const schema = z.object(Object.fromEntries(rubric.criteria.map((name) => [name, answer])));
  const question = { name: "scores", text: judgePrompt(rubric), schema };
  const completion = await model.complete(
    {
      messages: [
        { role: "system", content: textParts(question.text) },
        { role: "user", content: textParts(record) },
      ],
      tools: [],
      schema: { name: question.name, schema: jsonSchemaOf(question) },
    },
    signal,
  );
  const billed = chargeOf(completion);
  const charge = billed ? { usage: billed.usage, costUsd: billed.costUsd } : null;
  const failed = (error: string) => ({ scores: null, error, charge });
  if (completion.kind === "overflow") return failed(`The trial does not fit the judge's context. ${completion.detail}`);
  // A reply that was cut off may end after quoting scores from the trial, and before giving its own.
  if (completion.truncated) return failed("The reply was cut off at its output cap.");
  const read = readAnswer(textOf(completion.message), question);
  if ("problems" in read) return failed(`The reply has no usable scores. ${read.problems.join(" ")}`);
  const scores = Object.entries(read.value).map(([name, { reason, score }]) => [
    name,
    { score: (score - WORST) / (BEST - WORST), reason: reason.slice(0, MAX_REASON_CHARACTERS).toWellFormed() },
  ]);
  return { scores: Object.fromEntries(scores), error: null, charge };
}
