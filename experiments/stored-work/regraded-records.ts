// Turns the journal of a run into that of its regrade.

import type { GradingRecorder } from "../../benchmark/evidence/grading.js";
import { contentIdsOf, type PackedEvidence, startPacking } from "../../benchmark/evidence/manifest.js";
import type { StoredWork } from "../../benchmark/evidence/restore.js";
import type { Task } from "../../benchmark/task.js";
import { noGrade, type Regrading } from "../../benchmark/trial/regrade-trial.js";
import type { JournalRecord, ResultRecord, RunNotes, TrialRecord } from "../../store/journal/records.js";
import { recallGroup } from "../run/run-state.js";
import { groupId, trialId } from "../run/sibling-group.js";
import type { OwnRun } from "./stored-run.js";

/** A trial's latest result, with the events of that attempt and where it forked. */
export interface EndedTrial {
  result: ResultRecord;
  trajectory: TrialRecord[];
}

/** The ended trials of one sibling group. Groups are read one at a time, since a run's events can outgrow memory. */
export async function readGroup(journal: string, { state }: OwnRun, group: string): Promise<EndedTrial[]> {
  const records = await recallGroup(journal, state, group, ({ late }) => !late);
  const results = new Map(records.filter((record) => record.type === "result").map((one) => [one.trial, one]));
  return [...results.values()].map((result) => ({
    result,
    trajectory: records.filter(
      (record) =>
        record.trial === result.trial &&
        (record.type === "fork" || (record.type === "event" && record.attempt === result.attempt)),
    ),
  }));
}

/** The run's question and design carry over. What is about its purchases, or about another run's grades, does not. */
function carriedNotes(notes: RunNotes): RunNotes {
  const { onQueue: _onQueue, retried: _retried, storedControl, ...carried } = notes;
  if (!storedControl) return carried;
  const { asked: _asked, compare: _compare, gate: _gate, ...withoutQuestion } = carried;
  const notice = `Its control is in "${storedControl.run}". Regrade that too, and compare the two with --from for each.`;
  return { ...withoutQuestion, notices: [...(notes.notices ?? []), notice] };
}

/** What precedes the trials in the new run. `leftOut` counts the trials whose task is not among `tasks`. */
export function openingRecords(
  name: string,
  { run, state, header }: OwnRun,
  tasks: readonly Task[],
  leftOut: number,
): JournalRecord[] {
  const notes = carriedNotes(state.notes);
  const notices = [...(notes.notices ?? []), `This run holds the work of "${run.name}", graded again.`];
  return [
    { ...header, run: name, createdAt: new Date().toISOString() },
    ...state.arms.values(),
    ...tasks.map(({ name: task, hash }) => ({
      type: "task" as const,
      task,
      hash,
      image: state.tasks.get(task)?.image ?? null,
    })),
    { type: "notes", notes: { ...notes, notices, planned: (notes.planned ?? run.rows.length) - leftOut } },
  ];
}

/** The stored evidence, with the grader's part as it was, replaced by a new grading's, or dropped. */
function evidenceOf({ manifest, read }: StoredWork, grading: GradingRecorder | "kept" | "dropped"): PackedEvidence {
  const { keep, packed } = startPacking();
  const cuts = manifest.cuts.filter(({ part }) => part !== "graderOutput");
  const withoutGrading = { ...manifest, graderOutput: null, ctrf: null, grader: null, cuts };
  const copied = grading === "kept" ? manifest : withoutGrading;
  for (const bytes of contentIdsOf(copied).map(read)) if (bytes) keep(bytes);
  return packed(typeof grading === "string" ? copied : { ...copied, ...grading.pack(keep, cuts) });
}

/** A skipped trial's grade still holds if its task is the same. Otherwise it has none: the old one may be wrong. */
export function regradedResult(
  earlier: ResultRecord,
  task: Task,
  work: StoredWork | null,
  regrading: Regrading,
): ResultRecord {
  const { category, split } = task;
  const result = { ...earlier, category, split, hashes: { ...earlier.hashes, task: task.hash }, tokensBought: 0 };
  if ("grading" in regrading) {
    const outcome = { ...earlier.outcome, ...regrading.grading };
    // This run has no replies to replay, so a retry would be a second chance.
    const final = outcome.reward === null ? true : undefined;
    return { ...result, outcome, final, evidence: work ? evidenceOf(work, regrading.recorder) : undefined };
  }
  const isUnchanged = earlier.outcome.reward === null || earlier.hashes.task === task.hash;
  const evidence = work ? evidenceOf(work, isUnchanged ? "kept" : "dropped") : undefined;
  if (isUnchanged)
    return { ...result, evidence, final: work && earlier.outcome.reward === null ? true : earlier.final };
  const outcome = { ...earlier.outcome, ...noGrade("grader", `Not regraded. ${regrading.skipped}`) };
  return { ...result, outcome, evidence, final: true, unrestored: true };
}

/** A trial's records as the first attempt of the same trial in the run `name`. */
export function trialRecords(name: string, { result, trajectory }: EndedTrial): TrialRecord[] {
  const group = groupId(name, result.task, result.model, result.repeat);
  const ids = { group, trial: trialId(group, result.harness) };
  const records: TrialRecord[] = [{ type: "start", ...ids, attempt: 1 }, ...trajectory, result];
  return records.map((record) => ({ ...record, ...ids, via: undefined, ...("attempt" in record && { attempt: 1 }) }));
}
