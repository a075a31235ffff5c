import { describe, expect, it } from "vitest";
import { FAIL, PASS, review, WITH_REVIEWER } from "./reviews.js";
import { allText, answer, byRole, lastText, openStudio, shell } from "./studio.js";

const DONE = { text: "Done." };
const OVERFLOW = { status: 400, body: { error: { code: "context_length_exceeded", message: "too long" } } };
/** Changes a file in each attempt. */
const busy = (_request, turn: number) => (turn % 2 ? DONE : shell(`echo ${turn} > answer.txt`));

describe("the workflow loop", () => {
  it("makes the request the only item of a harness with no workflow", async () => {
    const studio = await openStudio(byRole({ worker: [shell("echo 42 > answer.txt")] }), { harness: {} });
    expect(await studio.run()).toMatchObject({ ending: "done" });
    expect(studio.commits).toMatchObject([{ outcome: "accepted", attempts: 1, files: ["answer.txt"] }]);
  });

  it("takes the worker's word where there is no check, an admission too", async () => {
    const studio = await openStudio(byRole({ worker: [{ text: "I could not find the file." }] }), { harness: {} });
    expect(await studio.run()).toMatchObject({ ending: "hold", why: expect.stringContaining("could not find") });
    expect(studio.commits).toEqual([]);
  });

  it("feeds findings back a bounded number of times, and counts anew when a person resumes", async () => {
    const script = byRole({ worker: busy, reviewer: [FAIL, FAIL, PASS] });
    const studio = await openStudio(script, { harness: { workflow: { ...WITH_REVIEWER.workflow, attempts: 2 } } });
    expect(await studio.run()).toMatchObject({ ending: "hold", why: expect.stringContaining("used up its attempts") });
    expect(lastText(studio.requestsOf("worker")[2])).toContain("The answer is not 42.");
    expect(await studio.run()).toMatchObject({ ending: "hold" });
    expect(studio.endpoint.calls).toBe(6);

    expect(await studio.resume("Write it in decimal.")).toMatchObject({ ending: "done" });
    expect(lastText(studio.requestsOf("worker")[4])).toMatch(/Write it in decimal[\s\S]*The answer is not 42/);
    expect(studio.commits).toMatchObject([{ item: { revision: 2 }, attempts: 1 }]);
  });

  it("ends an item at the same findings on an unchanged tree", async () => {
    const studio = await openStudio(byRole({ reviewer: () => FAIL }), { harness: WITH_REVIEWER });
    expect(await studio.run()).toMatchObject({ ending: "hold", why: expect.stringContaining("same findings") });
    expect(studio.requestsOf("reviewer")).toHaveLength(2);
  });

  it("has one budget for all roles", async () => {
    const script = byRole({ worker: busy, reviewer: () => FAIL });
    const studio = await openStudio(script, { harness: { ...WITH_REVIEWER, limits: { steps: 5 } } });
    expect(await studio.run()).toMatchObject({ ending: "limit", limit: "step_limit" });
    expect(studio.endpoint.calls).toBe(5);
  });

  it("judges what a worker left when its turn runs out", async () => {
    const workflow = { ...WITH_REVIEWER.workflow, roles: { worker: { steps: 2 } } };
    const script = byRole({ worker: () => shell("echo 42 > answer.txt"), reviewer: [PASS] });
    const studio = await openStudio(script, { harness: { workflow } });
    expect(await studio.run()).toMatchObject({ ending: "done" });
    expect(studio.requestsOf("worker")).toHaveLength(2);
    expect(allText(studio.requestsOf("reviewer")[0])).toContain("step_limit");
  });

  it("resumes after any fact, and repeats no turn that was recorded", async () => {
    const harness = { workflow: { checks: { reviewer: true, "final-review": true } } };
    const script = () =>
      byRole({
        worker: busy,
        reviewer: (request) =>
          allText(request).includes("final.1") ? answer(review("PASS", "All there.", "final.1")) : PASS,
      });
    const whole = await openStudio(script(), { harness });
    await whole.run();
    const kinds = whole.facts.map(({ kind }) => kind);
    const item = ["taken", "submitted", "judged", "closed"];
    expect(kinds).toEqual(["begun", ...item, ...item]);
    const calls: number[] = [];
    for (let length = 1; length <= kinds.length; length++) {
      const studio = await openStudio(script(), { harness });
      studio.facts.push(...whole.facts.slice(0, length));
      expect(await studio.run()).toMatchObject({ ending: "done" });
      expect(studio.facts.map(({ kind }) => kind)).toEqual(kinds);
      calls.push(studio.endpoint.calls);
    }
    expect(calls).toEqual([4, 4, 2, 1, 1, 1, 1, 0, 0]);
  });
});

