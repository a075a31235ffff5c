import { InputError } from "../../../lib/errors.js";
import { isObject } from "../../../lib/is-object.js";
import { checkRows } from "../files/bounds.js";
import { eachJsonLine } from "../files/json.js";
import type { SourceFile } from "../files/source-file.js";
import type { Cell } from "./cells.js";
import type { Table } from "./table.js";

type Visit = (take: (record: unknown, row: number) => void) => Promise<void>;

export function openJsonLines(file: SourceFile, encoding: string | undefined): Promise<Table> {
  return tableOf("jsonl", "line", file.path, (take) => eachJsonLine(file, encoding, take));
}

export function openJsonArray(records: unknown[], path: string): Promise<Table> {
  return tableOf("json", "row", path, async (take) => {
    for (const [index, record] of records.entries()) take(record, index + 1);
  });
}

/** Any record may bring a new key, so a first pass gathers the headers. Nested objects give `outer.inner`. */
async function tableOf(format: string, unit: Table["unit"], path: string, visit: Visit): Promise<Table> {
  const positions = new Map<string, number>();
  const fill = (cells: Cell[], record: Record<string, unknown>, prefix: string): Cell[] => {
    for (const key in record) {
      const value = record[key];
      const header = prefix === "" ? key : prefix + key;
      if (isObject(value)) {
        if (prefix === "") fill(cells, value, `${key}.`);
      } else if (!Array.isArray(value)) {
        if (!positions.has(header)) positions.set(header, positions.size);
        cells[positions.get(header) ?? 0] = value as Cell;
      }
    }
    return cells;
  };
  const scan: Table["scan"] = async (take) => {
    await visit((record, row) => {
      if (!isObject(record)) {
        throw new InputError(`${path}, ${unit} ${row} is not an object. Write {"task": …, "harness": …, "passed": …}.`);
      }
      checkRows(path, row);
      take(fill([], record, ""), row);
    });
    return [];
  };
  let rows = 0;
  await scan(() => rows++);
  if (rows === 0) throw new InputError(`${path} has no rows.`);
  if (positions.size === 0) {
    throw new InputError(`${path} has only lists and nested objects in its rows, so no flag can map it.`);
  }
  return { format, path, headers: [...positions.keys()], delimiter: null, unit, scan };
}
