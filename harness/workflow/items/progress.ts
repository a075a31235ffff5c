import type { Snapshot } from "../tree/snapshot.js";
import type { Item } from "./item.js";

/** What a check found. */
export interface Judgement {
  check: string;
  /** `hold`: it could not judge, so a person must look. Work never goes through on a hold. */
  result: "pass" | "rework" | "hold";
  /** What is wrong, as the worker and a person are told it. The same fault must be worded the same each time. */
  findings: string[];
  /** What was given up to pass. */
  compromise?: string;
  /** Advice for later items. It is kept only if this item is accepted, and the worker never sees it. */
  advice?: string;
  /** The files that the check's own commands wrote, by digest. They are not the worker's work. */
  wrote?: Record<string, string | null>;
}

export interface Attempt {
  /** The worker's closing message. */
  report: string;
  /** The id of the tree as it was judged. */
  tree: string;
  judgements: Judgement[];
}

export interface Closed {
  item: Item;
  outcome: "accepted" | "compromise" | "failed";
  attempts: number;
  report: string;
  /** The compromise, or the findings that stood at the end. */
  remarks: string[];
  advice: string | null;
  files: string[];
}

/** What is settled before the first item, such as the requirements. */
export interface Brief {
  text: string;
  /** The criteria that the final review applies to the whole run. */
  criteria: string[];
}

/** What has happened in a workflow, as plain JSON. `work` stores these, so a field is never renamed or removed. */
export type Fact =
  | { kind: "begun"; tree: Snapshot }
  | { kind: "brief"; name: string; brief: Brief }
  | { kind: "plan"; items: Item[] }
  | { kind: "taken"; item: Item; tree: Snapshot }
  | { kind: "submitted"; report: string }
  | { kind: "judged"; attempt: Attempt }
  | { kind: "closed"; closed: Closed }
  /** The current item goes back to the agenda, which will offer it again. The changes made so far still count. */
  | { kind: "returned" }
  /** A person lifted a hold. Attempts count anew, and failed items are taken again. */
  | { kind: "resumed"; note: string | null };

export interface Current {
  item: Item;
  /** The files when it was taken. */
  start: Snapshot;
  attempts: Attempt[];
  /** The worker's closing message, while the checks have yet to judge it. */
  submitted: string | null;
  /** The findings that were open when a person lifted the hold. */
  earlier: string[];
}

export interface Progress {
  start: Snapshot | null;
  briefs: Record<string, Brief>;
  plan: Item[] | null;
  /** Steps of the plan failed, and a person has since said something about it. */
  needsReplanning: boolean;
  current: Current | null;
  returned: Pick<Current, "item" | "start"> | null;
  closed: Closed[];
  /** What people said on resuming. */
  notes: string[];
}

export const NO_PROGRESS: Progress = {
  start: null,
  briefs: {},
  plan: null,
  current: null,
  returned: null,
  closed: [],
  notes: [],
  needsReplanning: false,
};

export const findingsOf = (attempt: Attempt | undefined): string[] =>
  attempt?.judgements.filter(({ result }) => result !== "pass").flatMap(({ findings }) => findings) ?? [];

function afterResuming(progress: Progress, note: string | null): Progress {
  const { current } = progress;
  const closed = progress.closed.filter(({ outcome }) => outcome !== "failed");
  const notes = note ? [...progress.notes, note] : progress.notes;
  const needsReplanning = progress.needsReplanning || (note !== null && closed.length < progress.closed.length);
  if (!current) return { ...progress, closed, notes, needsReplanning };
  const { item, attempts } = current;
  const objective = `${item.objective}\n\nThe user adds: ${note}`;
  const earlier = attempts.length > 0 ? findingsOf(attempts.at(-1)) : current.earlier;
  const revised = note ? { item: { ...item, objective, revision: item.revision + 1 }, submitted: null } : {};
  return { ...progress, closed, notes, current: { ...current, attempts: [], earlier, ...revised } };
}

export function advance(progress: Progress, fact: Fact): Progress {
  const { current, returned } = progress;
  switch (fact.kind) {
    case "begun":
      return { ...progress, start: fact.tree };
    case "brief":
      return { ...progress, briefs: { ...progress.briefs, [fact.name]: fact.brief } };
    case "plan":
      return { ...progress, plan: fact.items, needsReplanning: false };
    case "taken": {
      const start = returned?.item.id === fact.item.id ? returned.start : fact.tree;
      const taken = { item: fact.item, start, attempts: [], submitted: null, earlier: [] };
      return { ...progress, current: taken, returned: null };
    }
    case "submitted":
      return { ...progress, current: current && { ...current, submitted: fact.report } };
    case "judged":
      return {
        ...progress,
        current: current && { ...current, attempts: [...current.attempts, fact.attempt], submitted: null },
      };
    case "closed":
      return { ...progress, current: null, closed: [...progress.closed, fact.closed] };
    case "returned":
      return { ...progress, current: null, returned: current && { item: current.item, start: current.start } };
    case "resumed":
      return afterResuming(progress, fact.note);
  }
}

/** A workflow's whole state follows from its facts, which is how `work` resumes after a kill. */
export function progressOf(facts: readonly Fact[]): Progress {
  return facts.reduce(advance, NO_PROGRESS);
}
