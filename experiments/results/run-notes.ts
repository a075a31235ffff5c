import type { TrialRow } from "../../analysis/rows.js";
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

/** The notes by which a question is remembered. */
export function askedNotes(question: Question, asked: Asked): RunNotes {
  return { asked, [question]: asked };
}

/** How the run was last asked this question, or else how it was last asked any. */
export function askedOf(notes: RunNotes, question: Question): Partial<Asked> {
  return notes[question] ?? notes.asked ?? {};
}

/** A run that was killed could not note why it stopped, and neither did earlier releases, so its trials are counted too. */
export function whyUnfinished({ halted, planned }: RunNotes, trials: number): string | null {
  if (halted) return halted;
  return planned !== undefined && trials < planned
    ? `this run stopped, with ${trials} of ${planned} trials ended.`
    : null;
}
