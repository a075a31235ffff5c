import type { Diagnosis } from "../../analysis/patterns/diagnosis.js";
import type { Task } from "../../benchmark/task.js";
import { makeHarness } from "../../harness/config/harness.js";
import { InputError, messageOf } from "../../lib/errors.js";
import { hashJson } from "../../lib/hash.js";
import type { Candidate, Places } from "../candidate.js";
import { componentHashes, createCandidate, type Origin } from "../create.js";
import { type Changes, entriesOf } from "../edit/entries.js";
import { applyChanges } from "../edit/snapshot.js";
import type { Prediction } from "../manifest.js";
import { refusalOf } from "./allowlist.js";
import { citationOf, earlierFailure, predictFrom, type Recalled } from "./experience.js";
import { leakFlags } from "./leaks.js";

/** What either proposer suggests. */
export interface Proposal {
  proposer: string;
  changes: Changes;
  rationale: string;
  patterns: string[];
  /** Its own guess, which measurements of the same change then correct. */
  prediction: Prediction;
  /** Ids of experience. */
  cites: string[];
  tasksRead: string[];
}

/** All that a proposal is judged by. `tasks` and `taskNames` serve only to flag, and no proposer reads them. */
export interface Situation {
  places: Places;
  origin: Origin;
  /** The model under test. */
  model: string;
  diagnosis: Diagnosis;
  /** All past experience, the most similar to this diagnosis first. */
  recalled: Recalled[];
  tasks: readonly Task[];
  taskNames: readonly string[];
}

export interface Skipped {
  kind: "malformed" | "refused" | "redundant" | "failed-before" | "unsuited";
  reason: string;
  /** What a proposing model wrote. */
  reply?: string;
}

export interface Proposed {
  candidates: Candidate[];
  skipped: Skipped[];
}

const MAX_EXAMPLES = 3;

/** The one way from a proposal to a candidate. Nothing is written for one that the allowlist refuses. */
export async function considerProposal(
  { places, origin, model, diagnosis, recalled, tasks, taskNames }: Situation,
  proposal: Proposal,
  siblings: readonly Candidate[],
): Promise<Candidate | Skipped> {
  const { changes, proposer, rationale, tasksRead } = proposal;
  const from = origin.harness.content;
  const refusal = refusalOf(changes, entriesOf(from), from.agent);
  if (refusal) return { kind: "refused", reason: `Refused ${refusal}.` };
  const target = await applyChanges(from, changes).catch((error: unknown) => {
    if (error instanceof InputError) return messageOf(error);
    throw error;
  });
  if (typeof target === "string") return { kind: "malformed", reason: target };

  const what = Object.keys(changes).join(", ");
  const { hash } = makeHarness("", target);
  const twin = [origin.harness, origin.base.harness].find((one) => one.hash === hash)?.name;
  const same = twin ?? siblings.find(({ manifest }) => manifest.hash === hash)?.id;
  if (same) return { kind: "redundant", reason: `${what}: the result is the same as ${same}.` };

  const changeHash = hashJson(componentHashes(from, target));
  const past = recalled.map(({ experience }) => experience);
  const failure = earlierFailure(past, changeHash, model);
  if (failure) {
    return { kind: "failed-before", reason: `${what} failed before on ${model}, in the run ${failure.run}.` };
  }
  const tries = past.filter((one) => one.changeHash === changeHash);
  const cited = recalled.filter(
    ({ experience }) => tries.includes(experience) || proposal.cites.includes(experience.id),
  );
  return createCandidate(places, origin, target, {
    proposer,
    rationale,
    tasksRead,
    evidence: diagnosis.patterns
      .filter(({ name }) => proposal.patterns.includes(name))
      .map(({ name, trials, evidence }) => ({ pattern: name, trials, examples: evidence.slice(0, MAX_EXAMPLES) })),
    prediction: predictFrom(proposal.prediction, tries, model),
    citations: cited.map(citationOf),
    flags: leakFlags(from, target, taskNames, tasks),
  });
}
