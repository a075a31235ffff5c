import { isObject } from "../../../lib/is-object.js";
import { contentOf } from "../content.js";
import { parquetRecords } from "../tables/parquet-table.js";
import { eachJsonLine } from "./json.js";

/** The rows of a JSON, JSON Lines or Parquet file, with their nested values. Any other file has none. */
export async function readRecords(path: string): Promise<unknown[]> {
  const { file, syntax, json } = await contentOf({ path }, {});
  if (syntax === "parquet") return parquetRecords(file);
  const records: unknown[] = [];
  if (syntax === "json-lines") await eachJsonLine(file, undefined, (record) => records.push(record));
  if (syntax !== "json") return records;
  const value = await json();
  return isObject(value) && Object.values(value).every(isObject) ? Object.values(value) : [value].flat();
}
