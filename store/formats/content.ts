import { InputError } from "../../lib/errors.js";
import { isTar } from "./files/folder.js";
import { readJson } from "./files/json.js";
import { headOf, type SourceFile } from "./files/source-file.js";
import { previewOf } from "./files/text.js";
import { filesInZip, isZip } from "./files/zip.js";
import type { ReadOptions } from "./results.js";
import { isParquet } from "./tables/parquet-table.js";

/** What a format is shown of a file, to tell whether it is its own and to read it. */
export interface Content {
  file: SourceFile;
  syntax: "tar" | "zip" | "parquet" | "delimited" | "json" | "json-lines";
  /** The start of a text file, which may end anywhere. Otherwise empty. */
  start: string;
  /** A ZIP archive's files, by their names in it. Otherwise empty. */
  members: ReadonlyMap<string, SourceFile>;
  /** A JSON document's value, which is parsed only once. Undefined for any other syntax. */
  json(): Promise<unknown>;
}

const OLD_EXCEL = "d0cf11e0";

/** Tells a file's syntax by its bytes, since names mislead. */
export async function contentOf(file: SourceFile, { encoding }: ReadOptions): Promise<Content> {
  const head = await headOf(file);
  const blank = { file, start: "", members: new Map(), json: async () => undefined };
  const workbook = new InputError(`${file.path} is a spreadsheet workbook. Save its sheet as CSV.`);
  if (isTar(head)) return { ...blank, syntax: "tar" };
  if (isParquet(head)) return { ...blank, syntax: "parquet" };
  if (head.toString("hex", 0, 4) === OLD_EXCEL) throw workbook;
  if (isZip(head)) {
    const members = await filesInZip(file);
    if (members.has("xl/workbook.xml") || members.has("content.xml")) throw workbook;
    return { ...blank, syntax: "zip", members };
  }
  const start = previewOf(head, encoding).trimStart();
  if (start === "") throw new InputError(`${file.path} is empty.`);
  if (start.includes("\0")) {
    throw new InputError(
      `${file.path} is binary, and in no format that we read. If it is UTF-16 text, pass --encoding utf-16le or utf-16be.`,
    );
  }
  const syntax = syntaxOfText(start, file.path);
  if (syntax !== "json") return { ...blank, syntax, start };
  let value: Promise<unknown> | undefined;
  return { ...blank, syntax, start, json: () => (value ??= readJson(file)) };
}

function syntaxOfText(start: string, path: string): Content["syntax"] {
  if (!/^(\{|\[\s*[[{\]"])/.test(start) && !/\.json(l|\.gz)?$/i.test(path)) return "delimited";
  const [line = ""] = start.split("\n", 1);
  const hasLines = /^\{.*\}\s*$/s.test(line) && start.slice(line.length).trim() !== "";
  const isLines = hasLines || /\.(jsonl|ndjson)(\.gz)?$/i.test(path);
  return isLines && !start.startsWith("[") ? "json-lines" : "json";
}
