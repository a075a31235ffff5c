import { InputError } from "../../lib/errors.js";
import { isObject } from "../../lib/is-object.js";
import { isAtif, refuseNewerAtif } from "./atif/read.js";
import { isTar } from "./files/folder.js";
import { readJson } from "./files/json.js";
import { headOf, type SourceFile } from "./files/source-file.js";
import { previewOf } from "./files/text.js";
import { filesInZip, isZip } from "./files/zip.js";
import type { ReadOptions } from "./results.js";
import { openDelimited } from "./tables/delimited.js";
import { openJsonArray, openJsonLines } from "./tables/json-table.js";
import { isParquet, openParquet } from "./tables/parquet-table.js";
import type { Table } from "./tables/table.js";
import { isHarborResultFile } from "./tools/harbor.js";
import { isHarborJob, isHarborTrial } from "./tools/harbor-result.js";
import { inspectHeaderIn, isInspectJson } from "./tools/inspect.js";
import { isMiniSweAgent } from "./tools/mini-swe-agent.js";
import { isSweBenchReport } from "./tools/swe-bench.js";
import { isTerminalBench } from "./tools/terminal-bench.js";

export type Identified =
  | { kind: "table"; open(options: ReadOptions): Promise<Table> }
  | { kind: "atif" | "mini-swe-agent" | "swe-bench" | "inspect-json" | "terminal-bench"; value: unknown }
  | { kind: "inspect" | "zip"; members: Map<string, SourceFile> }
  | { kind: "tar" }
  | { kind: "harbor" };

const OLD_EXCEL = "d0cf11e0";

/** Identifies a file's format by its content, since names mislead. */
export async function identify(file: SourceFile, { encoding }: ReadOptions): Promise<Identified> {
  const head = await headOf(file);
  const workbook = new InputError(`${file.path} is a spreadsheet workbook. Save its sheet as CSV.`);
  if (isTar(head)) return { kind: "tar" };
  if (isParquet(head)) return { kind: "table", open: () => openParquet(file) };
  if (head.toString("hex", 0, 4) === OLD_EXCEL) throw workbook;
  if (isZip(head)) {
    const members = await filesInZip(file);
    if (members.has("xl/workbook.xml") || members.has("content.xml")) throw workbook;
    return { kind: inspectHeaderIn(members) ? "inspect" : "zip", members };
  }
  const start = previewOf(head, encoding).trimStart();
  if (start === "") throw new InputError(`${file.path} is empty.`);
  if (start.includes("\0")) {
    throw new InputError(
      `${file.path} is binary, and in no format that we read. If it is UTF-16 text, pass --encoding utf-16le or utf-16be.`,
    );
  }
  if (!/^(\{|\[\s*[[{\]"])/.test(start) && !/\.json(l|\.gz)?$/i.test(file.path)) {
    return { kind: "table", open: (options) => openDelimited(file, options) };
  }
  const [line = ""] = start.split("\n", 1);
  refuseNewerAtif(line, file.path);
  const isLines = /^\{.*\}\s*$/s.test(line) && start.slice(line.length).trim() !== "";
  if (isLines || /\.(jsonl|ndjson)(\.gz)?$/i.test(file.path)) {
    if (!start.startsWith("[")) return { kind: "table", open: () => openJsonLines(file, encoding) };
  }
  const value = await readJson(file);
  if (isAtif(value)) return { kind: "atif", value };
  if (isMiniSweAgent(value)) return { kind: "mini-swe-agent", value };
  if (isInspectJson(value)) return { kind: "inspect-json", value };
  if (isTerminalBench(value)) return { kind: "terminal-bench", value };
  if (isSweBenchReport(value)) return { kind: "swe-bench", value };
  if (isHarborResultFile(file) && (isHarborTrial(value) || isHarborJob(value))) return { kind: "harbor" };
  return { kind: "table", open: () => openJsonArray(recordsIn(value), file.path) };
}

/** A list of records, one record, or an object around one list of them, such as {"results": […]}. */
function recordsIn(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  const lists = Object.values(isObject(value) ? value : {}).filter((item) => Array.isArray(item) && isObject(item[0]));
  return lists.length === 1 ? lists.flat() : [value];
}