describe("an answer in a fixed shape", () => {
  const reviewed = (reviewer, more = {}) => openStudio(byRole({ reviewer }), { harness: WITH_REVIEWER, ...more });

  it("is asked for under a schema, and found among prose, fences and an example", async () => {
    const loose = JSON.stringify(review("PASS")).replaceAll('"', "'");
    const studio = await reviewed([{ text: `As in {"a": 1}, and {broken:\n\`\`\`json\n${loose}\n\`\`\`\nThanks {:` }]);
    expect(await studio.run()).toMatchObject({ ending: "done" });
    expect(studio.requestsOf("reviewer")).toMatchObject([{ response_format: { type: "json_schema" } }]);
  });

  it("is repaired with its faults named, and never taken from a reply that was cut off", async () => {
    const studio = await reviewed([{ ...PASS, finishReason: "length" }, answer({ criteria: [] }), PASS]);
    expect(await studio.run()).toMatchObject({ ending: "done" });
    expect(studio.requestsOf("reviewer").slice(1).map(lastText)).toEqual([
      expect.stringContaining("cut off"),
      expect.stringContaining("verdict:"),
    ]);
  });

  it("holds when repairs fail, and is asked for again on resuming with the work as it was", async () => {
    const studio = await reviewed([...Array(3).fill({ text: "Looks good to me!" }), PASS]);
    expect(await studio.run()).toMatchObject({ ending: "hold", why: expect.stringContaining("in 3 tries") });
    expect(await studio.resume()).toMatchObject({ ending: "done" });
    expect(studio.requestsOf("worker")).toHaveLength(1);
  });

  it("is asked for more briefly after an overflow, and holds if nothing fits", async () => {
    const prompt = "Write 42. ".repeat(2000);
    const fitting = await reviewed((request) => (allText(request).length > 9000 ? OVERFLOW : PASS), { prompt });
    expect(await fitting.run()).toMatchObject({ ending: "done" });
    const tiny = await reviewed(() => OVERFLOW, { prompt });
    expect(await tiny.run()).toMatchObject({ ending: "hold", why: expect.stringContaining("too small") });
  });

  it.each([
    ["cat answer.txt", "done"],
    ["echo 43 > answer.txt", "hold"],
  ])("may follow a look with tools, but no edit: %s", async (command, ending) => {
    const harness = { workflow: { ...WITH_REVIEWER.workflow, roles: { reviewer: { tools: ["terminal"] } } } };
    const studio = await reviewed([shell(command), DONE, PASS], { harness, files: { "answer.txt": "42\n" } });
    expect(await studio.run()).toMatchObject({ ending });
    expect(studio.requestsOf("reviewer").map(({ tools }) => tools?.length)).toEqual([1, 1, undefined]);
  });
});

describe("the shared history", () => {
  const harness = { workflow: { ...WITH_REVIEWER.workflow, memory: { history: true }, attempts: 12 } };

  it("shows each role what the other did, with the turns alternating", async () => {
    const script = byRole({ worker: [shell("echo marker-one"), DONE, shell("echo 42 > a")], reviewer: [FAIL, PASS] });
    const studio = await openStudio(script, { harness });
    await studio.run();
    expect(allText(studio.requestsOf("reviewer")[0])).toContain("marker-one");
    expect(allText(studio.requestsOf("worker")[2])).toMatch(/marker-one[\s\S]*"verdict":"FAIL"/);
    for (const { messages } of studio.endpoint.requests)
      expect(messages.map(({ role }) => role).join()).not.toMatch(/user,user|assistant,assistant/);
  });

  it("stays within the window, with the request and the status pinned", async () => {
    const script = byRole({
      worker: (_request, turn) => (turn % 2 ? DONE : shell(`echo ${turn} > answer.txt; seq 700`)),
      reviewer: (_request, turn) => (turn < 9 ? FAIL : PASS),
      summary: () => ({ text: "Several attempts failed." }),
    });
    const studio = await openStudio(script, { harness, contextWindow: 6000 });
    expect(await studio.run()).toMatchObject({ ending: "done" });
    const longest = Math.max(...studio.endpoint.requests.map((request) => JSON.stringify(request).length / 4));
    expect(longest).toBeLessThan(6000);
    expect(allText(studio.requestsOf("worker").at(-1))).toMatch(
      /Write 42[\s\S]*R1 \[in hand\][\s\S]*Several attempts failed/,
    );
  });
});
