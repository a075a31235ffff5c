import type { Objective } from "../../../analysis/evolution.js";
import { gatePolicySchema } from "../../../analysis/gate/policy.js";
import type { TrialRow } from "../../../analysis/rows.js";
import type { Campaign, CampaignRunner, Contender, Version } from "../../../experiments/evolution/campaign.js";
import { confirmFinalist } from "../../../experiments/evolution/confirmation.js";
import { search } from "../../../experiments/evolution/search.js";
import { seededRandom } from "../../../lib/random.js";
import { blankRow } from "../../../store/formats/results.js";

/** Trials are drawn, not run. The search, the pruning, the confirmation and the gate are the real ones. */
export interface Scenario {
  seed: number;
  /** What each component adds to the chance of a pass, and the factor by which it changes the tokens. */
  effects?: Record<string, { gain?: number; tokens?: number }>;
  objective?: Objective;
  holdoutTasks?: number;
  /** Which use of the holdout this is. */
  use?: number;
  rounds?: number;
}

export interface Simulated {
  campaign: Campaign;
  /** Each request for trials, in order. */
  stages: { stage: string; labels: string[]; tasks: readonly string[] }[];
}

const SEARCH_TASKS = 30;
const PROPOSALS = 3;

const versionOf = (components: string[]): Version => ({ id: components.toSorted().join("+"), components });

function labelOf(contender: Contender): string {
  if (contender === null) return "original";
  return "id" in contender ? contender.id : "raised";
}

/** Round r offers the components c(3r-2) to c(3r). The arms are independent, as after a prompt edit: the noisiest case. */
export async function simulateCampaign(scenario: Scenario): Promise<Simulated> {
  const { seed, effects = {}, objective = "pass-rate", holdoutTasks = 20, use = 1, rounds = 3 } = scenario;
  const random = seededRandom("campaign", seed);
  const names = (split: string, count: number): string[] =>
    Array.from({ length: count }, (_, index) => `${split}-${index}`);
  const searchTasks = names("search", SEARCH_TASKS);
  const holdout = names("holdout", holdoutTasks);
  const chances = new Map([...searchTasks, ...holdout].map((task) => [task, 0.1 + 0.5 * random()]));
  const drawn = new Map<string, TrialRow>();
  const draw = (stage: string, contender: Contender, task: string, repeat: number): TrialRow => {
    const own = contender && "id" in contender ? contender.components.map((component) => effects[component] ?? {}) : [];
    const key = JSON.stringify([stage, labelOf(contender), task, repeat]);
    const row = drawn.get(key) ?? {
      ...blankRow(task, labelOf(contender), "simulated"),
      repeat,
      split: holdout.includes(task) ? "holdout" : null,
      passed: random() < own.reduce((chance, { gain = 0 }) => chance + gain, chances.get(task) ?? 0),
      tokens: own.reduce((tokens, effect) => tokens * (effect.tokens ?? 1), 1000 * Math.exp(random())),
    };
    drawn.set(key, row);
    return row;
  };
  const simulated: Simulated = { campaign: { rounds: [] }, stages: [] };
  let offered = 0;
  const runner: CampaignRunner = {
    objective,
    searchTasks,
    holdoutTasks: holdout,
    searchRepeats: 1,
    labelOf,
    async trials(stage, contenders, tasks, repeats) {
      simulated.stages.push({ stage, labels: contenders.map(labelOf), tasks });
      const numbers = Array.from({ length: repeats }, (_, index) => index + 1);
      return contenders.flatMap((one) =>
        tasks.flatMap((task) => numbers.map((repeat) => draw(stage, one, task, repeat))),
      );
    },
    propose: async (parent) =>
      Array.from({ length: PROPOSALS }, () => versionOf([...(parent?.components ?? []), `c${++offered}`])),
    derive: async (_version, components) => versionOf(components),
    remember: async () => {},
    useHoldout: async () => use,
    save() {},
  };
  const { campaign } = simulated;
  await search(runner, campaign, rounds);
  if (campaign.finalist)
    campaign.verdict = await confirmFinalist(runner, campaign.finalist, gatePolicySchema.parse({}));
  return simulated;
}
