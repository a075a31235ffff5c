import { expect, it } from "vitest";
import { makeItem } from "../../../harness/workflow/items/item.js";
import type { Closed } from "../../../harness/workflow/items/progress.js";
import type { ChatRequest } from "../../support/endpoint.js";
import { allText, answer, byRole, lastText, openStudio, shell } from "./studio.js";
import { ALL_DONE, review, task } from "./team.js";

const team = (workflow: object = {}) => ({
  extends: "team",
  workflow: { checks: { screenshots: false }, ...workflow },
});
const worker = (_: ChatRequest, turn: number) =>
  turn % 2 === 0 ? shell(`echo line >> page${turn / 2 + 1}.txt`) : { text: `Done, report ${(turn + 1) / 2}.` };
const reviewer = (request: ChatRequest, turn: number) =>
  review(request, "PASS", "Seen.", { advice: `Advice ${turn + 1}.` });
const holding = (requests: ChatRequest[], text: string) => requests.map((request) => allText(request).includes(text));

it("freezes each task, and shows the worker nothing else", async () => {
  const item = makeItem({ id: "T9", title: "From last week", objective: "" });
  const old: Closed = { item, outcome: "accepted", attempts: 1, report: "", remarks: [], advice: "Stale.", files: [] };
  const architect = [task(1, { id: "mine", visual: true }), task(2), ALL_DONE];
  const studio = await openStudio(byRole({ architect, worker, reviewer }), {
    harness: team(),
    prompt: "A bakery's site.",
    host: { earlierRuns: [old] },
  });
  expect(await studio.run()).toMatchObject({ ending: "done" });
  expect(studio.commits[0]?.item).toMatchObject({
    id: "T1",
    revision: 1,
    objective: "Objective 1.",
    visual: true,
    validation: [],
    scope: ["First change 1.", "Second change 1."],
    criteria: [{ id: "T1.1", text: "First criterion 1." }, { id: "T1.2" }],
  });
  const last = allText(studio.requestsOf("architect")[2] as ChatRequest);
  for (const text of ["A bakery's site.", "From last week", "- T1: Title 1.", "page2.txt", "Advice 2.", "report 2."])
    expect(last).toContain(text);
  expect(last).not.toContain("Stale.");
  const [first, , second] = studio.requestsOf("worker").map(allText);
  expect(first).toContain("T1.2: Second criterion 1.");
  expect(second).toContain("Objective 2.");
  expect(second).not.toMatch(/T1|Title 1|report 1/);
  expect(studio.requestsOf("worker").map(allText).join()).not.toMatch(/ledger|Advice|bakery|last week/i);
});

it.each([
  ["its ledger", {}, true],
  ["no ledger", { ledger: false }, false],
  ["a shared history", { history: true }, true],
])("uses each handoff once, across a restart, with %s", async (_, memory, hasLedger) => {
  const architect = [task(1), task(2), ALL_DONE];
  const studio = await openStudio(byRole({ architect, worker, reviewer }), {
    harness: team({ memory }),
    host: { maxItems: 1 },
  });
  for (const ending of ["limit", "limit", "done"]) expect(await studio.run()).toMatchObject({ ending });
  const asked = studio.requestsOf("architect");
  expect(holding(asked, "Advice 1.")).toEqual([false, true, false]);
  expect(holding(asked, "The worker said: Done, report 1.")).toEqual([false, true, false]);
  expect(holding(asked, "Advice 2.")).toEqual([false, false, true]);
  expect(holding(asked, "This run's ledger")).toEqual([false, hasLedger, hasLedger]);
  expect(studio.requestsOf("worker").map(allText).join()).not.toMatch(/ledger|Advice \d|Handoff/);
});

it("returns the same task on a FAIL, whose advice reaches nobody, and stops at the cap on rounds", async () => {
  const failsFirst = (request: ChatRequest, turn: number) =>
    review(request, turn === 0 ? "FAIL" : "PASS", "The footer is absent.", {
      advice: turn === 0 ? "Too early." : null,
    });
  const studio = await openStudio(byRole({ architect: [task(1), task(2)], worker, reviewer: failsFirst }), {
    harness: team({ agenda: { rounds: 2 } }),
  });
  expect(await studio.run()).toMatchObject({ ending: "limit", limit: "round_limit" });
  expect(studio.commits).toMatchObject([{ item: { id: "T1", revision: 1 }, attempts: 2 }, { item: { id: "T2" } }]);
  const [first, , again] = studio.requestsOf("worker").map(lastText);
  expect(again).toContain(first);
  expect(again).toContain("The footer is absent.");
  expect(holding(studio.endpoint.requests, "Too early.")).not.toContain(true);
});

