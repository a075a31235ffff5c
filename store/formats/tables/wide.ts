import { InputError } from "../../../lib/errors.js";
import { listed } from "../../../lib/text/wording.js";
import type { ReadOptions } from "../results.js";
import { type Cell, columnReader } from "./cells.js";
import { fieldNamed, findColumns } from "./columns.js";
import type { ColumnProfile, TableProfile } from "./profile.js";
import type { Table } from "./table.js";

/** A column of one harness's outcomes. */
interface Arm {
  name: string;
  column: ColumnProfile;
}

const SEPARATOR = /^[\s_.:-]$/;

/** What is left of a header without the harness's name at its start or end: "cost" for old_cost and cost_old. */
function withoutName(header: string, name: string): string | undefined {
  if (header.startsWith(name) && SEPARATOR.test(header.charAt(name.length))) return header.slice(name.length + 1);
  const cut = header.length - name.length - 1;
  return header.endsWith(name) && SEPARATOR.test(header.charAt(cut)) ? header.slice(0, cut) : undefined;
}

/** The harness in a header such as old_passed or resolved_old. */
function nameBesideOutcome(header: string): string | undefined {
  const isOutcome = (word = ""): boolean => fieldNamed(word) === "passed" || /^(outcome|result|status)$/i.test(word);
  const [, before, last] = /^(.+)[\s_.:-](\w+)$/.exec(header) ?? [];
  if (isOutcome(last)) return before;
  const [, first, after] = /^([a-z]+)[\s_.:-](.+)$/i.exec(header) ?? [];
  return isOutcome(first) ? after : undefined;
}

function armsAmong(columns: ColumnProfile[]): Arm[] {
  const outcomes = columns.filter(({ holds, header }) => holds === "outcomes" && header.trim() !== "");
  const marked = outcomes
    .map((column) => ({ name: nameBesideOutcome(column.header), column }))
    .filter((arm): arm is Arm => arm.name !== undefined);
  if (marked.length > 0) return marked;
  // "treatment" and "variant" are our words for the harness column, and also usual names of a harness.
  const isField = (header: string | undefined): boolean => (fieldNamed(header ?? "") ?? "harness") !== "harness";
  return outcomes
    .filter(({ header }) => !isField(header) && !outcomes.some((other) => isField(withoutName(header, other.header))))
    .map((column) => ({ name: column.header, column }));
}

/**
 * Turns a table with a row for each task and a column for each harness into one with a row for each trial. Null if the
 * table is not of that kind.
 */
export function fromWide(table: Table, { columns }: TableProfile, options: ReadOptions): Table | null {
  const { at } = findColumns(table.headers, options, table.path);
  if (at.task === undefined || at.passed !== undefined || at.reward !== undefined) return null;
  const arms = armsAmong(columns.filter(({ index }) => index !== at.task));
  const isArm = (index: number): boolean => arms.some(({ column }) => column.index === index);
  if (arms.length < 2 || (at.harness !== undefined && !isArm(at.harness))) return null;

  // A column such as old_cost belongs to one harness, the one with the longest name that fits. The others are shared.
  const longestFirst = arms.toSorted((a, b) => b.name.length - a.name.length);
  const others = columns
    .filter(({ index }) => !isArm(index))
    .map(({ index, header }) => {
      const owner = longestFirst.find(({ name }) => index !== at.task && withoutName(header, name));
      return { index, owner, header: (owner && withoutName(header, owner.name)) ?? header };
    });
  const headers = [...new Set(others.map(({ header }) => header))];
  const place = (row: number): string => `${table.path}, ${table.unit} ${row}`;
  const rowReaders = arms.map((arm) => {
    const reader = columnReader({ place, header: arm.column.header, mark: ".", delimited: table.delimiter !== null });
    const own = others.filter(({ owner }) => owner === undefined || owner === arm);
    const sources = headers.map((header) => own.find((other) => other.header === header)?.index ?? -1);
    return (cells: Cell[], row: number): Cell[] => [
      arm.name,
      reader.truth(cells[arm.column.index], row),
      ...sources.map((index) => cells[index]),
    ];
  });
  const names = listed(
    arms.map(({ name }) => JSON.stringify(name)),
    10,
  );
  return {
    ...table,
    headers: ["harness", "passed", ...headers],
    async scan(take) {
      const warnings = await table.scan((cells, row) => {
        if (cells.length === 1 && table.delimiter !== null) {
          throw new InputError(`${place(row)} has one cell and no outcomes. Fill them in, or remove the row.`);
        }
        for (const read of rowReaders) take(read(cells, row), row);
      });
      return [`${table.path} is read as having a column of outcomes for each harness: ${names}.`, ...warnings];
    },
  };
}
