import type { SightedTrial, Sighting, Trajectory } from "./diagnosis.js";
import { contextOverflow, outOfSteps, outputFloods, protocolErrors, toolErrors } from "./faults.js";
import { loops, rereads } from "./repetition.js";
import { historyMining, testTampering } from "./shortcuts.js";
import { summariseSightings } from "./summary.js";
import { timelineOf } from "./timeline.js";
import { falseClaim, finishOnFailingTests, untestedEdit } from "./verification.js";

export { summariseSightings };

const DETECTORS = [
  loops,
  untestedEdit,
  finishOnFailingTests,
  falseClaim,
  toolErrors,
  protocolErrors,
  rereads,
  outputFloods,
  contextOverflow,
  outOfSteps,
  testTampering,
  historyMining,
];

export function hasSteps({ events }: Trajectory): boolean {
  return events.some(({ kind }) => kind === "model_call" || kind === "tool_call");
}

/** Every place in one trajectory where a pattern shows, in the order of its steps. */
export function sightingsIn(trajectory: Trajectory): Sighting[] {
  const timeline = timelineOf(trajectory);
  return DETECTORS.flatMap((detect) => detect(timeline)).sort((a, b) => a.step - b.step);
}

export function sightTrial(trajectory: Trajectory): SightedTrial {
  const { trial, row } = trajectory;
  return { trial, task: row.task, passed: row.passed, sightings: sightingsIn(trajectory) };
}
