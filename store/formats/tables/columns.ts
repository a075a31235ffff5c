import { InputError, suggest } from "../../../lib/errors.js";
import { type ColumnType, ROW_COLUMNS } from "../../columns.js";
import type { ReadOptions } from "../results.js";

/** The columns that a table may have: those of a row, a trial's details, and what our exports add. */
export const TABLE_COLUMNS: readonly { name: string; type: ColumnType; otherNames?: string }[] = [
  ...ROW_COLUMNS,
  { name: "tests_passed", type: "count" },
  { name: "tests_failed", type: "count" },
  { name: "started_at", type: "text", otherNames: "start_time" },
  { name: "trial", type: "text", otherNames: "trial_id trial_name" },
  { name: "run", type: "text" },
  { name: "status", type: "text" },
  { name: "fork_step", type: "count" },
];

/** Our name for a column. */
export type Field = string;
const FIELDS = TABLE_COLUMNS.map(({ name }) => name);

/** Other tools mean other things by these words, so they have our meaning only in a table that we exported. */
export const OURS_ONLY: readonly Field[] = ["trial", "run", "status", "path", "fork_step"];

/** Vaguer headers, which are tried in this order only while a table has no other outcome column. */
export const OUTCOME_FALLBACKS = [
  { field: "passed", names: ["outcome", "result", "verdict"] },
  { field: "reward", names: ["score"] },
  { field: "passed", names: ["status"] },
];

export interface Columns {
  headers: string[];
  at: Partial<Record<Field, number>>;
  extra: number[];
}

/** A header without its case, padding and punctuation: "Cost (USD)" and `costUsd` are both "costusd". */
function keyOf(header: string): string {
  return header.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "") || header.trim();
}

function namesOf(field: Field): string[] {
  return TABLE_COLUMNS.find(({ name }) => name === field)?.otherNames?.split(" ") ?? [];
}

/** How many of these cells are names of columns. The header is the line with the most. */
export function countKnown(cells: string[], options: ReadOptions): number {
  const known = [...FIELDS, ...FIELDS.flatMap(namesOf), "score", "result", ...Object.values(options.columns ?? {})];
  const keys = new Set(cells.map(keyOf));
  return new Set(known.map(keyOf).filter((key) => keys.has(key))).size;
}

/** Which column holds which field. Those that a trial needs may be missing: see `missingFields`. */
export function findColumns(headers: string[], options: ReadOptions, file: string): Columns {
  const keys = headers.map(keyOf);
  const at: Columns["at"] = {};
  const claim = (field: Field, names: string[]): void => {
    for (const name of names) {
      if (at[field] !== undefined) return;
      const free = [...keys.keys()].filter((index) => keys[index] === keyOf(name) && !isTaken(at, index));
      const exact = free.filter((index) => headers[index] === name);
      const found = exact.length === 1 ? exact : free;
      if (found.length > 1) throw new InputError(`${file} has ${found.length} columns named "${name}". Rename one.`);
      if (found[0] !== undefined) at[field] = found[0];
    }
  };

  for (const [ours, theirs] of Object.entries(options.columns ?? {})) {
    const field = FIELDS.find((name) => keyOf(name) === keyOf(ours));
    if (!field) throw new InputError(`--column ${ours}=${theirs}: we have no "${ours}". ${suggest(ours, FIELDS)}`);
    const index = headers.includes(theirs) ? headers.indexOf(theirs) : keys.indexOf(keyOf(theirs));
    if (index < 0) throw new InputError(`${file} has no column "${theirs}". ${suggest(theirs, headers)}`);
    at[field] = index;
  }
  const exported = ["run", "trial", "status", "passed"].every((key) => keys.includes(key));
  for (const field of FIELDS) if (exported || !OURS_ONLY.includes(field)) claim(field, [field]);
  for (const field of FIELDS) claim(field, namesOf(field));
  const lacksOutcome = (): boolean => at.passed === undefined && at.reward === undefined;
  const shared = { ...at };
  for (const { field, names } of OUTCOME_FALLBACKS) if (lacksOutcome()) claim(field, names);
  // A score that stands in for the reward stays a metric under its own name too.
  const score = at.reward === shared.reward ? undefined : at.reward;

  const extra = [...keys.keys()].filter((index) => keys[index] !== "" && (index === score || !isTaken(at, index)));
  return { headers: distinct(headers), at, extra };
}

/** The fields that every trial needs, and that neither a column nor an option gives. */
export function missingFields({ at }: Columns, options: ReadOptions): Field[] {
  const isGiven = {
    task: at.task !== undefined,
    harness: at.harness !== undefined || Boolean(options.harness),
    passed: at.passed !== undefined || at.reward !== undefined,
  };
  return Object.keys(isGiven).filter((field) => !isGiven[field as keyof typeof isGiven]);
}

/** The field that a header stands for, if it is one of our names or their synonyms. */
export function fieldNamed(header: string): Field | undefined {
  return FIELDS.find((field) => [field, ...namesOf(field)].some((name) => keyOf(name) === keyOf(header)));
}

function isTaken(at: Columns["at"], index: number): boolean {
  return Object.values(at).includes(index);
}

function distinct(headers: string[]): string[] {
  return headers.map((header, index) => (headers.indexOf(header) === index ? header : `${header}_${index + 1}`));
}
