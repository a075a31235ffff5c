import { type BigIntStats, existsSync, readdirSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { codeOf, InputError } from "../lib/errors.js";
import { isWithin } from "../lib/paths.js";
import { CONFIG_FILE, DEFAULT_STORE, isStoreEntry, STORE_DATABASE } from "./paths.js";

/** As many as Linux follows. */
const MAX_LINKS = 40;
/** What a question writes in the store's reports folder. Other files may be put there. */
const REPORT_FILE = /^(?:report|summary)\.md$|\.(?:svg|png)$/i;

/** A path that cannot be examined cannot be written either, and the write then reports why. */
function orNull<Value>(examine: () => Value): Value | null {
  try {
    return examine();
  } catch (error) {
    if (!codeOf(error)) throw error;
    return null;
  }
}

/** Where a write to the path would land. It follows links, also those whose target does not exist yet. */
function landingPlace(path: string, links = 0): string {
  const real = orNull(() => realpathSync.native(path));
  if (real !== null || dirname(path) === path) return real ?? path;
  const folder = landingPlace(dirname(path), links);
  const target = links < MAX_LINKS ? orNull(() => readlinkSync(path)) : null;
  return target === null ? join(folder, basename(path)) : landingPlace(resolve(folder, target), links + 1);
}

function statOf(path: string): BigIntStats | null {
  return orNull(() => statSync(path, { bigint: true }));
}

/** The same for every name that a file has. */
function identityOf(path: string): string | null {
  const stats = statOf(path);
  return stats && `${stats.dev}:${stats.ino}`;
}

function isOwnedBy(store: string, path: string): boolean {
  const [top = ""] = relative(store, path).toLowerCase().split(sep);
  if (top === "reports") return REPORT_FILE.test(basename(path)) && existsSync(path);
  // `work` keeps its state in a folder of this name, whatever the store is.
  return isStoreEntry(top) || (top === "work" && basename(store) === DEFAULT_STORE);
}

/** The folders above a path that are stores, whether or not the command uses them. */
function storesAbove(path: string): string[] {
  const folder = dirname(path);
  if (folder === path) return [];
  const isStore = basename(folder) === DEFAULT_STORE || existsSync(join(folder, STORE_DATABASE));
  return isStore ? [folder, ...storesAbove(folder)] : storesAbove(folder);
}

function namesIn(folder: string, recursive = false): string[] {
  return orNull(() => readdirSync(folder, { recursive, encoding: "utf8" })) ?? [];
}

function isPartOfStore(path: string, store: string): boolean {
  const place = landingPlace(path);
  const stores = [store, landingPlace(store), ...storesAbove(path), ...storesAbove(place)];
  if (stores.some((one) => isOwnedBy(one, path) || isOwnedBy(one, place))) return true;
  // A part of the store may itself be a link to another disk.
  const parts = namesIn(store)
    .filter(isStoreEntry)
    .map((name) => landingPlace(join(store, name)));
  if (parts.some((part) => isWithin(place, part))) return true;
  const stats = statOf(path);
  if (!stats?.isFile() || stats.nlink === 1n) return false;
  const identity = identityOf(path);
  const files = parts.flatMap((part) => [part, ...namesIn(part, true).map((name) => join(part, name))]);
  return files.some((file) => identityOf(file) === identity);
}

/**
 * Makes a function that throws an InputError if writing to a path would change a store's own files, the config file
 * or one of the `inputs`, under any of their names. The caller must write to the resolved path.
 */
export function outputGuard(store: string, inputs: readonly string[] = []): (out: string) => void {
  const sources = new Map([...inputs, CONFIG_FILE].map((input) => [identityOf(resolve(input)), input]));
  sources.delete(null);
  return (out) => {
    const path = resolve(out);
    const source = sources.get(identityOf(path));
    if (source !== undefined) {
      throw new InputError(`--out would overwrite ${source}, which this command reads. Choose another path.`);
    }
    if (isPartOfStore(path, resolve(store))) {
      throw new InputError(`${path} is part of the store, and was left as it is. Choose another --out.`);
    }
  };
}
