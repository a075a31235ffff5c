import { describe, expect, it } from "vitest";
import { reviewProblems, reviewSchema } from "../../../harness/workflow/checks/review.js";
import { makeItem } from "../../../harness/workflow/items/item.js";
import { jsonSchemaOf, readAnswer } from "../../../harness/workflow/roles/answer-schema.js";
import { takeSnapshot } from "../../../harness/workflow/tree/snapshot.js";
import type { ChatRequest } from "../../support/endpoint.js";
import { allText, answer, byRole, lastText, openStudio, shell } from "./studio.js";
import { idsAsked, review } from "./team.js";

describe("a review", () => {
  const ids = ["T1.1", "T1.2"];
  const strict = { fixes: false, compromise: false, advice: false };
  const on = (id: string, verdict = "PASS", facts = "Seen.") => ({ id, facts, verdict });
  function read(criteria: object[], verdict: string, more = {}, allowed = strict) {
    const question = { name: "review", text: "", schema: reviewSchema(ids, allowed) };
    const text = JSON.stringify({ criteria, verdict, ...more });
    return readAnswer(text, { ...question, problems: (value) => reviewProblems(value, ids, allowed) });
  }

  it.each([
    [[on("T1.1"), on("T1.2"), on("T2.1")], "PASS", /no criterion "T2.1"/],
    [[on("T1.1")], "PASS", /no verdict on T1.2/],
    [[on("T1.1"), on("T1.1"), on("T1.2")], "PASS", /more than one verdict on T1.1/],
    [[on("T1.1"), on("T1.2", "PASS", " N/A ")], "PASS", /no facts for T1.2/],
    [[on("T1.1"), on("T1.2", "FAIL", "Fail.")], "FAIL", /no facts for T1.2/],
    [[on("T1.1"), on("T1.2", "FAIL")], "PASS", /PASS does not follow/],
    [[on("T1.1"), on("T1.2", "BLOCKED")], "FAIL", /FAIL does not follow/],
    [[on("T1.1"), on("T1.2")], "FAIL", /FAIL does not follow/],
    [[on("T1.1"), on("T1.2", "MOSTLY")], "PASS", /criteria.1.verdict/],
  ])("is refused: %j, %s", (criteria, verdict, problem) => {
    expect(read(criteria, verdict)).toEqual({ problems: [expect.stringMatching(problem)] });
  });

  it("is read in any order and case, with 'none' for null", () => {
    const given = read(
      [on("T1.2", "pass"), on(" T1.1")],
      "Pass",
      { compromise: "None." },
      { ...strict, compromise: true },
    );
    expect(given).toMatchObject({ value: { verdict: "PASS", compromise: null } });
  });

  it("may hold a compromise only when one is on offer, and never over a BLOCKED", () => {
    const [label, lenient] = [{ compromise: "No icon." }, { ...strict, compromise: true }];
    expect(read([on("T1.1"), on("T1.2")], "PASS", label)).toEqual({
      problems: [expect.stringMatching(/No compromise/)],
    });
    expect(read([on("T1.1"), on("T1.2", "FAIL")], "PASS", label, lenient)).toHaveProperty("value");
    expect(read([on("T1.1"), on("T1.2", "FAIL")], "PASS", {}, lenient)).toHaveProperty("problems");
    expect(read([on("T1.1"), on("T1.2", "BLOCKED")], "PASS", label, lenient)).toHaveProperty("problems");
  });

  it("has a schema that binds the ids, and has no place for what is not allowed", () => {
    const schema = JSON.stringify(jsonSchemaOf({ schema: reviewSchema(ids, strict) }));
    expect(schema).toContain('"enum":["T1.1","T1.2"]');
    expect(schema).not.toMatch(/fix|advice|compromise/);
  });
});

const reviewing = (reviewer: object | boolean = true, checks = {}, more = {}) => ({
  workflow: { checks: { reviewer, ...checks }, ...more },
});
const worker = (_: ChatRequest, turn: number) =>
  turn % 2 === 0 ? shell(`echo try${turn / 2 + 1} > answer.txt`) : { text: "Done, it is perfect." };

it("shows the reviewer the diff and the claim, holds on wrong ids and on BLOCKED, and judges again on resuming", async () => {
  const wrong = answer({ criteria: [{ id: "C1", facts: "Seen.", verdict: "PASS" }], verdict: "PASS" });
  const reviewer = (request: ChatRequest, turn: number) =>
    turn < 3 ? wrong : review(request, turn === 3 ? "BLOCKED" : "PASS", "The licence is not shown.");
  const studio = await openStudio(byRole({ worker, reviewer }), { harness: reviewing() });
  expect(await studio.run()).toMatchObject({ ending: "hold", why: expect.stringContaining('no criterion "C1"') });
  const shown = lastText(studio.requestsOf("reviewer")[0] as ChatRequest);
  expect(shown).toMatch(/claim, and not evidence:\n<report>\nDone, it is perfect\..*\+try1/s);
  expect(shown).not.toContain("advice");
  expect(await studio.resume()).toMatchObject({ ending: "hold", why: expect.stringContaining("licence is not shown") });
  expect(studio.commits).toEqual([]);
  expect(await studio.resume()).toMatchObject({ ending: "done" });
  expect(studio.requestsOf("worker")).toHaveLength(2);
});

