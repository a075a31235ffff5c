import type { Diagnosis, SightedTrial, Sighting, Trajectory } from "../diagnosis.js";
import { summariseSightings } from "./summary.js";

export { summariseSightings };

export function hasSteps({ events }: Trajectory): boolean {
  return events.some(({ kind }) => kind === "model_call" || kind === "tool_call");
}

/** Every place in one trajectory where a pattern shows, in the order of its steps. */
export function sightingsIn({ row, events }: Trajectory): Sighting[] {
  const step = events.filter(({ kind }) => kind === "model_call").length;
  if (!row.claimed || row.passed !== false) return [];
  return [{ name: "false-claim", step, excerpt: "Reported the task done.", tokens: row.tokens }];
}

export function sightTrial(trajectory: Trajectory): SightedTrial {
  const { trial, row } = trajectory;
  return { trial, task: row.task, passed: row.passed, sightings: sightingsIn(trajectory) };
}

/** Trials with no steps are left out. */
export function diagnoseTrajectories(trajectories: Iterable<Trajectory>): Diagnosis {
  const trials: SightedTrial[] = [];
  for (const trajectory of trajectories) if (hasSteps(trajectory)) trials.push(sightTrial(trajectory));
  return summariseSightings(trials);
}
