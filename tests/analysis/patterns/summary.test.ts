import { expect, test } from "vitest";
import { associationOf, type Observation } from "../../../analysis/patterns/association.js";
import { hasSteps, matchTrial, summariseMatches } from "../../../analysis/patterns/diagnose.js";
import { change, runTests, shell, trajectory } from "./scripted.js";

function side(passed: boolean, showing: number, of: number): Observation[] {
  return Array.from({ length: of }, (_, at) => ({ task: `${passed}-${at}`, passed, shows: at < showing }));
}

const diagnoseTrajectories = (trajectories) => summariseMatches(trajectories.filter(hasSteps).map(matchTrial));

const observations = [...side(false, 14, 20), ...side(true, 6, 30)];

test("with one trial for each task, the interval is Agresti and Caffo's", () => {
  const reach = 1.959964 * Math.sqrt((15 * 7) / 22 ** 3 + (7 * 25) / 32 ** 3);
  const found = associationOf(observations);
  expect(found?.delta).toBeCloseTo(0.5);
  expect(found?.low).toBeCloseTo(15 / 22 - 7 / 32 - reach, 5);
  expect(found?.high).toBeCloseTo(15 / 22 - 7 / 32 + reach, 5);
});

test("repeats that agree do not narrow the interval", () => {
  const repeated = associationOf(observations.flatMap((one) => [one, one, one, one]));
  expect(repeated?.low).toBeCloseTo(associationOf(observations)?.low ?? Number.NaN, 10);
});

test("without passes there is no association", () => {
  expect(associationOf(side(false, 3, 5))).toBeNull();
});

test("a pattern that goes with failure comes first, and ungraded trials are in neither share", () => {
  const [fix, mining] = [change("a.js", "x", "y"), shell("git log --all")];
  const trials = Array.from({ length: 10 }, (_, at) => [
    trajectory([mining, fix], { task: `f${at}`, passed: false }),
    trajectory([mining, fix, runTests(0)], { task: `p${at}` }),
  ]).flat();
  const diagnosis = diagnoseTrajectories([...trials, trajectory([fix], { passed: null }), trajectory([])]);
  expect(diagnosis).toMatchObject({ trajectories: 21, failures: 10, passes: 10 });
  expect(diagnosis.patterns).toMatchObject([
    { name: "untested-edit", trials: 11, amongFailures: 1, amongPasses: 0, tokens: 2000 },
    { name: "false-claim", association: null },
    { name: "history-mining", tokens: 2000, association: { delta: 0, p: 1 } },
  ]);
  expect(diagnosis.patterns[0]?.evidence[0]).toMatchObject({ trial: "f0-1", task: "f0", step: 2 });
});

test("tokens that were never counted stay unknown", () => {
  const uncounted = trajectory([change("a.js", "x", "y")], { passed: false, tokens: null });
  expect(diagnoseTrajectories([uncounted]).patterns.map(({ tokens }) => tokens)).toEqual([null, null]);
});

test("the component follows the evidence", () => {
  const fix = change("a.js", "x", "y");
  const componentOf = (wanted: string, ...trial: Parameters<typeof trajectory>) =>
    diagnoseTrajectories([trajectory(...trial)]).patterns.find(({ name }) => name === wanted)?.component;
  expect(componentOf("false-claim", [fix, runTests(1)], { passed: false })).toBe("middleware.check-before-finish");
  expect(componentOf("false-claim", [fix, runTests(0)], { passed: false })).toBe("prompt");
  expect(componentOf("out-of-steps", [fix], { stopReason: "step_limit" })).toBe("limits.steps");
  expect(componentOf("out-of-steps", [fix], { stopReason: "token_limit" })).toBe("limits.tokens");
});
