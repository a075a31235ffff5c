import { type Comparison, compareArms } from "../../analysis/compare/compare.js";
import { hasGradedPair } from "../../analysis/compare/pairs.js";
import {
  byObjective,
  isBetterOnAverage,
  isNoWorseOnAverage,
  type Position,
  paretoSet,
  positionOf,
} from "../../analysis/evolution.js";
import type { TrialRow } from "../../analysis/rows.js";
import {
  type Campaign,
  type CampaignRunner,
  type Contender,
  measured,
  type Screened,
  screenedIn,
  type Version,
} from "./campaign.js";

/** A candidate that is no better on average after this many tasks is dropped. */
const FIRST_TASKS = 12;

const ORIGIN: Position = { gain: 0, costRatio: 1 };

type Placed = Screened & Position;

export function compareContenders(
  runner: CampaignRunner,
  rows: readonly TrialRow[],
  control: Contender,
  treatment: Contender,
): Comparison | null {
  const names = { control: runner.labelOf(control), treatment: runner.labelOf(treatment) };
  return hasGradedPair(rows, names) ? compareArms(rows, names) : null;
}

function measureContender(
  runner: CampaignRunner,
  rows: readonly TrialRow[],
  control: Contender,
  treatment: Contender,
): { comparison: Comparison; position: Position } | null {
  const comparison = compareContenders(runner, rows, control, treatment);
  return comparison && { comparison, position: positionOf(comparison, rows) };
}

/** The candidates that were kept and that neither the original nor another beats on both pass rate and cost. */
export function frontOf(screened: readonly Screened[]): Placed[] {
  const placed = screened.flatMap((one) => (one.position ? [{ ...one, ...one.position }] : []));
  return paretoSet<Placed | Position>([ORIGIN, ...placed]).filter((one) => "id" in one);
}

function incumbentOf(runner: CampaignRunner, screened: readonly Screened[]): Placed | null {
  const better = frontOf(screened).filter((one) => isBetterOnAverage(one, runner.objective));
  return better.sort(byObjective(runner.objective))[0] ?? null;
}

/** Each round runs the incumbent afresh, forked with the candidates: its old score was picked for being high. */
async function screen(
  runner: CampaignRunner,
  round: number,
  parent: Placed | null,
  proposed: readonly Version[],
): Promise<Screened[]> {
  const stage = `round-${round}`;
  const measure = async (versions: readonly Version[], tasks: readonly string[]) => {
    const rows = await runner.trials(stage, [parent, ...versions], tasks, runner.searchRepeats);
    return new Map(versions.map((version) => [version, measureContender(runner, rows, parent, version)]));
  };
  const first = await measure(proposed, runner.searchTasks.slice(0, FIRST_TASKS));
  const kept = proposed.filter((version) => {
    const found = first.get(version);
    return found && isBetterOnAverage(found.position, runner.objective);
  });
  const full = kept.length > 0 ? await measure(kept, runner.searchTasks) : first;
  const screened: Screened[] = [];
  for (const version of proposed) {
    const found = full.get(version) ?? first.get(version);
    const comparison = found?.comparison ?? null;
    if (comparison) await runner.remember(version, comparison, stage);
    const step = found && kept.includes(version) ? found.position : null;
    const from = parent ?? ORIGIN;
    const costRatio = step?.costRatio && from.costRatio ? step.costRatio * from.costRatio : null;
    const position = step && { gain: from.gain + step.gain, costRatio };
    screened.push({
      ...version,
      round,
      parent: parent?.id ?? null,
      search: comparison && measured(comparison),
      position,
    });
  }
  return screened;
}

/**
 * Removes components one at a time while that costs nothing. Removing two at once is unsafe, since each may only be
 * redundant because of the other.
 */
async function prune(runner: CampaignRunner, best: Version): Promise<Version> {
  let current = best;
  while (current.components.length > 1) {
    const reduced: Version[] = [];
    for (const component of current.components) {
      const derived = await runner.derive(
        current,
        current.components.filter((other) => other !== component),
      );
      if (derived) reduced.push(derived);
    }
    const rows = await runner.trials("prune", [current, ...reduced], runner.searchTasks, runner.searchRepeats);
    const [next] = reduced
      .flatMap((version) => {
        const found = measureContender(runner, rows, current, version);
        return found ? [{ version, ...found.position }] : [];
      })
      .filter((position) => isNoWorseOnAverage(position, runner.objective))
      .sort(byObjective(runner.objective));
    if (!next) break;
    current = next.version;
  }
  return current;
}

/** Proposes and screens on the search tasks alone, and chooses one finalist or none. */
export async function search(runner: CampaignRunner, campaign: Campaign, rounds: number): Promise<void> {
  if (campaign.finalist !== undefined) return;
  if (campaign.rounds.length === 0) await runner.trials("start", [null], runner.searchTasks, runner.searchRepeats);
  for (let round = 1; round <= rounds; round++) {
    const earlier = screenedIn(campaign).filter((one) => one.round < round);
    const parent = incumbentOf(runner, earlier);
    let current = campaign.rounds[round - 1];
    if (!current) {
      const fresh = await runner.propose(parent, parent ? `round-${parent.round}` : "start");
      current = { proposed: fresh.filter(({ id }) => !earlier.some((one) => one.id === id)), screened: null };
      campaign.rounds.push(current);
      runner.save();
    }
    current.screened ??= current.proposed.length > 0 ? await screen(runner, round, parent, current.proposed) : [];
    runner.save();
  }
  const best = incumbentOf(runner, screenedIn(campaign));
  // With no finalist the holdout is untouched, so the same name with more rounds may go on searching.
  if (!best) return;
  const { id, components } = await prune(runner, best);
  campaign.finalist = { id, components, from: best.id };
  runner.save();
}
