// A judge's scores are a log of their own beside the run's journal, so judging never changes a stored trial.
import { join } from "node:path";
import { JUDGE_PREFIX } from "../../analysis/metric.js";
import type { Charge } from "../../harness/models/model.js";
import { InputError } from "../../lib/errors.js";
import { appendToLog, dropTornLine } from "../../lib/files/stored-files.js";
import { runFolder } from "../paths.js";
import type { StoredRun } from "../run.js";
import { journalSize, readLines } from "./journal.js";

/** A rubric on a model. It is written each time that they are used, and takes over the metrics of its criteria. */
export interface JudgeRecord {
  type: "judge";
  /** A hash of all that shapes the scores: the rubric, our prompt, the model and its settings. */
  judge: string;
  model: string;
  /** A hash of the model's address. */
  endpoints: Record<string, string>;
  rubric: string;
  criteria: string[];
}

export interface Score {
  /** From 0 (worst) to 1 (best). */
  score: number;
  reason: string;
}

/** One call of the judge. */
export interface CallRecord {
  type: "call";
  judge: string;
  trial: string;
  /** A second call only measures the judge's agreement with itself. */
  second: boolean;
  /** By criterion. Null if the call failed, and `error` then says why. */
  scores: Record<string, Score> | null;
  error: string | null;
  charge: Charge | null;
  /** Whether the trial's text was too long to be shown whole. */
  clipped: boolean;
}

export type Judgement = JudgeRecord | CallRecord;

export function judgementsPath(store: string, run: string): string {
  return join(runFolder(store, run), "judgements.jsonl");
}

export async function readJudgements(store: string, run: string): Promise<Judgement[]> {
  const path = judgementsPath(store, run);
  const records: Judgement[] = [];
  for await (const lines of readLines(path, 0, journalSize(path))) {
    for (const { bytes, start } of lines) {
      try {
        records.push(Object(JSON.parse(bytes.toString())));
      } catch {
        throw new InputError(`${path} is damaged at byte ${start}. Remove that line.`);
      }
    }
  }
  return records;
}

/** Only the holder of the run's lock may call it. */
export function appendJudgement(store: string, run: string, record: Judgement): void {
  const path = judgementsPath(store, run);
  dropTornLine(path);
  appendToLog(path, [JSON.stringify(record)]);
}

/** The judge whose scores each criterion has: the last that was asked for it. Two judges are never pooled. */
export function currentJudges(records: readonly Judgement[]): Map<string, JudgeRecord> {
  const judges = records.filter((record) => record.type === "judge");
  return new Map(judges.flatMap((judge) => judge.criteria.map((criterion) => [criterion, judge] as const)));
}

/** By trial, then by metric. */
export function currentScores(records: readonly Judgement[]): Map<string, Record<string, Score>> {
  const judges = currentJudges(records);
  const byTrial = new Map<string, Record<string, Score>>();
  for (const record of records) {
    if (record.type !== "call" || record.second) continue;
    for (const [criterion, score] of Object.entries(record.scores ?? {})) {
      if (judges.get(criterion)?.judge !== record.judge) continue;
      byTrial.set(record.trial, { ...byTrial.get(record.trial), [JUDGE_PREFIX + criterion]: score });
    }
  }
  return byTrial;
}

/** The run with its scores as further metrics of its rows. A trial with no score has null. */
export async function withScores(store: string, run: StoredRun): Promise<StoredRun> {
  const records = await readJudgements(store, run.name);
  if (records.length === 0) return run;
  const scores = currentScores(records);
  const judges = Array.from(currentJudges(records), ([criterion, { model, judge }]) => ({
    metric: JUDGE_PREFIX + criterion,
    model,
    hash: judge,
  }));
  const rows = run.rows.map((row, at) => {
    const own = scores.get(run.trials[at] ?? "");
    const columns = Object.fromEntries(judges.map(({ metric }) => [metric, own?.[metric]?.score ?? null]));
    return { ...row, extra: { ...row.extra, ...columns } };
  });
  return { ...run, rows, judges };
}
