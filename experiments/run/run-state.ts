import { type Charge, totalTokens } from "../../harness/models/model.js";
import type { ProtocolName } from "../../harness/models/protocols/registry.js";
import { protocolIn } from "../../harness/models/resolve.js";
import { type JournalEntry, readJournal } from "../../store/journal/journal.js";
import type { ArmRecord, RunNotes, RunRecord, TaskRecord, TrialRecord } from "../../store/journal/records.js";

/**
 * What was actually paid for, over every attempt. `unknownTokens` and `unknownCost` mean that a reply lacked the
 * figure.
 */
export interface Spend {
  calls: number;
  tokens: number;
  costUsd: number;
  unknownTokens: boolean;
  unknownCost: boolean;
  /** The most calls that may have been billed and are not counted, if any: they broke off, or their process ended. */
  lostCalls?: number;
  /** Attempts after a trial's first. */
  retries: number;
  /** Replies that a retry bought for a step which an earlier attempt had reached. They are among `calls`. */
  repliesBoughtAgain: number;
}

interface TrialState {
  attempts: number;
  graded: boolean;
  passed?: boolean;
  underWay?: true;
  /** The trial is ungraded and will not be retried. */
  final?: true;
  /** The model calls of its latest attempt, and the most of any before that. */
  steps: number;
  earlierSteps: number;
}

/** A campaign's file from an earlier release can lack any of these. */
const COUNTS = ["lostCalls", "retries", "repliesBoughtAgain"] as const;

function addTo(spend: Spend, key: (typeof COUNTS)[number], count = 1): void {
  if (count > 0) spend[key] = (spend[key] ?? 0) + count;
}

/** The summary of a journal that the runner keeps in memory. */
export interface RunState {
  header: RunRecord | null;
  notes: RunNotes;
  arms: Map<string, ArmRecord>;
  tasks: Map<string, TaskRecord>;
  trials: Map<string, TrialState>;
  /** Where in the journal each sibling group's records lie. */
  spans: Map<string, { start: number; end: number }[]>;
  /** The number of the last message in the journal, for each job attempt (delivery) on a worker. */
  messages: Map<string, number>;
  /** Identifies each sibling group's last record: by its queue message, or else by its end offset in the journal. */
  heads: Map<string, string | number>;
  spend: Spend;
  /** The journal's length, without a partly written last line. */
  length: number;
}

export function armKey({ harness, model }: { harness: string; model: string }): string {
  return JSON.stringify([harness, model]);
}

/** The protocol with which each of a run's models began, by name. */
export function protocolsOf({ arms }: RunState): Record<string, ProtocolName> {
  const stored = [...arms.values()].flatMap((arm) =>
    Object.entries({ ...arm.roleModels, [arm.model]: arm.modelSettings }),
  );
  return Object.fromEntries(stored.map(([name, settings]) => [name, protocolIn(settings)]));
}

export function totalSpend(parts: readonly Spend[]): Spend {
  const sum = (key: "calls" | "tokens" | "costUsd"): number => parts.reduce((total, part) => total + part[key], 0);
  const unknownTokens = parts.some((part) => part.unknownTokens);
  const unknownCost = parts.some((part) => part.unknownCost);
  const total: Spend = {
    calls: sum("calls"),
    tokens: sum("tokens"),
    costUsd: sum("costUsd"),
    unknownTokens,
    unknownCost,
    retries: 0,
    repliesBoughtAgain: 0,
  };
  for (const part of parts) for (const key of COUNTS) addTo(total, key, part[key] ?? 0);
  return total;
}

export function countCharge(spend: Spend, { usage, costUsd }: Charge): void {
  spend.calls++;
  spend.tokens += totalTokens(usage) ?? 0;
  spend.costUsd += costUsd ?? 0;
  spend.unknownTokens ||= usage === null;
  spend.unknownCost ||= costUsd === null;
}

function emptyState(): RunState {
  const spend = totalSpend([]);
  return {
    header: null,
    notes: {},
    arms: new Map(),
    tasks: new Map(),
    trials: new Map(),
    spans: new Map(),
    messages: new Map(),
    heads: new Map(),
    spend,
    length: 0,
  };
}

function applyTrialRecord(state: RunState, record: TrialRecord, start: number, end: number): void {
  const spans = state.spans.get(record.group) ?? [];
  const last = spans.at(-1);
  if (last && record.type !== "start") last.end = end;
  else state.spans.set(record.group, [...spans, { start, end }]);
  const trial = state.trials.get(record.trial);
  const { steps = 0, earlierSteps = 0 } = trial ?? {};
  // An attempt that never ended may have been waiting for a reply.
  if (record.type === "lost" || (record.type === "start" && trial?.underWay)) addTo(state.spend, "lostCalls");
  if (record.type === "start") {
    if (record.attempt > 1) addTo(state.spend, "retries");
    const begun = { steps: 0, earlierSteps: Math.max(steps, earlierSteps) };
    state.trials.set(record.trial, { ...begun, attempts: record.attempt, graded: false, underWay: true });
  }
  if (record.type === "event" && trial) trial.steps = record.step;
  if (record.type === "result") {
    const { attempt: attempts, final, outcome } = record;
    const graded = outcome.reward !== null;
    const passed = (outcome.reward ?? 0) >= 1;
    state.trials.set(record.trial, { attempts, graded, passed, final, steps, earlierSteps });
  }
  if (record.type === "reply" && !record.late && steps < earlierSteps) addTo(state.spend, "repliesBoughtAgain");
  if (record.type === "reply") countCharge(state.spend, record.reply);
  if (record.type === "charge") countCharge(state.spend, record.charge);
  if (!record.late) state.heads.set(record.group, record.via ?? end);
  if (!record.via) return;
  const [delivery = "", number] = record.via.split(":");
  state.messages.set(delivery, Number(number));
}

/** Whether a trial has yet to be run, or to be tried again. */
export function isOpen({ trials }: RunState, trial: string): boolean {
  return !(trials.get(trial)?.graded || trials.get(trial)?.final);
}

export const headOf = (state: RunState, group: string): string => String(state.heads.get(group) ?? "");

/** The one way that state changes, whether a record was just written or is read back. */
export function applyEntry(state: RunState, { record, start, end }: JournalEntry): void {
  state.length = end;
  if (record.type === "run") state.header = record;
  else if (record.type === "arm") state.arms.set(armKey(record), record);
  else if (record.type === "task") state.tasks.set(record.task, record);
  else if (record.type === "notes") state.notes = { ...state.notes, ...record.notes };
  else applyTrialRecord(state, record, start, end);
}

export async function readState(journal: string): Promise<RunState> {
  const state = emptyState();
  for await (const entry of readJournal(journal)) applyEntry(state, entry);
  return state;
}

/** A sibling group's earlier records: those that `isWanted` picks, and by default all but its events. */
export async function recallGroup(
  journal: string,
  state: RunState,
  group: string,
  isWanted = (record: TrialRecord): boolean => record.type !== "event",
): Promise<TrialRecord[]> {
  const records: TrialRecord[] = [];
  for (const { start, end } of state.spans.get(group) ?? []) {
    for await (const { record } of readJournal(journal, start, end)) {
      if ("group" in record && record.group === group && isWanted(record)) records.push(record);
    }
  }
  return records;
}
