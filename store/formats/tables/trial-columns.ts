// Finds the task, harness and outcome of a table. Where it cannot, it says what the table holds and what would help.
import { InputError, nearestNames } from "../../../lib/errors.js";
import { quoteIfNeeded } from "../../../lib/text/shell-quote.js";
import { listed, plural } from "../../../lib/text/wording.js";
import type { ReadOptions } from "../results.js";
import { type Field, findColumns, missingFields } from "./columns.js";
import { type ColumnProfile, profileOf, type TableProfile } from "./profile.js";
import { readTable, type Table } from "./table.js";
import { fromWide } from "./wide.js";

/** From our name for a column to its header, as `--column` gives it. */
type Mapping = Record<Field, string>;

const MAX_SHOWN_COLUMNS = 20;

/** The table with a row for each trial. Throws if the options do not say where a task, harness or outcome is. */
export async function withTrialColumns(table: Table, options: ReadOptions): Promise<Table> {
  const missing = missingFields(findColumns(table.headers, options, table.path), options);
  if (missing.length === 0) return table;
  const profile = await profileOf(table);
  if (profile.rows === 0) throw new InputError(`${table.path} has a header but no rows.`);
  const long = fromWide(table, profile, options);
  if (long) return long;
  const lacks = `${table.path} has ${listed(missing.map((field) => `no "${field}" column`))}.`;
  throw new InputError(`${lacks} ${describe(profile)} ${await adviceOn(table, profile, options)}`);
}

function describe({ rows, columns }: TableProfile): string {
  const quoted = (text: string): string => JSON.stringify(text.slice(0, 40));
  const shown = columns.map(({ header, holds, example }) => {
    const content = holds === "text" ? `such as ${quoted(example)}` : holds;
    return `${quoted(header)} (${content})`;
  });
  return `It has ${plural(rows, "row")}, with ${listed(shown, MAX_SHOWN_COLUMNS)}.`;
}

/** The likeliest of the columns for a field: one whose header resembles its name, or else the first. */
function likeliest(field: Field, columns: ColumnProfile[]): ColumnProfile | undefined {
  const [nearest] = nearestNames(
    field,
    columns.map(({ header }) => header),
  );
  return columns.find(({ header }) => header === nearest) ?? columns[0];
}

/** Guesses the columns of the missing fields from their values. A field that no column fits is left out. */
function guessMapping(table: Table, profile: TableProfile, options: ReadOptions): Mapping {
  const { at, extra } = findColumns(table.headers, options, table.path);
  const free = profile.columns.filter(({ index }) => extra.includes(index));
  const holding = (kind: ColumnProfile["holds"]): ColumnProfile[] => free.filter(({ holds }) => holds === kind);
  const canName = ({ hasGaps, isShort }: ColumnProfile): boolean => isShort && !hasGaps;
  const mostValuesFirst = (a: ColumnProfile, b: ColumnProfile): number => b.distinct - a.distinct;
  const names = holding("text").filter(canName).sort(mostValuesFirst);
  const ids = holding("numbers").filter((column) => canName(column) && /(^|[\W_])id$|idx|index/i.test(column.header));

  const mapping: Mapping = {};
  const task = at.task === undefined ? likeliest("task", [...names, ...ids]) : undefined;
  if (task) mapping.task = task.header;
  const repeating = names.filter((column) => column !== task && column.distinct < profile.rows);
  const harness = at.harness === undefined && !options.harness && likeliest("harness", repeating.toReversed());
  if (harness) mapping.harness = harness.header;
  const isWide = fromWide(table, profile, { ...options, columns: { ...options.columns, ...mapping } }) !== null;
  if (isWide || at.passed !== undefined || at.reward !== undefined) return mapping;
  const passed = likeliest("passed", holding("outcomes"));
  const reward = likeliest("reward", holding("scores"));
  if (passed) mapping.passed = passed.header;
  else if (reward) mapping.reward = reward.header;
  return mapping;
}

/** Flags are only advised after the table has been read with them. */
async function adviceOn(table: Table, profile: TableProfile, options: ReadOptions): Promise<string> {
  const mapping = guessMapping(table, profile, options);
  const mapped = { ...options, columns: { ...options.columns, ...mapping } };
  const long = fromWide(table, profile, mapped) ?? table;
  const missing = missingFields(findColumns(long.headers, mapped, table.path), mapped);
  const rewrite = "so no flag can map it. Save a row for each trial, with task, harness and passed (1 or 0).";
  if (missing.includes("passed")) return `No column holds passes and failures, or scores from 0 to 1, ${rewrite}`;
  if (missing.includes("task")) return `No column names a task in every row, ${rewrite}`;

  const flags = Object.entries(mapping).map(([ours, theirs]) => `--column ${quoteIfNeeded(`${ours}=${theirs}`)}`);
  if (missing.includes("harness")) flags.unshift("import --harness NAME");
  try {
    await readTable(long, { harness: "NAME", ...mapped });
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return `Its values need a change before flags can map it: ${error.message}`;
  }
  const condition = Object.keys(mapping).length > 0 ? "If these are the right columns, read it" : "Label its rows";
  return `${condition} with: ${flags.join(" ")}`;
}