it.each([false, true])("passes a fix to the worker only if fixes is on: %s", async (fixes) => {
  const failed = answer({
    criteria: [{ id: "R1.1", facts: "No 42.", verdict: "FAIL", fix: "Use echo." }],
    verdict: "FAIL",
  });
  const reviewer = (request: ChatRequest, turn: number) => (turn === 0 ? failed : review(request, "PASS"));
  const studio = await openStudio(byRole({ worker, reviewer }), { harness: reviewing({ fixes }) });
  await studio.run();
  const rework = lastText(studio.requestsOf("worker")[2] as ChatRequest);
  expect(rework).toContain("No 42.");
  expect(rework.includes("Use echo.")).toBe(fixes);
});

it("ends an item when an unchanged tree fails the same criteria, however that is worded", async () => {
  const reviewer = (request: ChatRequest, turn: number) => review(request, "FAIL", `Wording ${turn}.`);
  const studio = await openStudio(byRole({ reviewer }), { harness: reviewing() });
  expect(await studio.run()).toMatchObject({ ending: "hold", why: expect.stringContaining("same findings twice") });
  expect(studio.requestsOf("reviewer")).toHaveLength(2);
});

function compromising(request: ChatRequest) {
  const offered = lastText(request).includes('"compromise"');
  return review(request, "FAIL", "No newline.", offered ? { verdict: "PASS", compromise: "It lacks a newline." } : {});
}

it("offers a compromise only after the strict attempts, and reviews the whole at the end", async () => {
  const reviewer = (request: ChatRequest) =>
    idsAsked(request)[0] === "final.1" ? review(request, "PASS") : compromising(request);
  const harness = reviewing({ compromises: 1 }, { "final-review": true }, { attempts: 2 });
  const studio = await openStudio(byRole({ worker, reviewer }), { harness });
  expect(await studio.run()).toMatchObject({ ending: "done" });
  expect(studio.commits).toMatchObject([
    { outcome: "compromise", attempts: 3, remarks: ["It lacks a newline. (not met: R1.1)"] },
    { outcome: "accepted", item: { id: "final" } },
  ]);
  expect(studio.requestsOf("reviewer").flatMap(idsAsked)).toEqual(["R1.1", "R1.1", "R1.1", "final.1"]);
});

it("neither waives failing evidence nor holds over it", async () => {
  const reviewer = (request: ChatRequest, turn: number) =>
    turn === 0 ? review(request, "BLOCKED", "The tests do not run.") : compromising(request);
  const harness = reviewing({ compromises: 1 }, { evidence: true }, { attempts: 1 });
  const studio = await openStudio(byRole({ worker, reviewer }), { harness, testCommand: "echo it broke; false" });
  expect(await studio.run()).toMatchObject({ ending: "hold", why: expect.stringContaining("used up its attempts") });
  const lenient = lastText(studio.requestsOf("reviewer")[1] as ChatRequest);
  expect(lenient).toMatch(/evidence check failed.*it broke/s);
  expect(lenient).not.toContain("compromise");
  expect(lenient.match(/\+try2/g)).toHaveLength(1);
});

it("judges a study by its report, which may improve with no file changed", async () => {
  const reviewer = (request: ChatRequest, turn: number) => review(request, turn < 2 ? "FAIL" : "PASS", `Gap ${turn}.`);
  const student = (_: ChatRequest, turn: number) => ({ text: `Finding ${turn}.` });
  const studio = await openStudio(byRole({ worker: student, reviewer }), {
    harness: reviewing(),
    files: { "a.py": "" },
  });
  const item = makeItem({ id: "S1", title: "Study", objective: "Study", kind: "study" });
  studio.facts.push({ kind: "taken", item, tree: await takeSnapshot(studio.sandbox) });
  expect(await studio.run()).toMatchObject({ ending: "done" });
  expect(allText(studio.requestsOf("reviewer")[2] as ChatRequest)).toMatch(/Finding 2\..*Judge the report.*a\.py/s);
});

it("joins the backlog with no new code, and issues a criterion for a line that has none", async () => {
  const reviewer = (request: ChatRequest, turn: number) =>
    review(request, turn === 0 ? "FAIL" : "PASS", "No greeting.");
  const studio = await openStudio(byRole({ worker, reviewer }), {
    harness: { extends: "backlog", workflow: { checks: { reviewer: true } } },
    prompt: "",
    testCommand: "true",
    files: { "docs/planning.md": "# Plan\n", "docs/state/backlog.md": "## High\n\n- [ ] Greet the user\n" },
  });
  expect(await studio.run()).toMatchObject({ ending: "done" });
  expect(studio.commits).toMatchObject([{ attempts: 2, item: { title: "Greet the user" } }]);
  expect(studio.requestsOf("reviewer").flatMap(idsAsked)).toHaveLength(2);
  expect(await studio.read("docs/state/backlog.md")).toContain("[x] Greet the user");
});
