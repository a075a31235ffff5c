// Writes a run's diffs as SWE-bench's evaluation and leaderboard read them.
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { applicablePatch } from "../../benchmark/evidence/applicable-patch.js";
import { InputError } from "../../lib/errors.js";
import { listed, plural } from "../../lib/text/wording.js";
import { readEvidence } from "../../store/evidence.js";
import { slug } from "../../store/paths.js";
import type { Redactor } from "./redact.js";
import type { Source } from "./source.js";
import { trialsIn } from "./trajectories.js";

interface Prediction {
  instance_id: string;
  model_name_or_path: string;
  model_patch: string;
}

/** A set of predictions may name a task only once, so each harness, model and repeat is a set. */
function predictionSets(source: Source, store: string, warnings: string[]): Map<string, Prediction[]> {
  const sets = new Map<string, Prediction[]>();
  const withoutDiff: string[] = [];
  for (const { trial, row } of trialsIn(source)) {
    const evidence = source.stored && readEvidence(store, source.stored.name, trial);
    if (typeof evidence?.diff !== "string") {
      withoutDiff.push(row.task);
      continue;
    }
    const name = `${row.harness}/${row.model}`;
    const key = `${name}/${row.repeat}`;
    const { patch, leftOut } = applicablePatch(evidence.diff);
    const gaps = evidence.cuts.filter(({ part }) => part === "change" || part === "diff").map(({ reason }) => reason);
    if (leftOut.length > 0) gaps.push(`It lacks the binary or oversized ${listed(leftOut)}.`);
    if (gaps.length > 0) warnings.push(`The patch of ${row.task} by ${key} is not whole. ${gaps.join(" ")}`);
    const predictions = sets.get(key) ?? [];
    predictions.push({ instance_id: row.task, model_name_or_path: name, model_patch: patch });
    sets.set(key, predictions);
  }
  if (sets.size === 0) {
    throw new InputError(`${source.context.source} holds no diffs. Only a run that harness-lab made stores them.`);
  }
  if (withoutDiff.length > 0) {
    warnings.push(`Left out ${plural(withoutDiff.length, "trial")} with no stored diff: ${listed(withoutDiff)}.`);
  }
  return sets;
}

/** A redacted patch would be other code than was graded. Only added lines count, as the rest is the repository's. */
function refuseSecrets(predictions: Prediction[], redact: Redactor["deep"]): void {
  const suspect = predictions.filter(({ model_patch }) => {
    const added = model_patch
      .split("\n")
      .filter((line) => line.startsWith("+"))
      .map((line) => line.slice(1))
      .join("\n");
    return redact(added) !== added;
  });
  if (suspect.length === 0) return;
  throw new InputError(
    `Likely secrets or local paths are in the patches of ${listed([...new Set(suspect.map(({ instance_id }) => instance_id))])}, ` +
      "and removing them would change the code. Look at them with `show`, then pass --no-redact.",
  );
}

/** `out` is a .jsonl file for one set of predictions, or a folder that gets a file for each set. */
export async function writePredictions(
  source: Source,
  store: string,
  out: string,
  redact: Redactor["deep"],
  checkOutput: (path: string) => void,
): Promise<{ trials: number; warnings: string[] }> {
  if (out.endsWith(".json")) throw new InputError("Predictions are JSON Lines. Give --out a .jsonl file or a folder.");
  const warnings: string[] = [];
  const sets = predictionSets(source, store, warnings);
  const isFile = out.endsWith(".jsonl");
  if (isFile && sets.size > 1) {
    throw new InputError(
      `A file holds one prediction for each task, and the run has ${sets.size} harnesses, models or repeats. Give --out a folder.`,
    );
  }
  const all = [...sets.values()].flat();
  refuseSecrets(all, redact);
  await mkdir(isFile ? dirname(out) : out, { recursive: true });
  for (const [index, [key, predictions]] of [...sets].entries()) {
    // Two long names can have the same slug.
    const path = isFile ? out : join(out, `${index + 1}-${slug(key)}.jsonl`);
    checkOutput(path);
    await writeFile(path, predictions.map((prediction) => `${JSON.stringify(prediction)}\n`).join(""));
  }
  return { trials: all.length, warnings };
}
