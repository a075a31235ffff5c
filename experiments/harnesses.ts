import { scaffoldHarness } from "../candidates/scaffold.js";
import type { Harness } from "../harness/harness.js";
import { loadHarness } from "../harness/load-harness.js";
import { DEFAULT_STORE, harnessShelf } from "./store/paths.js";

/** Loads harnesses for one run, in which a name is a label and so must be unique. */
export async function loadHarnesses(references: readonly string[], store: string): Promise<Harness[]> {
  const harnesses: Harness[] = [];
  for (const reference of references) {
    const harness = await loadHarness(reference, [harnessShelf(store)]);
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
  return scaffoldHarness(name, harnessShelf(options.store ?? DEFAULT_STORE), options.extends);
}
