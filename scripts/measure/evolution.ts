// How often evolve accepts, when the truth is known: npx tsx scripts/measure/evolution.ts [campaigns]
import { mean } from "simple-statistics";
import { type Campaign, screenedIn } from "../../experiments/evolution/campaign.js";
import { deservesAcceptance } from "../../experiments/evolution/confirmation.js";
import { percent, signed, UNKNOWN } from "../../lib/text/wording.js";
import { type Scenario, simulateCampaign } from "./evolution/simulation.js";

const count = Number(process.argv[2] ?? 2000);
const SCENARIOS: [string, Omit<Scenario, "seed">][] = [
  ["Pure chance", {}],
  ["Pure chance, third use of the holdout", { use: 3 }],
  ["Pure chance, cost objective", { objective: "cost" }],
  ["One component adds 10 points", { effects: { c2: { gain: 0.1 } } }],
  ["One component adds 20 points", { effects: { c2: { gain: 0.2 } } }],
  ["One component adds 40 points", { effects: { c2: { gain: 0.4 } } }],
  ["One component saves 30%, cost objective", { objective: "cost", effects: { c2: { tokens: 0.7 } } }],
  ["It saves 30% and loses 15 points", { objective: "cost", effects: { c2: { tokens: 0.7, gain: -0.15 } } }],
];

function meanPoints(values: (number | undefined)[]): string {
  const known = values.filter((value) => value !== undefined);
  return known.length > 0 ? signed(100 * mean(known), 1) : UNKNOWN;
}

function searchGain(campaign: Campaign): number | undefined {
  return screenedIn(campaign).find(({ id }) => id === campaign.finalist?.from)?.position?.gain;
}

console.log(`${count} simulated campaigns a row: 3 rounds of 3 candidates, 30 search and 20 holdout tasks.\n`);
console.log("| Truth | Accepted | Finalist's gain in the search | On the holdout |\n|---|--:|--:|--:|");
for (const [name, scenario] of SCENARIOS) {
  const campaigns: Campaign[] = [];
  for (let seed = 1; seed <= count; seed++) campaigns.push((await simulateCampaign({ ...scenario, seed })).campaign);
  const accepted = percent(mean(campaigns.map(({ verdict }) => Number(deservesAcceptance(verdict)))));
  const confirmed = meanPoints(campaigns.map(({ verdict }) => verdict?.holdout.passRate.delta));
  console.log(`| ${name} | ${accepted} | ${meanPoints(campaigns.map(searchGain))} | ${confirmed} |`);
}
