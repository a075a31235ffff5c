import { InputError, messageOf } from "../../../lib/errors.js";
import { describeParquet, readParquetRecords, scanParquet } from "../../database/parquet.js";
import { checkRows } from "../files/bounds.js";
import { bytesOf, type SourceFile, startsPlainlyWith } from "../files/source-file.js";
import type { Table } from "./table.js";

export function isParquet(head: Buffer): boolean {
  return head.toString("latin1", 0, 4) === "PAR1";
}

async function sourceOf(file: SourceFile): Promise<string | Buffer> {
  return (await startsPlainlyWith(file, "PAR1")) ? file.path : bytesOf(file);
}

function refuseDamaged(file: SourceFile, error: unknown): never {
  if (error instanceof InputError) throw error;
  const [cause] = messageOf(error).split("\n");
  throw new InputError(`${file.path} cannot be read as Parquet (${cause}). If it was cut short, copy it again.`);
}

export async function parquetRecords(file: SourceFile): Promise<unknown[]> {
  return readParquetRecords(await sourceOf(file)).catch((error: unknown) => refuseDamaged(file, error));
}

export async function openParquet(file: SourceFile): Promise<Table> {
  const source = await sourceOf(file);
  const damaged = (error: unknown): never => refuseDamaged(file, error);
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
