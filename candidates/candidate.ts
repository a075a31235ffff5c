import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Harness, HarnessContent } from "../harness/config/harness.js";
import { loadHarness } from "../harness/config/load-harness.js";
import { InputError, messageOf, suggest } from "../lib/errors.js";
import { type Acceptance, acceptanceSchema, type Manifest, readManifest, readVersioned } from "./manifest.js";

/** Absolute folders: of all candidates, of harnesses that are found by name, and of the fallback git repository. */
export interface Places {
  candidates: string;
  harnesses: string;
  history: string;
}

/** A proposed change to a harness, with its evidence and prediction. */
export interface Candidate {
  id: string;
  folder: string;
  harnessFolder: string;
  patchPath: string;
  manifest: Manifest;
  status: "proposed" | "accepted" | "reverted";
  acceptance: Acceptance | null;
}

export const CANDIDATE_FILES = {
  manifest: "manifest.json",
  patch: "change.patch",
  harness: "harness",
  acceptance: "acceptance.json",
} as const;

export function isCandidate({ candidates }: Places, id: string): boolean {
  return /^c-[\da-f]+$/.test(id) && existsSync(join(candidates, id, CANDIDATE_FILES.manifest));
}

function candidateIds(places: Places): string[] {
  return existsSync(places.candidates) ? readdirSync(places.candidates).filter((id) => isCandidate(places, id)) : [];
}

function statusOf(acceptance: Acceptance | null): Candidate["status"] {
  if (acceptance === null) return "proposed";
  return acceptance.revertCommit === null ? "accepted" : "reverted";
}

export function readCandidate(places: Places, id: string): Candidate {
  if (!isCandidate(places, id)) {
    throw new InputError(`There is no candidate "${id}" in ${places.candidates}. ${suggest(id, candidateIds(places))}`);
  }
  const folder = join(places.candidates, id);
  const record = join(folder, CANDIDATE_FILES.acceptance);
  const acceptance = existsSync(record) ? readVersioned(acceptanceSchema, record) : null;
  return {
    id,
    folder,
    harnessFolder: join(folder, CANDIDATE_FILES.harness),
    patchPath: join(folder, CANDIDATE_FILES.patch),
    manifest: readManifest(join(folder, CANDIDATE_FILES.manifest)),
    status: statusOf(acceptance),
    acceptance,
  };
}

/** Oldest first. One that cannot be read does not hide the others. */
export function readCandidates(places: Places, onBroken?: (message: string) => void): Candidate[] {
  const readable = candidateIds(places).flatMap((id) => {
    try {
      return [readCandidate(places, id)];
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      onBroken?.(messageOf(error));
      return [];
    }
  });
  return readable.sort((a, b) => Date.parse(a.manifest.createdAt) - Date.parse(b.manifest.createdAt));
}

/** It and the candidates that it builds on or was pruned from, the earliest first. */
export function lineageOf(places: Places, candidate: Candidate): Candidate[] {
  const lineage = [candidate];
  for (let { manifest } = candidate; ; ) {
    const id = manifest.parent?.id ?? manifest.prunedFrom;
    if (!id || !isCandidate(places, id) || lineage.some((known) => known.id === id)) return lineage;
    const earlier = readCandidate(places, id);
    lineage.unshift(earlier);
    manifest = earlier.manifest;
  }
}

function bringsCode({ tools, middleware, hooks }: HarnessContent): boolean {
  return [tools, middleware, hooks].some((group) => Object.values(group).some((config) => !("settings" in config)));
}

/** The candidate's harness, named by its id. It counts as shipped if its base is shipped and it adds no code. */
export async function candidateHarness({ id, harnessFolder, manifest }: Candidate): Promise<Harness> {
  const harness = await loadHarness(harnessFolder);
  return { ...harness, name: id, shipped: manifest.base.folder === null && !bringsCode(harness.content) };
}
