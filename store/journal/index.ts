import type { TrialRow } from "../../analysis/rows.js";
import { countOf, knownSum } from "../../lib/collections.js";
import { InputError } from "../../lib/errors.js";
import { resultRow } from "../columns.js";
import { type RunningTrial, type RunOverview, type StoredRun, type TrialDetail, withComponents } from "../run.js";
import { type JournalLine, parseLine, readJournal, readLines } from "./journal.js";
import type { ArmRecord, JournalRecord, RunNotes, RunRecord, TrialLabels } from "./records.js";

/** An attempt that has no result yet. */
interface OpenAttempt {
  attempt: number;
  labels: TrialLabels | undefined;
  start: number;
  /** Where its latest event lies. */
  latest: { start: number; end: number } | null;
  /** It has been silent since the run began a new batch, so it was cut off by a kill and waits for its retry. */
  isStale: boolean;
}

/** A journal without its trajectories, and where in the file each of those lies. */
export interface JournalIndex {
  path: string;
  /** How many bytes have been read, without a partly written last line. */
  length: number;
  /** Counts the records that a reader of results would notice. */
  revision: number;
  header: RunRecord | null;
  arms: ArmRecord[];
  notes: RunNotes;
  images: Set<string>;
  open: Map<string, OpenAttempt>;
  forks: Map<string, number | null>;
  /** Each trial's latest finished attempt. */
  results: Map<string, { row: TrialRow; attempt: number; start: number; end: number }>;
}

/** A record's type and trial come before any text of an agent's, so most of a journal need not be parsed. */
const HEAD_BYTES = 160;
const BULKY = /^\{(?:"\w+":(?:"[\w-]*"|\d+),)*?"type":"(event|reply|output)"/;
const TRIAL = /^\{(?:"\w+":(?:"[\w-]*"|\d+),)*?"trial":"([\w-]+)"/;

const headOf = ({ bytes }: JournalLine): string => bytes.toString("latin1", 0, HEAD_BYTES);

export function emptyIndex(path: string): JournalIndex {
  const lookups = { images: new Set<string>(), open: new Map(), forks: new Map(), results: new Map() };
  return { path, length: 0, revision: 0, header: null, arms: [], notes: {}, ...lookups };
}

function apply(index: JournalIndex, record: JournalRecord, { start, end }: JournalLine): void {
  if (record.type === "start") {
    const { trial, attempt, labels } = record;
    index.open.set(trial, { attempt, labels, start, latest: null, isStale: false });
    return;
  }
  index.revision++;
  if (record.type === "notes" && record.notes.planned !== undefined) {
    for (const open of index.open.values()) open.isStale = true;
  }
  if (record.type === "run") index.header = record;
  else if (record.type === "arm") index.arms.push(record);
  else if (record.type === "notes") index.notes = { ...index.notes, ...record.notes };
  else if (record.type === "fork") index.forks.set(record.trial, record.step);
  else if (record.type === "result") {
    const { trial, attempt, hashes } = record;
    index.results.set(trial, { row: resultRow(record), attempt, start: index.open.get(trial)?.start ?? start, end });
    index.open.delete(trial);
    if (hashes.image) index.images.add(hashes.image);
  }
}

function noteEvent(index: JournalIndex, head: string, { start, end }: JournalLine): void {
  const open = index.open.get(TRIAL.exec(head)?.[1] ?? "");
  if (!open) return;
  open.latest = { start, end };
  open.isStale = false;
}

/** Extends the index up to the offset `size`. After a throw, the index is as it was before the faulty line. */
export async function extendIndex(index: JournalIndex, size: number): Promise<void> {
  for await (const lines of readLines(index.path, index.length, size)) {
    for (const line of lines) {
      try {
        const head = headOf(line);
        const bulky = BULKY.exec(head)?.[1];
        if (bulky === "event") noteEvent(index, head, line);
        else if (!bulky) apply(index, parseLine(line, index.path), line);
      } catch (error) {
        if (!(error instanceof TypeError)) throw error;
        throw new InputError(`${index.path} has an incomplete record at byte ${line.start}. Remove that line.`);
      }
      index.length = line.end;
    }
  }
}

export function indexedOverview(name: string, { header, arms, notes, results }: JournalIndex): RunOverview {
  const rows = Array.from(results.values(), ({ row }) => row);
  return {
    name,
    kind: "run",
    createdAt: header?.createdAt ?? null,
    harnesses: [...new Set(arms.map(({ harness }) => harness))],
    models: [...new Set(arms.map(({ model }) => model))],
    tasks: new Set(rows.map(({ task }) => task)).size,
    trials: rows.length,
    planned: notes.planned ?? null,
    passed: countOf(rows, ({ passed }) => passed === true),
    ungraded: countOf(rows, ({ passed }) => passed === null),
    tokens: knownSum(rows, ({ tokens }) => tokens),
    costUsd: knownSum(rows, ({ costUsd }) => costUsd),
  };
}

/** What `readRun` would give, once the tables had caught up. */
export function indexedRun(name: string, { header, arms, notes, images, results }: JournalIndex): StoredRun {
  const { type: _, run: __, createdAt: ___, ...settings } = header ?? ({} as Partial<RunRecord>);
  const rows = withComponents(
    Array.from(results.values(), ({ row }) => row),
    notes,
  );
  return {
    name,
    kind: "run",
    settings,
    arms: [...arms],
    images: [...images].sort(),
    notes,
    rows,
    trials: [...results.keys()],
  };
}

/** The attempts that have no result, oldest first. They are running only if the run is. */
export async function openTrials({ path, open }: JournalIndex): Promise<RunningTrial[]> {
  const trials: RunningTrial[] = [];
  for (const [trial, { labels, latest, isStale }] of [...open]) {
    if (!labels || isStale) continue;
    const running: RunningTrial = { ...labels, trial, steps: 0, latest: null };
    for await (const { record } of latest ? readJournal(path, latest.start, latest.end) : []) {
      if (record.type === "event") Object.assign(running, { steps: record.step, latest: record.event });
    }
    trials.push(running);
  }
  return trials;
}

/** A trial's latest finished attempt or, with `soFar`, the one that is under way if there is one. */
export async function indexedDetail(index: JournalIndex, trial: string, soFar = false): Promise<TrialDetail> {
  const detail: TrialDetail = { events: [], graderOutput: null, forkStep: index.forks.get(trial) ?? null };
  const open = soFar ? index.open.get(trial) : undefined;
  const result = open ? { ...open, end: index.length } : index.results.get(trial);
  if (!result) return detail;
  for await (const lines of readLines(index.path, result.start, result.end)) {
    for (const line of lines) {
      if ((TRIAL.exec(headOf(line))?.[1] ?? trial) !== trial) continue;
      const record = parseLine(line, index.path);
      if (!("attempt" in record) || record.trial !== trial || record.attempt !== result.attempt) continue;
      if (record.type === "event") detail.events.push(record.event);
      if (record.type === "result") detail.graderOutput = record.outcome.graderOutput ?? null;
    }
  }
  return detail;
}
