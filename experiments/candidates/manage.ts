import { accept, type Committed, revert } from "../../candidates/accept.js";
import { type Candidate, readCandidate, readCandidates } from "../../candidates/candidate.js";
import { pruneCandidate } from "../../candidates/create.js";
import { type Experience, experienceSummary } from "../../candidates/propose/experience.js";
import { readExperience } from "../../store/database/experience.js";
import { candidatePlaces, createStore } from "../../store/paths.js";
import type { Observers } from "../options.js";

/** Reads a candidate by its id. */
export function loadCandidate(store: string, id: string): Candidate {
  return readCandidate(candidatePlaces(store), id);
}

/** The store's candidates, oldest first. One that cannot be read is left out, with a warning. */
export function listCandidates(store: string, { onEvent }: Observers = {}): Candidate[] {
  return readCandidates(candidatePlaces(store), (message) => onEvent?.({ kind: "warning", message }));
}

/** What has been measured of one candidate, or of all. */
export async function listExperience(store: string, candidate?: string): Promise<Experience[]> {
  return (await readExperience(store)).filter((one) => candidate === undefined || one.candidate === candidate);
}

/** The same candidate with only these of its components changed. */
export function deriveCandidate(
  store: string,
  candidate: Candidate,
  components: readonly string[],
): Promise<Candidate> {
  return pruneCandidate(candidatePlaces(store), candidate, components);
}

/**
 * Applies a candidate in one commit, whose message holds the evidence: the candidate's recorded measurements, and any
 * that is given.
 */
export async function acceptCandidate(
  store: string,
  id: string,
  options: { evidence?: string | readonly string[] } = {},
): Promise<Committed> {
  const candidate = loadCandidate(store, id);
  createStore(store);
  const measured = (await listExperience(store, id)).map(
    (one) => `Measured in ${one.run} (${one.stage}): ${experienceSummary(one)}`,
  );
  return accept(candidatePlaces(store), candidate, [...measured, ...[options.evidence ?? []].flat()]);
}

/** Undoes an accepted candidate. */
export async function revertCandidate(store: string, id: string): Promise<Committed> {
  return revert(candidatePlaces(store), loadCandidate(store, id));
}
