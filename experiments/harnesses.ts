import { existsSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { candidateHarness, isCandidate, readCandidate } from "../candidates/candidate.js";
import { scaffoldHarness } from "../candidates/scaffold.js";
import { findHarness, HARNESS_FILE, harnessNamesIn } from "../harness/config/find-harness.js";
import type { Harness } from "../harness/config/harness.js";
import { loadHarness } from "../harness/config/load-harness.js";
import { InputError } from "../lib/errors.js";
import { candidatePlaces, DEFAULT_STORE, harnessesFolder } from "../store/paths.js";
import { type HarnessCopy, harnessAtCommit } from "./harness-at-commit.js";

/** The folder of a harness that is given by name, by path or as a candidate's id. */
export function harnessFolder(reference: string, store: string): string {
  const places = candidatePlaces(store);
  return isCandidate(places, reference)
    ? readCandidate(places, reference).harnessFolder
    : findHarness(reference, process.cwd(), [places.harnesses]);
}

function folderIfAny(reference: string, store: string): string | null {
  try {
    return harnessFolder(reference, store);
  } catch (error) {
    if (error instanceof InputError) return null;
    throw error;
  }
}

/** The copy that `HARNESS#GITREF` stands for. Null if the text has no ref, or names a harness as it stands. */
async function copyAtRef(reference: string, store: string): Promise<(HarnessCopy & { label: string }) | null> {
  if (!reference.includes("#") || folderIfAny(reference, store)) return null;
  // A folder's name and a ref may both hold a #, so each place is tried.
  const splits = [...reference.matchAll(/(?<=.)#(?=.)/g)].map(({ index }) => {
    const harness = reference.slice(0, index);
    return { harness, folder: folderIfAny(harness, store), ref: reference.slice(index + 1) };
  });
  const split = splits.findLast(({ folder }) => folder) ?? splits.at(-1);
  if (!split) throw new InputError(`"${reference}" needs a harness before the # and a git ref after it: ./agent#main`);
  const { harness, folder, ref } = split;
  // The folder may have been deleted since that commit.
  const path = folder ?? resolve(basename(harness) === HARNESS_FILE ? dirname(harness) : harness);
  return { ...(await harnessAtCommit(path, ref, harnessesFolder(store))), label: `${basename(path)}#${ref}` };
}

/** Replaces `HARNESS#GITREF` by the folder of its copy, which must not be edited. Other references stay as they are. */
export async function resolveGitRef(reference: string, store: string): Promise<string> {
  return (await copyAtRef(reference, store))?.folder ?? reference;
}

async function loadOne(reference: string, store: string): Promise<Harness> {
  const copy = await copyAtRef(reference, store);
  if (copy) return { ...(await loadHarness(copy.folder, copy.searchFolders)), name: copy.label };
  const places = candidatePlaces(store);
  // What looks like an id and names no harness gets the error that lists the candidates.
  const meansCandidate =
    isCandidate(places, reference) || (/^c-[\da-f]{4,}$/.test(reference) && !existsSync(reference));
  return meansCandidate && !harnessNamesIn(places.harnesses).includes(reference)
    ? candidateHarness(readCandidate(places, reference))
    : loadHarness(reference, [places.harnesses]);
}

/** Splits `HARNESS@MODEL`. A text that names a harness as it stands has no model, and nor has git's `REF@{1}`. */
export function splitModel(text: string, store: string): { reference: string; model?: string } {
  if (!text.includes("@") || folderIfAny(text, store)) return { reference: text };
  // A folder's name and a model's may both hold an @, so each place is tried.
  const splits = [...text.matchAll(/(?<=.)@(?!\{)/g)].map(({ index }) => ({
    reference: text.slice(0, index),
    model: text.slice(index + 1),
  }));
  const split = splits.find(({ reference }) => reference.includes("#") || folderIfAny(reference, store));
  if (split?.model === "") throw new InputError(`"${text}" needs a model after the @, such as ${text}PROFILE/MODEL.`);
  return split ?? { reference: text };
}

/** Loads harnesses for one run, in which a name is a label. Two share one only if they differ in nothing but `@MODEL`. */
export async function loadHarnesses(references: readonly string[], store: string): Promise<Harness[]> {
  const harnesses: Harness[] = [];
  for (const text of references) {
    const { reference, model } = splitModel(text, store);
    const harness = await loadOne(reference, store);
    const clashes = (other: Harness): boolean => other.hash !== harness.hash || other.model === model;
    let name = harness.name;
    for (let copy = 2; harnesses.some((other) => other.name === name && clashes(other)); copy++)
      name = `${harness.name}-${copy}`;
    // A path may end in #GITREF.
    const isPath = existsSync(reference.split("#")[0] ?? "");
    harnesses.push({
      ...harness,
      name,
      reference: isPath ? resolve(reference) : reference,
      ...(model !== undefined && { model }),
    });
  }
  return harnesses;
}

/** Scaffolds a harness. A plain name is kept in the store, where commands find it; a path goes where it says. */
export function newHarness(
  name: string,
  options: { store?: string; extends?: string } = {},
): ReturnType<typeof scaffoldHarness> {
  const { store = DEFAULT_STORE, extends: parent } = options;
  const ofCandidate = parent !== undefined && isCandidate(candidatePlaces(store), parent);
  return scaffoldHarness(name, harnessesFolder(store), ofCandidate ? harnessFolder(parent, store) : parent);
}
