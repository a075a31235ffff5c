import { folded } from "../analysis/metric.js";
import type { TrialRow } from "../analysis/rows.js";
import { totalTokens } from "../harness/models/model.js";
import { hashJson } from "../lib/hash.js";
import type { ResultRecord } from "./journal/records.js";

/** A count and an amount are never negative, and a count is stored whole. */
export type ColumnType = "text" | "boolean" | "count" | "amount" | "number";

interface Column<Value> {
  /** In SQL, in exports and in `--column`. */
  name: string;
  type: ColumnType;
  /** The headers that it has in other tools' tables, the likeliest first, with spaces between them. */
  otherNames?: string;
  /** Its value for one of our own trials. */
  of(result: ResultRecord): Value;
}

export type RowField = Exclude<keyof TrialRow, "extra" | "origin">;

const hasBegun = ({ outcome }: ResultRecord): boolean => outcome.reward !== null || outcome.steps > 0;

/**
 * The columns of a trial's row. Storing, reading, importing and exporting rows all follow from this table. Its order is
 * that of an export's columns, and is part of an import's fingerprint, so a new column goes last.
 */
const COLUMNS: { [Field in RowField]: Column<TrialRow[Field]> } = {
  task: {
    name: "task",
    type: "text",
    otherNames: "task_name task_id instance_id instance problem_id problem exercise sample_id test_case case_id",
    of: ({ task }) => task,
  },
  harness: {
    name: "harness",
    type: "text",
    otherNames: "harness_name agent agent_name scaffold arm variant treatment condition config system",
    of: ({ harness }) => harness,
  },
  model: {
    name: "model",
    type: "text",
    otherNames: "model_name model_id llm model_name_or_path",
    of: ({ model }) => model,
  },
  repeat: {
    name: "repeat",
    type: "count",
    otherNames: "repetition rep replicate attempt epoch",
    of: ({ repeat }) => repeat,
  },
  category: { name: "category", type: "text", otherNames: "task_category", of: ({ category }) => category },
  split: { name: "split", type: "text", of: ({ split }) => split },
  passed: {
    name: "passed",
    type: "boolean",
    otherNames: "pass resolved is_resolved success succeeded solved correct is_correct",
    of: ({ outcome }) => passedBy(outcome.reward),
  },
  reward: { name: "reward", type: "number", of: ({ outcome }) => outcome.reward },
  tokens: {
    name: "tokens",
    type: "count",
    otherNames: "total_tokens tokens_total n_tokens token_count tokens_used",
    of: ({ outcome }) => totalTokens(outcome.usage),
  },
  costUsd: {
    name: "cost_usd",
    type: "amount",
    otherNames: "cost total_cost total_cost_usd usd",
    of: ({ outcome }) => outcome.costUsd,
  },
  seconds: {
    name: "seconds",
    type: "amount",
    otherNames:
      "duration_seconds duration_sec duration_s duration latency_s elapsed_seconds elapsed_s wall_time time_s",
    of: (result) => (hasBegun(result) ? result.outcome.durationMs / 1000 : null),
  },
  toolCalls: {
    name: "tool_calls",
    type: "count",
    otherNames: "n_tool_calls num_tool_calls tool_call_count",
    of: (result) => (hasBegun(result) ? result.outcome.toolCalls : null),
  },
  error: {
    name: "error",
    type: "text",
    otherNames: "exception exception_type error_message",
    of: ({ outcome }) => outcome.error,
  },
  claimed: { name: "claimed", type: "boolean", of: ({ outcome }) => outcome.claimed },
  stopReason: { name: "stop_reason", type: "text", otherNames: "exit_status", of: ({ outcome }) => outcome.stopReason },
  taskHash: { name: "task_hash", type: "text", otherNames: "task_checksum", of: ({ hashes }) => hashes.task },
  tokensBought: { name: "tokens_bought", type: "count", of: ({ tokensBought }) => tokensBought },
  path: { name: "path", type: "text", of: ({ group, requests }) => requests && hashJson([group, requests]) },
};

export const ROW_COLUMNS = Object.entries(COLUMNS).map(([field, column]) => ({ ...column, field: field as RowField }));

export const NO_EXTRA: TrialRow["extra"] = Object.freeze({});

// An object from JSON.parse holds its fields inline, and so do its copies. That makes a million rows far smaller.
const EMPTY_ROW: TrialRow = JSON.parse(
  JSON.stringify({ ...Object.fromEntries(ROW_COLUMNS.map(({ field }) => [field, null])), extra: null }),
);

/** A row to be filled in. Every field is null, including those that a finished row must have. */
export function emptyRow(): TrialRow {
  return { ...EMPTY_ROW, extra: NO_EXTRA };
}

export function setField(row: TrialRow, field: RowField, value: unknown): void {
  (row as Record<RowField, unknown>)[field] = value;
}

/** A reward of 1 or more is a pass. */
export function passedBy(reward: number | null): boolean | null {
  return reward === null ? null : reward >= 1;
}

/** The row of one of our own trials. */
export function resultRow(result: ResultRecord): TrialRow {
  const row = emptyRow();
  for (const { field, of } of ROW_COLUMNS) setField(row, field, of(result));
  row.extra = rewardColumns(result.outcome.rewards);
  return row;
}

/** A reward that is named like one of our own columns, such as `seconds`, would be hidden by it. */
function rewardColumns(rewards: Record<string, number> = {}): TrialRow["extra"] {
  const isTaken = (name: string): boolean => ROW_COLUMNS.some((column) => folded(column.name) === folded(name));
  return Object.fromEntries(
    Object.entries(rewards).map(([name, value]) => [isTaken(name) ? `reward.${name}` : name, value]),
  );
}
