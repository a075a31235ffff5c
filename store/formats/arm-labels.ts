import type { TrialRow } from "../../analysis/rows.js";
import { groupBy } from "../../lib/collections.js";
import type { AgentSetup } from "./agent-setup.js";

/** One set-up of an agent on one model. `label` is the harness that its rows have. */
export interface ArmSetup extends AgentSetup {
  name: string;
  model: string;
  label: string;
}

/** For each row, its arm's set-up, where the source states one. Rows of one set-up share one object. */
export type ArmSetups = readonly (ArmSetup | undefined)[];

export interface Labelled {
  /** The set-ups that were found, each with its label. */
  labels: Map<ArmSetup, string>;
  warnings: string[];
}

const withVersion = ({ name, version }: ArmSetup): string => (version === null ? name : `${name}@${version}`);
const withHash = (arm: ArmSetup): string => `${withVersion(arm)}+${arm.hash.slice(0, 6)}`;

export function setupKey({ name, model, scope, hash }: Omit<ArmSetup, "label">): string {
  return JSON.stringify([name, model, scope, hash]);
}

export function armSetups(rows: readonly TrialRow[], setups: readonly (AgentSetup | undefined)[]): ArmSetups {
  const arms = new Map<string, ArmSetup>();
  return setups.map((setup, index) => {
    const row = rows[index];
    if (!setup || !row) return undefined;
    const arm = { ...setup, name: row.harness, model: row.model, label: row.harness };
    const key = setupKey(arm);
    if (!arms.has(key)) arms.set(key, arm);
    return arms.get(key);
  });
}

function poolsAny(arms: readonly ArmSetup[], labelOf: (arm: ArmSetup) => string): boolean {
  const groups = groupBy(arms, (arm) => JSON.stringify([labelOf(arm), arm.model, arm.scope]));
  return [...groups.values()].some((group) => new Set(group.map(({ hash }) => hash)).size > 1);
}

/** The shortest way to label an agent's new set-ups that keeps them apart from each other and from its stored ones. */
function namingFor(fresh: ArmSetup[], stored: ArmSetup[]): (arm: ArmSetup) => string {
  const all = [...stored, ...fresh];
  const isSafe = (naming: (arm: ArmSetup) => string): boolean =>
    !poolsAny(all, (arm) => (stored.includes(arm) ? arm.label : naming(arm)));
  const asBefore = (arm: ArmSetup): string =>
    stored.find(({ hash }) => hash === arm.hash)?.label ??
    (stored.every(({ name, label }) => label === name) ? arm.name : withVersion(arm));
  const versionsSuffice = !poolsAny(all, withVersion);
  const shorter = versionsSuffice ? [asBefore, withVersion] : [];
  return shorter.find(isSafe) ?? withHash;
}

/** Gives each set-up of an agent a label of its own. Those that a run has `stored` keep theirs. */
export function labelArms(found: ArmSetups, stored: readonly ArmSetup[] = []): Labelled {
  const storedLabels = new Map(stored.map((arm) => [setupKey(arm), arm.label]));
  const distinct = [...new Set(found)].filter((arm) => arm !== undefined);
  const labels = new Map<ArmSetup, string>();
  const warnings: string[] = [];
  for (const [name, arms] of groupBy(distinct, (arm) => arm.name)) {
    const earlier = stored.filter((arm) => arm.name === name);
    const fresh = arms.filter((arm) => !storedLabels.has(setupKey(arm)));
    const isOneThing = !poolsAny([...earlier, ...fresh], () => name);
    const naming = isOneThing ? () => name : namingFor(fresh, earlier);
    for (const arm of arms) labels.set(arm, storedLabels.get(setupKey(arm)) ?? naming(arm));
    if (isOneThing || fresh.length === 0) continue;
    const all = new Set([...earlier.map(({ label }) => label), ...fresh.map(naming)]);
    warnings.push(`${name} ran in several versions or with several settings, kept apart as ${[...all].join(", ")}.`);
  }
  return { labels, warnings };
}
