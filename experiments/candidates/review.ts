import { isCandidate, readCandidate } from "../../candidates/candidate.js";
import { type PredictionError, predictionError, predictionErrorText } from "../../candidates/propose/prediction.js";
import { candidatePlaces } from "../../store/paths.js";
import { readRun } from "../../store/stored-runs.js";
import { settingsOf } from "../options.js";
import type { Compared, CompareOptions } from "../questions/compare.js";
import type { Study } from "../questions/study.js";
import { recordExperience } from "./memory.js";

export interface Review {
  /** By candidate id. */
  predictionErrors: Record<string, PredictionError>;
  /** For the report. */
  notes: string[];
}

/** Sets each compared candidate's prediction beside the outcome. A finished live run also becomes experience. */
export async function reviewCandidates(study: Study<Compared>, options: CompareOptions): Promise<Review> {
  const { finding, run, incomplete } = study;
  const { store } = settingsOf(options);
  const places = candidatePlaces(store);
  const review: Review = { predictionErrors: {}, notes: [] };
  const comparisons = finding?.comparisons.filter(({ treatment }) => isCandidate(places, treatment)) ?? [];
  if (run === null || comparisons.length === 0) return review;
  const { arms } = await readRun(store, run);
  const hashOf = (label: string): string | undefined => arms.find(({ harness }) => harness === label)?.harnessHash;
  // A pilot, a run cut short or ungraded trials would count as a failure of the change, which is then never proposed again.
  const isWhole = options.from === undefined && options.pilot === undefined && incomplete === null;
  for (const comparison of comparisons) {
    const candidate = readCandidate(places, comparison.treatment);
    const { id, manifest } = candidate;
    const baseHash = hashOf(comparison.control);
    if (baseHash === undefined) continue;
    review.notes.push(...manifest.flags.map((flag) => `${id} may be fitted to these tasks. ${flag}`));
    if (hashOf(id) !== manifest.hash) {
      review.notes.push(`${id} was edited after it was proposed, so its prediction does not apply.`);
      continue;
    }
    if (baseHash === manifest.base.hash || comparison.control === manifest.parent?.id) {
      const errors = predictionError(manifest, comparison);
      review.predictionErrors[id] = errors;
      review.notes.push(`The prediction of ${id}: ${predictionErrorText(errors)}.`);
    } else review.notes.push(`The prediction of ${id} is against ${manifest.base.name} as it was, not this control.`);
    if (isWhole && !comparison.effect.withheld)
      await recordExperience(store, {
        candidate,
        comparison,
        stage: "compare",
        run,
        model: comparison.model,
        baseHash,
      });
  }
  return review;
}
