import { InputError, messageOf } from "../../../lib/errors.js";
import { describeParquet, scanParquet } from "../../database/parquet.js";
import { checkRows } from "../files/bounds.js";
import { bytesOf, type SourceFile, startsPlainlyWith } from "../files/source-file.js";
import type { Table } from "./table.js";

export function isParquet(head: Buffer): boolean {
  return head.toString("latin1", 0, 4) === "PAR1";
}

export async function openParquet(file: SourceFile): Promise<Table> {
  const source = (await startsPlainlyWith(file, "PAR1")) ? file.path : await bytesOf(file);
  const damaged = (error: unknown): never => {
    if (error instanceof InputError) throw error;
    const [cause] = messageOf(error).split("\n");
    throw new InputError(`${file.path} cannot be read as Parquet (${cause}). If it was cut short, copy it again.`);
  };
  const { headers, rows } = await describeParquet(source).catch(damaged);
  checkRows(file.path, rows);
  const scan: Table["scan"] = async (take) => {
    let row = 0;
    await scanParquet(source, (cells) => take(cells, ++row)).catch(damaged);
    // DuckDB ends a stream with no error at a page that it cannot read.
    if (row < rows) damaged(`only ${row} of its ${rows} rows are whole`);
    return [];
  };
  return { format: "parquet", path: file.path, headers, delimiter: null, unit: "row", scan };
}
