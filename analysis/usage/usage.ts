import { hashJson } from "../../lib/hash.js";
import type { Trajectory } from "../patterns/diagnosis.js";
import { type UseTest, useTestOf } from "./used.js";

/** How much one arm used a skill, a tool or an MCP server. */
export interface ComponentUsage {
  component: string;
  /** The arm whose trials are counted: the treatment, unless only the control has the component. */
  harness: string;
  /** The trials that used it. Null if no trajectory tells. */
  used: number | null;
  /** The arm's graded trials. If only some of their trajectories tell, just those. */
  trials: number;
}

/** One arm's use of its components. `hash` tells one version of a component from another. */
export interface ArmUsage {
  harness: string;
  model: string;
  components: (Omit<ComponentUsage, "harness"> & { hash: string })[];
}

interface Arm {
  harness: string;
  model: string;
  /** The resolved harness, by component. */
  content: Readonly<Record<string, unknown>>;
}

/** The trajectories of the trials that `keep` accepts. */
export type TrajectoryReader = (keep: (row: Trajectory["row"]) => boolean) => AsyncIterable<Trajectory>;

/** The arm's skills, tools and MCP servers, except those that every arm has in the same version. */
function varyingComponents(
  { content }: Arm,
  arms: readonly Arm[],
): { component: string; hash: string; test: UseTest }[] {
  return Object.keys(content).flatMap((component) => {
    const test = useTestOf(component, content);
    const hash = hashJson(content[component]);
    // An agent CLI has tools of its own, so that it lacks ours is not the change.
    const others = component.startsWith("tools.") ? arms.filter((other) => other.content.agent === undefined) : arms;
    const varies = others.some((other) => hashJson(other.content[component] ?? null) !== hash);
    return test && varies ? [{ component, hash, test }] : [];
  });
}

/** Counts each arm's use of the components in which the arms differ. It reads no trajectory if there are none. */
export async function countUsage(arms: readonly Arm[], read: TrajectoryReader): Promise<ArmUsage[]> {
  const counted: ArmUsage[] = [];
  for (const arm of arms) {
    const { harness, model } = arm;
    const tallies = varyingComponents(arm, arms).map((one) => ({ ...one, used: 0, known: 0 }));
    const isCounted = (row: Trajectory["row"]): boolean =>
      row.harness === harness && row.model === model && row.passed !== null;
    let graded = 0;
    for await (const { events } of tallies.length > 0 ? read(isCounted) : []) {
      graded++;
      for (const tally of tallies) {
        const used = events.length > 0 ? tally.test(events) : null;
        if (used !== null) tally.known++;
        if (used) tally.used++;
      }
    }
    const components = tallies.map(({ component, hash, used, known }) =>
      known > 0 ? { component, hash, used, trials: known } : { component, hash, used: null, trials: graded },
    );
    counted.push({ harness, model, components });
  }
  return counted;
}

/** The use of each component in which two arms differ, by name. */
export function usageBetween(control: ArmUsage, treatment: ArmUsage): ComponentUsage[] {
  const versionIn = ({ components }: ArmUsage, name: string): string | undefined =>
    components.find(({ component }) => component === name)?.hash;
  const changed = treatment.components.filter(({ component, hash }) => versionIn(control, component) !== hash);
  const removed = control.components.filter(({ component }) => versionIn(treatment, component) === undefined);
  const usageIn = (harness: string, components: ArmUsage["components"]): ComponentUsage[] =>
    components.map(({ component, used, trials }) => ({ component, harness, used, trials }));
  return [...usageIn(treatment.harness, changed), ...usageIn(control.harness, removed)].sort((a, b) =>
    a.component < b.component ? -1 : 1,
  );
}
