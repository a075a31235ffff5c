import type { TableFormat } from "../format.js";
import { openDelimited } from "./delimited.js";
import { openJsonDocument } from "./json-document.js";
import { openJsonLines } from "./json-table.js";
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
    return openJsonDocument(await json(), file.path, options);
  },
};
