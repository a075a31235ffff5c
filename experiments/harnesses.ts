import { existsSync } from "node:fs";
import { candidateHarness, isCandidate, readCandidate } from "../candidates/candidate.js";
import { scaffoldHarness } from "../candidates/scaffold.js";
import { findHarness, harnessNamesIn } from "../harness/config/find-harness.js";
import type { Harness } from "../harness/config/harness.js";
import { loadHarness } from "../harness/config/load-harness.js";
import { candidatePlaces, DEFAULT_STORE, harnessesFolder } from "../store/paths.js";

/** The folder of a harness that is given by name, by path or as a candidate's id. */
export function harnessFolder(reference: string, store: string): string {
  const places = candidatePlaces(store);
  return isCandidate(places, reference)
    ? readCandidate(places, reference).harnessFolder
    : findHarness(reference, process.cwd(), [places.harnesses]);
}

function loadOne(reference: string, store: string): Promise<Harness> {
  const places = candidatePlaces(store);
  // What looks like an id and names no harness gets the error that lists the candidates.
  const meansCandidate =
    isCandidate(places, reference) || (/^c-[\da-f]{4,}$/.test(reference) && !existsSync(reference));
  return meansCandidate && !harnessNamesIn(places.harnesses).includes(reference)
    ? candidateHarness(readCandidate(places, reference))
    : loadHarness(reference, [places.harnesses]);
}

/** Loads harnesses for one run, in which a name is a label and so must be unique. */
export async function loadHarnesses(references: readonly string[], store: string): Promise<Harness[]> {
  const harnesses: Harness[] = [];
  for (const reference of references) {
    const harness = await loadOne(reference, store);
    let name = harness.name;
    for (let copy = 2; harnesses.some((other) => other.name === name); copy++) name = `${harness.name}-${copy}`;
    harnesses.push({ ...harness, name });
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
