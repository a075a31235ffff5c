import type { Limits } from "../../harness/loop/meter.js";
import { isBuiltin } from "../../harness/models/builtin/variants.js";
import { priceOf } from "../../harness/models/cost/prices.js";
import { type ModelSource, NO_TOKENS } from "../../harness/models/model.js";
import type { Target } from "../../harness/models/target.js";
import { agentsOf, assembleWorkflow } from "../../harness/workflow/config/assemble.js";
import { listed, whole } from "../../lib/text/wording.js";
import type { Arm } from "./sibling-group.js";

export interface CostEstimate {
  /** For the trials that are still to run. Null if a model has no known price. */
  costUsd: { low: number; high: number } | null;
  /** What the range rests on, or why there is none. */
  costAssumption: string;
}

/** The tokens of a trial's first prompt, and what each step adds to the prompt and writes. */
interface TrialShape {
  steps: number;
  firstPrompt: number;
  growth: number;
  output: number;
}

// The token counts are the 10th and 90th percentiles of 60 published mini-swe-agent trajectories on SWE-bench, and so is
// the long trial's length. The short one is cut to the length of a small task.
const SHORT_TRIAL: TrialShape = { steps: 6, firstPrompt: 1400, growth: 400, output: 150 };
const LONG_TRIAL: TrialShape = { steps: 75, firstPrompt: 2300, growth: 1000, output: 550 };
/** An agent CLI sends a long system prompt and many tools. */
const CLI_PROMPT_TOKENS = 15_000;

function hasCache({ server, protocol, options }: Target): boolean {
  return options.quirks?.cacheMarks ?? !(server === "anthropic" && protocol === "chat");
}

/** Each step is priced by itself, since the price of a token can depend on the prompt's length. */
function trialCost(target: Target, shape: TrialShape, limits: Limits): number {
  let costUsd = 0;
  let tokens = 0;
  for (let step = 0; step < Math.min(shape.steps, limits.steps ?? Infinity); step++) {
    if (tokens >= (limits.tokens ?? Infinity) || costUsd >= (limits.costUsd ?? Infinity)) break;
    const prompt = shape.firstPrompt + step * shape.growth;
    const cacheRead = step === 0 ? 0 : prompt - shape.growth;
    const usage = hasCache(target) ? { cacheRead, cacheWrite: prompt - cacheRead } : { input: prompt };
    costUsd += priceOf(target, { ...NO_TOKENS, ...usage, output: shape.output }) ?? 0;
    tokens += prompt + shape.output;
  }
  return costUsd;
}

function isPriced(source: ModelSource): boolean {
  return source.transport ? priceOf(source.transport().target, NO_TOKENS) !== null : isBuiltin(source.name);
}

/** The range of what trials will cost, with no model call. `trials` counts those still to run for each arm. */
export function estimateCost(trials: ReadonlyMap<Arm, number>, sourceOf: (name: string) => ModelSource): CostEstimate {
  const costUsd = { low: 0, high: 0 };
  const unpriced = new Set<string>();
  for (const [{ harness, model }, count] of trials) {
    const { content } = harness;
    const sources = [...assembleWorkflow(content).roles.values()].map((role) =>
      role.model ? sourceOf(role.model) : model,
    );
    for (const source of sources) if (!isPriced(source)) unpriced.add(source.name);
    const extra = agentsOf(content).some((agent) => "name" in agent) ? CLI_PROMPT_TOKENS : 0;
    const costs = (shape: TrialShape): number[] =>
      sources.map(({ transport }) =>
        transport
          ? trialCost(transport().target, { ...shape, firstPrompt: shape.firstPrompt + extra }, content.limits)
          : 0,
      );
    costUsd.low += count * Math.min(...costs(SHORT_TRIAL));
    costUsd.high += count * Math.max(...costs(LONG_TRIAL));
  }
  if (unpriced.size > 0) {
    const costAssumption = `No price is known for ${listed([...unpriced])}. "prices" in a profile gives one.`;
    return { costUsd: null, costAssumption };
  }
  if (costUsd.high === 0) return { costUsd, costAssumption: "No call that is left to make has a price." };
  const shown = ({ steps, growth, output }: TrialShape): string =>
    `${steps} steps that each add ${whole(growth)} tokens and write ${whole(output)}`;
  const costAssumption =
    `That assumes trials from ${shown(SHORT_TRIAL)}, up to ${shown(LONG_TRIAL)}, within the harness's limits. ` +
    "It takes the prompt as cached where the provider caches, and leaves out images and what forking or an early stop saves.";
  return { costUsd, costAssumption };
}
