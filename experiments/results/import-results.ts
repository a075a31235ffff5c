import { basename, resolve } from "node:path";
import { type Imported, storeImport } from "../../store/database/import.js";
import { type ReadOptions, readResults } from "../../store/formats/read.js";
import { checkRunName, DEFAULT_STORE, slug } from "../../store/paths.js";

/** The options of `importResults`. */
export interface ImportOptions extends ReadOptions {
  store?: string;
  /** By default, the file's own. */
  name?: string;
}

/** Reads another tool's results into the store, as a run. */
export async function importResults(path: string, options: ImportOptions = {}): Promise<Imported & { format: string }> {
  const { store = DEFAULT_STORE, name, columns, encoding, harness, model } = options;
  const source = resolve(path);
  const stem = basename(source).replace(/(\.(csv|tsv|txt|jsonl?|ndjson|parquet|eval|traj|tar|t?gz|zip))+$/i, "");
  const target = { name: name === undefined ? slug(stem) : checkRunName(name), chosen: name !== undefined, source };
  const results = await readResults(path, { columns, encoding, harness, model });
  return { ...(await storeImport(store, results, target)), format: results.format };
}
