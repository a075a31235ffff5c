import type { TrialRow } from "../../../analysis/rows.js";
import { listSome } from "../results.js";

/** The exceptions after which Harbor holds a reward invalid, by what failed. Many are LiteLLM's. */
const EXCEPTIONS = {
  sandbox:
    "AgentSetupTimeoutError DspyImportError EnvironmentStartTimeoutError GKEExecStreamClosedError GKEPodNotFoundError " +
    "HealthcheckError MemoryLimitExceededError MissingExtraError RuntimeRequestError SandboxBuildFailedError " +
    "SandboxLikelyOutOfMemoryError ServiceOperationsUnsupportedError SSHAccessError VercelScopeError",
  endpoint:
    "APIConnectionError ApiConnectionClosedError ApiConnectionError APIError ApiError ApiInternalServerError " +
    "ApiOverloadedError ApiRateLimitError APIResponseValidationError ApiResponseStalledError InternalServerError " +
    "NetworkConnectionError RateLimitError ServiceUnavailableError Timeout UnknownApiError",
  account:
    "AgentAuthenticationError ApiProviderResourceNotFoundError ApiUsageLimitError AuthenticationError " +
    "BudgetExceededError ModelNotFoundError NotFoundError PermissionDeniedError",
  request: "BadRequestError UnprocessableEntityError UnsupportedModelParametersError UnsupportedParamsError",
  grader:
    "AddTestsDirError DownloadVerifierDirError RegradeError RewardFileEmptyError RewardFileNotFoundError " +
    "VerifierOutputParseError VerifierTimeoutError",
  operator: "CancelledError",
};
const HARBOR = new Set(Object.values(EXCEPTIONS).flatMap((names) => names.split(" ")));
/** From providers' SDKs, retry libraries and mini-swe-agent's model clients, which put the provider's name first. */
const OTHERS =
  /^(?:APITimeoutError|APIStatusError|BadGatewayError|OverloadedError|RetryError|KeyboardInterrupt|[A-Z]\w*(?:API|RateLimit|Authentication)Error)$/;

export function invalidatesHarborReward(exception: string): boolean {
  return HARBOR.has(exception);
}

/** Whether the exception of this name is the fault of the endpoint, the sandbox or the grader, and not the agent's. */
export function isInfrastructureException(exception: string): boolean {
  return HARBOR.has(exception) || OTHERS.test(exception);
}

/** Whether a message starts with such an exception, as "litellm.RateLimitError: 429" does. */
export function isInfrastructureError(message: string | null): boolean {
  const name = /^(?:\w+\.)*(\w+)/.exec(message ?? "")?.[1] ?? "";
  // In free text, this word more often means the agent's own time limit.
  return name !== "Timeout" && isInfrastructureException(name);
}

/** Drops the outcome, in place. */
export function markUngraded(row: TrialRow): void {
  row.passed = null;
  row.reward = null;
}

/** Says that the source gave these trials a score, and that we do not count it. */
export function discardedScores(rows: readonly TrialRow[]): string[] {
  if (rows.length === 0) return [];
  const causes = new Set(rows.map((row) => (row.error ?? row.stopReason ?? "no cause given").slice(0, 60)));
  return [
    `Ungraded, though the source has a score: ${rows.length} of the trials, which an infrastructure error cut short ` +
      `(${listSome([...causes])}).`,
  ];
}
