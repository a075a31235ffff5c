import { existsSync, readdirSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { InputError, suggest } from "../../lib/errors.js";
import { packagePath } from "../../lib/package-files.js";

export const HARNESS_FILE = "harness.json";

export function libraryFolder(): string {
  return packagePath("harness", "library");
}

export function harnessNamesIn(searchFolder: string): string[] {
  return existsSync(searchFolder)
    ? readdirSync(searchFolder).filter((name) => existsSync(join(searchFolder, name, HARNESS_FILE)))
    : [];
}

/**
 * Resolves a harness reference to a folder. A bare name is looked up among the shipped harnesses, then in
 * `searchFolders`, then as a path from `base`. Anything with a slash is a path.
 */
export function findHarness(reference: string, base: string, searchFolders: readonly string[]): string {
  const allFolders = [libraryFolder(), ...searchFolders];
  const asPath = resolve(base, basename(reference) === HARNESS_FILE ? dirname(reference) : reference);
  const isName = /^[^/\\.][^/\\]*$/.test(reference);
  const places = [...(isName ? allFolders.map((searchFolder) => join(searchFolder, reference)) : []), asPath];
  const folder = places.find((place) => existsSync(join(place, HARNESS_FILE)));
  if (folder) return folder;
  if (existsSync(asPath))
    throw new InputError(`${asPath} is not a harness: a harness is a folder with a ${HARNESS_FILE}.`);
  if (/.#[^/]/.test(basename(reference)))
    throw new InputError(
      `There is no harness "${reference}". One at a git ref can be run, but not extended or changed.`,
    );
  if (!isName) throw new InputError(`There is no harness at ${asPath}: that folder does not exist.`);
  const known = new Set(allFolders.flatMap(harnessNamesIn));
  throw new InputError(`There is no harness "${reference}". ${suggest(reference, known)}`);
}
