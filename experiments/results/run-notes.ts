import type { TrialRow } from "../../analysis/rows.js";
import type { Scope } from "../../analysis/stats/scope.js";
import type { Asked, RunNotes } from "../../store/journal/records.js";

/** All that an answer is made from. A live run, a stored run and an export of it give the same. */
export interface Evidence {
  rows: TrialRow[];
  notes: RunNotes;
  /** Why planned trials are missing, or null. */
  unfinished: string | null;
}

/** The fresh trials of a gate's suspects. */
export interface Rerun extends Pick<Evidence, "rows" | "unfinished"> {
  name: string;
}

export type Question = "compare" | "gate" | "ablate" | "sweep";

/** The notes that record how a question was asked, so that `--from` can ask it the same way. */
export function askedNotes(question: Question, asked: Asked): RunNotes {
  return { asked, [question]: asked };
}

/** How the run was last asked this question, or else how it was last asked any. */
export function askedOf(notes: RunNotes, question: Question): Partial<Asked> {
  return notes[question] ?? notes.asked ?? {};
}

/** The scope that the run was last asked this very question in. Another question's has another default. */
export function scopeAskedOf(notes: RunNotes, question: Question): Scope | undefined {
  // A gate that recorded no scope judged the effect on similar tasks.
  const wasGated = question === "gate" && notes.policy !== undefined;
  return notes[question]?.scope ?? (wasGated ? "similar-tasks" : undefined);
}

/**
 * Why a run is unfinished, or null. A killed run, or one from an earlier release, did not record why it stopped, so its
 * trials are also counted against the plan.
 */
export function whyUnfinished({ halted, planned }: RunNotes, trials: number): string | null {
  if (halted) return halted;
  return planned !== undefined && trials < planned
    ? `this run stopped, with ${trials} of ${planned} trials ended.`
    : null;
}
