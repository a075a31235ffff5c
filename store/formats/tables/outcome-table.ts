import { isObject } from "../../../lib/is-object.js";
import type { TableFormat } from "../format.js";
import { openDelimited } from "./delimited.js";
import { openJsonArray, openJsonLines } from "./json-table.js";
import { openParquet } from "./parquet-table.js";

export const outcomeTable: TableFormat = {
  name: "table",
  title: "outcome tables",
  holds: "table",
  recognises: async ({ syntax }) => syntax !== "tar" && syntax !== "zip",
  async open({ file, syntax, json }, options) {
    if (syntax === "parquet") return openParquet(file);
    if (syntax === "delimited") return openDelimited(file, options);
    if (syntax === "json-lines") return openJsonLines(file, options.encoding);
    return openJsonArray(recordsIn(await json()), file.path);
  },
};

/** A list of records, one record, or an object around one list of them, such as {"results": […]}. */
function recordsIn(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  const lists = Object.values(isObject(value) ? value : {}).filter((item) => Array.isArray(item) && isObject(item[0]));
  return lists.length === 1 ? lists.flat() : [value];
}
