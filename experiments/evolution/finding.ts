import type { Objective, Position } from "../../analysis/evolution.js";
import { type PredictionError, predictionError } from "../../candidates/propose/prediction.js";
import { loadCandidate } from "../candidates/manage.js";
import { type Screened, screenedIn, type Verdict } from "./campaign.js";
import type { CampaignFile } from "./campaign-file.js";
import { errorSpent, holdoutUses } from "./holdout.js";
import { frontOf } from "./search.js";

export interface Tried extends Screened {
  /** What it adds to its parent. */
  adds: string[];
  onFront: boolean;
  /** Against its parent, on the search tasks. */
  predictionError: PredictionError | null;
  flags: string[];
}

export interface Finalist {
  id: string;
  components: string[];
  /** The candidate that the search chose, of which this is the whole or a part. */
  from: string;
  /** That candidate's result in the search. It is optimistic, because the best candidate was picked. */
  search: Position | null;
  /** Null until the confirmation has finished. */
  verdict: Verdict | null;
  predictionError: PredictionError | null;
  flags: string[];
}

/** What a campaign found. */
export interface Evolution {
  harness: string;
  model: string;
  objective: Objective;
  rounds: number;
  searchTasks: number;
  holdoutTasks: number;
  /** How many candidates were screened. */
  tried: number;
  accepted: string[];
  /** The harness that holds the accepted change. */
  acceptedInto: string | null;
  candidates: Tried[];
  finalist: Finalist | null;
  /** The uses of these holdout tasks, by every campaign in the store. */
  ledger: { uses: number; errorSpent: number };
  skippedProposals: string[];
}

function finalistOf(store: string, file: CampaignFile): Finalist | null {
  const { finalist, verdict = null, terms } = file;
  if (!finalist) return null;
  const { manifest } = loadCandidate(store, finalist.id);
  return {
    ...finalist,
    search: screenedIn(file).find(({ id }) => id === finalist.from)?.position ?? null,
    verdict,
    predictionError: verdict && predictionError(manifest, { ...verdict.holdout, control: terms.harness.name }),
    flags: manifest.flags,
  };
}

export function evolutionOf(store: string, file: CampaignFile): Evolution {
  const { harness, model, objective, searchTasks, holdoutTasks } = file.terms;
  const screened = screenedIn(file);
  const front = new Set(frontOf(screened).map(({ id }) => id));
  const candidates = screened.map((one): Tried => {
    const { manifest } = loadCandidate(store, one.id);
    const errors = one.search && predictionError(manifest, { ...one.search, control: one.parent ?? harness.name });
    const adds = (one.parent ? manifest.parent : null)?.components ?? one.components;
    return { ...one, adds, onFront: front.has(one.id), predictionError: errors, flags: manifest.flags };
  });
  const chosen = file.finalist && file.verdict ? loadCandidate(store, file.finalist.id) : null;
  const acceptance = chosen?.status === "accepted" ? chosen.acceptance : null;
  const uses = holdoutUses(store, Object.keys(holdoutTasks)).length;
  return {
    harness: harness.name,
    model,
    objective,
    rounds: file.rounds.length,
    tried: candidates.length,
    candidates,
    searchTasks: Object.keys(searchTasks).length,
    holdoutTasks: Object.keys(holdoutTasks).length,
    accepted: chosen && acceptance ? [chosen.id] : [],
    acceptedInto: acceptance?.harness ?? null,
    finalist: finalistOf(store, file),
    ledger: { uses, errorSpent: errorSpent(uses) },
    skippedProposals: file.skipped,
  };
}
