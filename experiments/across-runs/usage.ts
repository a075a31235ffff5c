import { isNamed } from "../../analysis/compare/arm-labels.js";
import { type ArmUsage, countUsage, type TrajectoryReader } from "../../analysis/usage/usage.js";
import { trajectoriesOf } from "../results/trajectories.js";
import { type ArmInRun, fullName } from "./arm-names.js";

/** The use of the components in which arms of several runs differ. Only our own stored runs know their components. */
export function usageAcrossRuns(arms: readonly ArmInRun[], store: string): Promise<ArmUsage[]> {
  const known = arms.flatMap((arm) => {
    const { stored } = arm.run.source;
    const record = stored?.kind === "run" ? stored.arms.find((one) => isNamed(one, arm.label)) : undefined;
    return record ? { ...record, harness: fullName(arm) } : [];
  });
  const read: TrajectoryReader = async function* (keep) {
    for (const arm of arms) {
      const harness = fullName(arm);
      yield* trajectoriesOf(arm.run.source, store, (row) => isNamed(row, arm.label) && keep({ ...row, harness }));
    }
  };
  return countUsage(known, read);
}
