import { stat } from "node:fs/promises";
import { InputError } from "../../harness/errors.js";
import { openDelimited } from "./delimited.js";
import { filesInTar, filesUnder, isTar } from "./folder.js";
import { isHarborResultFile, readHarbor } from "./harbor.js";
import { readJson } from "./json.js";
import { openJsonArray, openJsonLines } from "./json-table.js";
import { isParquet, openParquet } from "./parquet-table.js";
import { numberRepeats } from "./repeats.js";
import { type ReadOptions, type Results, resultsOf } from "./results.js";
import { headOf } from "./source-file.js";
import { readTable } from "./table.js";
import { unicodeText } from "./text.js";

export type { ReadOptions, Results, TrialDetails } from "./results.js";

export async function readResults(path: string, options: ReadOptions = {}): Promise<Results> {
  const results = await readAny(path, options);
  results.warnings.push(...numberRepeats(results.rows));
  return results;
}

async function readAny(path: string, options: ReadOptions): Promise<Results> {
  const found = await stat(path).catch(() => null);
  if (!found) throw new InputError(`${path} does not exist.`);
  const warnings: string[] = [];
  const file = { path };
  const head = found.isDirectory() ? null : await headOf(file);
  if (!head || isTar(head) || isHarborResultFile(file)) {
    const files = !head ? await filesUnder(path, warnings) : isTar(head) ? await filesInTar(file) : [file];
    const byPath = new Map(files.map((each) => [each.path, each]));
    const trials = await readHarbor(files.filter(isHarborResultFile), byPath, options, warnings);
    if (trials.length === 0) throw new InputError(`${path} holds no results.`);
    return resultsOf("harbor", trials, warnings);
  }
  if (isParquet(head)) return readTable(await openParquet(file), options);
  const start = unicodeText(head).trimStart();
  if (start.startsWith("{")) return readTable(await openJsonLines(file), options);
  if (start.startsWith("[")) return readTable(await openJsonArray([await readJson(file)].flat(), path), options);
  return readTable(await openDelimited(file, options), options);
}
