import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { gate, type Progress, preview } from "../../../index.js";
import { writeFiles } from "../../support/files.js";
import { type Ability, liveSetting, REFUSED, storedTrials, TOKENS_PER_CALL, tableSetting } from "./setting.js";

const breaksTaskOne: Ability = ({ task, prompt }) => task !== 1 || prompt === "OLD";
/** Lets a handful of tasks be accepted. */
const LENIENT = { margin: 0.9, cost: "off", latency: "off" } as const;

describe("gate, with new trials", () => {
  it("rejects a change whose suspect fails again, and counts what the rerun bought", async () => {
    const { options, store, endpoint } = await liveSetting(4, breaksTaskOne);
    const { finding, spend, rows, summaryPath } = await gate(options);
    expect(finding).toMatchObject({ decision: "reject", suspects: { names: ["task-1"] } });
    expect(finding?.findings.filter(({ result }) => result === "fail")).toMatchObject([{ check: "previouslyPassing" }]);
    expect([rows.length, await storedTrials(store), spend?.calls]).toEqual([8, 8 + 10, endpoint.calls]);
    expect(readFileSync(summaryPath, "utf8")).toMatch(/^### Gate: new against old.*\*\*Reject: /s);
    expect(readFileSync(summaryPath, "utf8")).toContain("Passed before and did worse now: task-1.");

    expect((await gate({ from: "run", store, control: "old", treatment: "new" })).finding).toEqual(finding);
  });

  it("only lists the suspects of a table", async () => {
    const { from, store } = tableSetting(60, { old: () => 1, new: (task) => Number(task !== 1) });
    const { finding } = await gate({ from, store, control: "old", treatment: "new" });
    expect(finding).toMatchObject({ decision: "accept", suspects: { names: ["task-1"] } });
  });

  it("accepts a change whose suspect was only unlucky", async () => {
    let unlucky = 1;
    const { options } = await liveSetting(4, (attempt) => breaksTaskOne(attempt) || unlucky-- <= 0);
    const { finding } = await gate({ ...options, scope: "similar-tasks", policy: { ...LENIENT, rerunRepeats: 2 } });
    expect(finding).toMatchObject({ decision: "accept", suspects: { count: 1 } });
    expect(finding?.findings.find(({ check }) => check === "previouslyPassing")?.effect?.delta).toBe(0);
  });

  it("says before its first call that it could never accept", async () => {
    const { options, endpoint } = await liveSetting(1, () => true);
    const early: string[] = [];
    const onEvent = (event: Progress) => event.kind === "warning" && endpoint.calls === 0 && early.push(event.message);
    await gate({ ...options, onEvent });
    expect(early).toContainEqual(expect.stringContaining("It can never accept"));
  });

  it("does not accept when the budget runs out in the rerun, and a larger one resumes it", async () => {
    const { options, endpoint } = await liveSetting(4, breaksTaskOne);
    const asked = { ...options, policy: LENIENT, concurrency: 1 };
    const cut = await gate({ ...asked, budgetTokens: 18 * TOKENS_PER_CALL });
    expect([cut.finding?.decision, endpoint.calls]).toEqual(["warn", 18]);
    expect(readFileSync(cut.summaryPath, "utf8")).toContain("Unfinished");
    const resumed = await gate(asked);
    expect([resumed.finding?.decision, resumed.incomplete, endpoint.calls]).toEqual(["reject", null, 30]);
  });

  it("stops early on a clear drop", async () => {
    const { options, store } = await liveSetting(25, ({ prompt }) => prompt === "OLD");
    expect((await gate({ ...options, stopEarly: true })).finding).toMatchObject({ decision: "reject", look: 2 });
    expect(await storedTrials(store)).toBe(20);
  });

  it("tells the pull request why there is no decision", async () => {
    const { options } = await liveSetting(1, () => REFUSED);
    const { finding, summaryPath } = await gate(options);
    expect(finding).toBeNull();
    expect(readFileSync(summaryPath, "utf8")).toMatch(/no decision.*refused by the script/s);
  });
});

describe("a policy file", () => {
  it.each([
    ["{}", "reject"],
    ['\ufeff{\r\n"overall": "warn"\r\n}', "warn"],
    ['{ "overall": "off" }', "accept"],
  ])("%j turns a drop into %s", async (text, decision) => {
    const { folder, from, store } = tableSetting(30, { old: () => 1, new: (task) => task % 2 });
    const policy = join(writeFiles(folder, { "gate.json": text }), "gate.json");
    expect((await gate({ from, store, policy, control: "old", treatment: "new" })).finding?.decision).toBe(decision);
  });

  it.each([
    ['{ "overal": "warn" }', 'Did you mean "overall"'],
    ['{ "cost": "fail" }', /"cost".*reject.*warn.*off/],
    ['{ "margin": 10 }', /"margin".*0\.1 is 10 points/],
    ['{ "cost": "warn", }', "not valid JSON"],
  ])("%j is refused before anything runs", async (text, message) => {
    const { folder } = tableSetting(0, {});
    const policy = join(writeFiles(folder, { "gate.json": text }), "gate.json");
    await expect(preview.gate({ policy, control: "baseline", treatment: "careful" })).rejects.toThrow(message);
  });
});
