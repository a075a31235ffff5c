// Finds the table in a JSON document, which people shape in many ways.
import { InputError } from "../../../lib/errors.js";
import { isObject } from "../../../lib/is-object.js";
import { listed, plural } from "../../../lib/text/wording.js";
import type { ReadOptions } from "../results.js";
import { kindOf } from "./cells.js";
import { fieldNamed, findColumns } from "./columns.js";
import { openJsonArray } from "./json-table.js";
import { MAX_DISTINCT, profileOf } from "./profile.js";
import type { Table } from "./table.js";

type JsonObject = Record<string, unknown>;

/** The column that holds an object's keys, where each of its values gives rows. */
const KEY = "key";
const MAX_SHOWN_KEYS = 20;

const isRecordList = (value: unknown): value is JsonObject[] => Array.isArray(value) && isObject(value[0]);
const isScalar = (value: unknown): boolean => value === null || typeof value !== "object";

/** Objects that have most of their keys in common are rows. The sections of a report have different keys. */
function areAlike(values: unknown[]): values is JsonObject[] {
  if (values.length === 0 || !values.every(isObject)) return false;
  const [first = {}] = values;
  if (values.length === 1) return Object.keys(first).some(fieldNamed);
  const hasSharedCell = (value: JsonObject): boolean =>
    Object.keys(value).some((key) => key in first && !Array.isArray(value[key]));
  return values.filter(hasSharedCell).length > values.length / 2;
}

/** The rows of an object, each with the key that it lay under. Null if its values are not all of one kind. */
function keyedRecords(object: JsonObject): JsonObject[] | null {
  const entries = Object.entries(object);
  const values = Object.values(object);
  if (areAlike(values)) return entries.map(([key, value]) => ({ [KEY]: key, ...(value as JsonObject) }));
  if (entries.length < 2) return null;
  if (values.every(isRecordList)) {
    return entries.flatMap(([key, list]) => (list as JsonObject[]).map((record) => ({ [KEY]: key, ...record })));
  }
  const isVerdict = (value: unknown): boolean => isScalar(value) && kindOf(String(value)) !== "text";
  const isMap = values.every(isVerdict) && !entries.some(([key]) => fieldNamed(key));
  return isMap ? entries.map(([key, value]) => ({ [KEY]: key, value })) : null;
}

/** The one list of records or object of them that lies in an object, as in {"run": 1, "results": […]}. */
function innerRecords(object: JsonObject): JsonObject[] | null {
  const lists = Object.values(object).filter(isRecordList);
  if (lists.length > 0) return lists.length === 1 ? lists.flat() : null;
  if (Object.keys(object).some((key) => fieldNamed(key) === "task" && isScalar(object[key]))) return null;
  const found = Object.values(object)
    .filter(isObject)
    .map((inner) => (areAlike(Object.values(inner)) ? keyedRecords(inner) : Object.values(inner).find(isRecordList)))
    .filter((records) => records?.some((record) => Object.keys(record).some(fieldNamed)));
  return found.length === 1 ? (found[0] ?? null) : null;
}

/** The keys are tasks where the rows name none, and hold an outcome under one of its known names. */
async function withKeysAsTasks(table: Table, options: ReadOptions): Promise<Table> {
  const { at } = findColumns(table.headers, options, table.path);
  if (table.headers[0] !== KEY || at.task !== undefined || Object.values(at).includes(0)) return table;
  const { rows, columns } = await profileOf(table);
  const holds = columns[at.passed ?? at.reward ?? -1]?.holds;
  const isTrial = (holds === "outcomes" || holds === "scores") && columns[0]?.distinct === Math.min(rows, MAX_DISTINCT);
  return isTrial ? { ...table, headers: ["task", ...table.headers.slice(1)] } : table;
}

function describe(value: unknown): string {
  if (Array.isArray(value)) return `a list of ${plural(value.length, isObject(value[0]) ? "object" : "value")}`;
  return isObject(value) ? `an object with ${plural(Object.keys(value).length, "key")}` : "one value";
}

function noTable(path: string, value: unknown): InputError {
  const entries = Object.entries(isObject(value) ? value : {});
  const parts = entries.map(([key, inner]) => `${JSON.stringify(key.slice(0, 40))} (${describe(inner)})`);
  return new InputError(
    `${path} holds ${parts.length > 0 ? listed(parts, MAX_SHOWN_KEYS) : describe(value)}. That is neither a format ` +
      'that we read nor one table, so no flag can map it. Save a list of {"task": …, "harness": …, "passed": …}.',
  );
}

export async function openJsonDocument(value: unknown, path: string, options: ReadOptions): Promise<Table> {
  if (Array.isArray(value)) return openJsonArray(value, path);
  if (!isObject(value)) throw noTable(path, value);
  const records = innerRecords(value) ?? keyedRecords(value);
  if (records) return withKeysAsTasks(await openJsonArray(records, path), options);
  const mapped = Object.values(options.columns ?? {});
  const isTrial = Object.keys(value).some((key) => fieldNamed(key) === "task" || mapped.includes(key));
  if (!isTrial && !Object.values(value).every(isScalar)) throw noTable(path, value);
  return openJsonArray([value], path);
}
