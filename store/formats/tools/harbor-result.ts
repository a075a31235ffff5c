import { z } from "zod";
import { isObject } from "../../../lib/is-object.js";
import { withoutSettings } from "../agent-setup.js";
import { invalidatesHarborReward } from "./infrastructure-errors.js";

const text = z.string().nullish();
const count = z.number().nullish();
const span = z.object({ started_at: text, finished_at: text });
const spending = z.object({ n_input_tokens: count, n_output_tokens: count, cost_usd: count });
const policy = z.object({ has_valid_reward: z.boolean().nullish() }).nullish();
const exception = z.object({ exception_type: text, policy, policy_override: policy });

/** A trial's result.json. */
export const resultSchema = span.extend({
  trial_name: z.string(),
  task_name: z.string().min(1),
  task_checksum: text,
  config: z.looseObject({ agent: z.looseObject({ name: text, model_name: text }).nullish() }).nullish(),
  agent_info: z
    .object({ name: text, version: text, model_info: z.object({ name: text, provider: text }).nullish() })
    .nullish(),
  agent_result: spending.nullish(),
  agent_execution: span.nullish(),
  step_results: z.array(z.object({ agent_result: spending.nullish(), exception_info: exception.nullish() })).nullish(),
  verifier_result: z.object({ rewards: z.record(z.string(), z.number().nullable()).nullish() }).nullish(),
  reward_valid: z.boolean().nullish(),
  exception_info: exception.nullish(),
});
export type HarborResult = z.infer<typeof resultSchema>;
export type Spending = z.infer<typeof spending>;

/** These say how a job is scheduled and logged, or are in the row already. Any other setting may change the agent. */
const NO_PART_OF_AGENT = [
  "name",
  "model_name",
  "model_api_key_name",
  "skip_model_parsing",
  "n_concurrent",
  "concurrency_group",
  "override_setup_timeout_sec",
  "include_logs",
  "exclude_logs",
];

export function isHarborTrial(value: unknown): boolean {
  if (!isObject(value)) return false;
  const hasAgent = "agent_info" in value || (isObject(value.config) && isObject(value.config.agent));
  return ("trial_name" in value || "task_name" in value) && (hasAgent || "verifier_result" in value);
}

export function isHarborJob(value: unknown): boolean {
  return isObject(value) && "n_total_trials" in value;
}

/** The first exception, of the trial or one of its steps, that makes the reward worthless. Old jobs state no policy. */
export function invalidatingException(result: HarborResult): string | undefined {
  const exceptions = [result, ...(result.step_results ?? [])].flatMap((part) => part.exception_info ?? []);
  const found = exceptions.find(({ exception_type: type, policy, policy_override: override }) => {
    const isValid = override?.has_valid_reward ?? policy?.has_valid_reward ?? !invalidatesHarborReward(type ?? "");
    return !isValid;
  });
  return found?.exception_type ?? undefined;
}

export function isRewardValid(result: HarborResult): boolean {
  return result.reward_valid ?? invalidatingException(result) === undefined;
}

/** What can change the agent's behaviour, apart from its version. */
export function settingsOf({ config, agent_info: info }: HarborResult): object {
  // A switch that is off is the same as one that an older Harbor lacked.
  const own = Object.entries(withoutSettings(config?.agent, NO_PART_OF_AGENT)).filter(([, value]) => value !== false);
  return {
    name: info?.name ?? config?.agent?.name,
    provider: info?.model_info?.provider,
    agent: Object.fromEntries(own),
    timeFactor: config?.agent_timeout_multiplier ?? config?.timeout_multiplier ?? 1,
    instructions: config?.extra_instructions,
    instructionFiles: config?.extra_instruction_paths,
    user: config?.user_agent,
  };
}