it("sends back answers that are no task, holds, and goes on with a person's note", async () => {
  const architect = [
    ALL_DONE,
    task(1, { changes: [] }),
    task(1, { changes: ["a", "b", "c", "d", "e"] }),
    task(1, { changes: [""] }),
    answer({ assessment: "Much is lacking.", done: false }),
    task(1),
    ALL_DONE,
  ];
  const studio = await openStudio(byRole({ architect, worker, reviewer }), {
    harness: team({ roles: { architect: { repairs: 4 } } }),
    files: { ".gitignore": "*.log\n" },
  });
  expect(await studio.run()).toMatchObject({ ending: "hold", why: expect.stringContaining("there must be a task") });
  expect(studio.requestsOf("architect").slice(1).map(lastText)).toEqual(
    [/folder is empty/, /task.changes: .*1/, /task.changes: .*4/, /task.changes.0/].map((fault) =>
      expect.stringMatching(fault),
    ),
  );
  expect(studio.requestsOf("worker")).toEqual([]);
  expect(await studio.resume("Start with the menu.")).toMatchObject({ ending: "done" });
  expect(holding(studio.requestsOf("architect").slice(-2), "Start with the menu.")).toEqual([true, true]);
});

it("takes a task of one change, drops repeats, and offers no way to call an empty folder done", async () => {
  const architect = [task(1, { changes: ["Add it."], criteria: ["It is there.", "It is there."] }), ALL_DONE];
  const studio = await openStudio(byRole({ architect, worker, reviewer }), { harness: team() });
  expect(await studio.run()).toMatchObject({ ending: "done" });
  expect(studio.commits[0]?.item).toMatchObject({ scope: ["Add it."], criteria: [{ text: "It is there." }] });
  expect(holding(studio.requestsOf("architect"), '"done"')).toEqual([false, true]);
});

it("refuses a decision that contradicts itself, and says how to fix it", async () => {
  const both = answer({ ...JSON.parse(task(1).text ?? ""), done: true });
  const architect = [both, answer({ assessment: "Much is lacking.", done: false }), ALL_DONE];
  const studio = await openStudio(byRole({ architect }), { harness: team(), files: { "a.html": "<p>" } });
  await studio.run();
  const [, first, second] = studio.requestsOf("architect").map(lastText);
  expect(first).toMatch(/set "task" to null.*set "done" to false/);
  expect(second).toContain("there must be a task");
});

it("may find a project that exists already done", async () => {
  const studio = await openStudio(byRole({ architect: [ALL_DONE] }), { harness: team(), files: { "a.html": "<p>" } });
  expect(await studio.run()).toEqual({ ending: "done", why: expect.stringContaining("Nothing is lacking.") });
});

it("has the architect's commands run, when the harness gathers evidence", async () => {
  const commands = ["npm run dev", "test -f page2.txt", "test -f page3.txt"];
  const architect = [...commands.map((command) => task(1, { validation: [command] })), ALL_DONE];
  const studio = await openStudio(byRole({ architect, worker, reviewer }), {
    harness: team({ checks: { screenshots: false, evidence: true } }),
  });
  expect(await studio.run()).toMatchObject({ ending: "done" });
  expect(lastText(studio.requestsOf("architect")[1] as ChatRequest)).toMatch(/cannot be used.*npm run dev/s);
  expect(studio.commits.map(({ attempts }) => attempts)).toEqual([2, 1]);
});

it("never accepts a task for which no file was changed, however willing the reviewer", async () => {
  const studio = await openStudio(byRole({ architect: [task(1)], reviewer }), { harness: team() });
  expect(await studio.run()).toMatchObject({ ending: "hold", why: expect.stringContaining("No file was changed") });
  expect(studio.commits).toEqual([]);
});
