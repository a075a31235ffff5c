import { expect, it } from "vitest";
import { type GateFinding, judgeGate, suspectTasks } from "../../analysis/gate/gate.js";
import { gatePolicySchema } from "../../analysis/gate/policy.js";
import { forecastGate } from "../../analysis/stats/planning.js";
import { shouldStopGate } from "../../analysis/stats/stopping.js";
import { ARMS, arm, many } from "./rows.js";

const same = (tasks: number) => [...arm("control", many(tasks, "1")), ...arm("treatment", many(tasks, "1"))];
const resultOf = (finding: GateFinding, check: string) => finding.findings.find((each) => each.check === check)?.result;

it.each([
  ["similar-tasks", 26],
  ["these-tasks", 31],
])("at one repeat on %s, accepts identical results from %i tasks, as its forecast says", (scope, needed) => {
  const policy = gatePolicySchema.parse({});
  const sizes = [needed - 1, needed];
  expect(sizes.map((tasks) => judgeGate(same(tasks), { ...ARMS, scope }).decision)).toEqual(["warn", "accept"]);
  expect(sizes.map((tasks) => forecastGate({ tasks, repeats: 1, scope }, policy).acceptsIdentical)).toEqual([
    false,
    true,
  ]);
  expect(forecastGate({ tasks: 2, repeats: 1, scope }, policy)).toMatchObject({ canAccept: false, detectable: null });
});

it("judges these tasks unless told otherwise, where repeats can make up for tasks", () => {
  const rows = [...arm("control", many(10, "1111")), ...arm("treatment", many(10, "1111"))];
  expect(judgeGate(rows, ARMS)).toMatchObject({ decision: "accept", scope: "these-tasks", toSettle: null });
  const wider = judgeGate(rows, { ...ARMS, scope: "similar-tasks" });
  expect(wider).toMatchObject({ decision: "warn", toSettle: { moreRepeats: null } });
  expect(wider.warnings.join()).toMatch(/needs 26/);
});

it.each([
  ["reject", "reject"],
  ["warn", "warn"],
  ["off", "accept"],
])("treats a broken category that the total hides as the policy says: %s", (categories, decision) => {
  const fields = (task: number) => ({ category: task < 10 ? "broken" : task < 13 ? "tiny" : "rest" });
  const rows = [
    ...arm("control", [...many(70, "1"), ...many(20, "0")], fields),
    ...arm("treatment", [...many(10, "0"), ...many(80, "1")], fields),
  ];
  const found = judgeGate(rows, { ...ARMS, policy: gatePolicySchema.parse({ categories }) });
  expect(found.decision).toBe(decision);
  expect(found.findings.some((each) => /tiny is too small/.test(each.message))).toBe(categories !== "off");
});

it("holds a suspect against a change only after a fresh rerun", () => {
  const rows = [...arm("control", many(80, "11")), ...arm("treatment", ["00", ...many(79, "11")])];
  const after = (outcomes: string) =>
    judgeGate(rows, { ...ARMS, rerun: [...arm("control", ["11111"]), ...arm("treatment", [outcomes])] });
  expect(suspectTasks(rows, ARMS)).toEqual(["task-0"]);
  expect(resultOf(judgeGate(rows, ARMS), "previouslyPassing")).toBe("unclear");
  expect([judgeGate(rows, ARMS), after("11011"), after("00000")].map((each) => each.decision)).toEqual([
    "accept",
    "accept",
    "reject",
  ]);
});

it("says that the check of previously passing tasks shows nothing if none passed before", () => {
  const checkOf = (outcomes: string) =>
    judgeGate([...arm("control", many(30, outcomes)), ...arm("treatment", many(30, outcomes))], ARMS).findings.find(
      ({ check }) => check === "previouslyPassing",
    );
  for (const outcomes of ["00", "10"])
    expect(checkOf(outcomes)).toMatchObject({ result: "pass", message: expect.stringMatching(/shows nothing/) });
  expect(checkOf("11")).toMatchObject({ result: "pass", message: "No task that passed before fails now." });
});

it("warns of a rise in tokens where cost is unknown", () => {
  const rows = same(40).map((row) => ({ ...row, tokens: row.harness === "control" ? 100 : 200 }));
  const found = judgeGate(rows, ARMS);
  expect([found.decision, resultOf(found, "cost"), resultOf(found, "latency")]).toEqual(["warn", "fail", "unclear"]);
});

it("never accepts with many ungraded trials, and still rejects harm that they could not undo", () => {
  const decide = (outcomes: string) =>
    judgeGate([...arm("control", many(40, "111")), ...arm("treatment", many(40, outcomes))], ARMS).decision;
  expect([decide("11?"), decide("00?")]).toEqual(["warn", "reject"]);
});

it("stops early only on a pass or a fail", () => {
  const stops = (tasks: number, look: number) => shouldStopGate(judgeGate(same(tasks), { ...ARMS, look }));
  expect([stops(30, 2), stops(50, 2), stops(5, 5)]).toEqual([false, true, true]);
});

it("refuses a policy with an unknown key or a margin in points", () => {
  expect([{ overal: "warn" }, { margin: 10 }].map((policy) => gatePolicySchema.safeParse(policy).success)).toEqual([
    false,
    false,
  ]);
});
