import type { MatchedTrial, PatternMatch, Trajectory } from "./diagnosis.js";
import { contextOverflow, outOfSteps, outputFloods, protocolErrors, toolErrors } from "./faults.js";
import { loops, rereads } from "./repetition.js";
import { historyMining, testTampering } from "./shortcuts.js";
import { summariseMatches } from "./summary.js";
import { timelineOf } from "./timeline.js";
import { falseClaim, finishOnFailingTests, untestedEdit } from "./verification.js";

export { summariseMatches };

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
export function matchesIn(trajectory: Trajectory): PatternMatch[] {
  const timeline = timelineOf(trajectory);
  return DETECTORS.flatMap((detect) => detect(timeline)).sort((a, b) => a.step - b.step);
}

export function matchTrial(trajectory: Trajectory): MatchedTrial {
  const { trial, row } = trajectory;
  return { trial, task: row.task, passed: row.passed, matches: matchesIn(trajectory) };
}
