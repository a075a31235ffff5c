import type { Model } from "../../harness/models/model.js";
import type { CommitText } from "./fairness/commit-text.js";
import { fairRequest, findNeeds, whyNeverFair } from "./fairness/fair-request.js";
import { authorsRequest } from "./fairness/own-words.js";
import type { Change } from "./history.js";
import { describeCommit } from "./instruction.js";
import type { Drop, Screen } from "./screen.js";

/**
 * Drops a commit that can have no fair request, before any test is run. Otherwise it returns the function that writes
 * the request, so that a model is paid only for commits whose tests are of use.
 */
export function planRequest(
  change: Change,
  text: CommitText,
  screen: Screen,
  model: Model | undefined,
): ((signal: AbortSignal) => Promise<string | Drop>) | Drop {
  const needs = findNeeds(text);
  const problem = whyNeverFair(needs);
  if (problem) return problem;
  const checked = (request: string | Drop): string | Drop =>
    typeof request === "string" ? fairRequest(request, text, needs) : request;
  if (model) return async (signal) => checked(await describeCommit(change, screen, model, signal));
  const request = checked(authorsRequest(change.commit.message, text, needs));
  return typeof request === "string" ? async () => request : request;
}
