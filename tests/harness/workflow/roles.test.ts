import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { ablate, runBenchmark } from "../../../index.js";
import { openLab } from "../../experiments/run/lab.js";
import type { Script } from "../../support/endpoint.js";
import { writeFiles } from "../../support/files.js";
import { TINY_CLI } from "../cli-agents/lab.js";
import { PASS } from "./reviews.js";
import { allText, shell } from "./studio.js";

const isReview = (request) => allText(request).includes("Review this piece of work");

/** Solves the task with whichever shell tool it is offered, and passes every review. */
const obliging: Script = (request) => {
  if (isReview(request)) return PASS;
  if (request.messages.at(-1)?.role === "tool") return { text: "Done." };
  const name = request.tools?.length === 1 ? "bash" : "terminal";
  return { calls: [{ ...shell("echo 42 > answer.txt").calls[0], name }] };
};

/** The tiny CLI asks for no stream. */
const serving: Script = async (request, index) => {
  const reply = await obliging(request, index);
  if (request.stream) return reply;
  const tool_calls = reply.calls?.map(({ name, arguments: input }) => ({
    id: "call",
    type: "function",
    function: { name, arguments: JSON.stringify(input) },
  }));
  const message = { role: "assistant", content: reply.text ?? null, tool_calls };
  return { status: 200, body: { choices: [{ message, finish_reason: "stop" }] } };
};

async function labWith(workflow: object, more: object = { extends: "baseline" }) {
  const lab = await openLab(serving, 1);
  const harness = { ...more, workflow: { checks: { reviewer: true }, ...workflow } };
  return { ...lab, mine: writeFiles(join(lab.folder, "mine"), { "harness.json": harness }) };
}

const ROLES = "SELECT role, count(*) AS calls FROM events WHERE kind = 'model_call' GROUP BY ALL ORDER BY role";

describe("roles in a trial", () => {
  it("have their own models and caps, on one meter, and share the work with a sibling that has no reviewer", async () => {
    const lab = await labWith({ roles: { reviewer: { model: "judge", maxOutputTokens: 321 } } });
    const { spend } = await lab.run({ harness: ["baseline", lab.mine] });
    expect(lab.endpoint.requests.map(({ model, max_tokens }) => [model, max_tokens])).toEqual([
      ["scripted", undefined],
      ["scripted", undefined],
      ["judge", 321],
    ]);
    const [trial] = await lab.query(
      "SELECT passed, claimed, stop_reason, steps, tokens FROM trials WHERE harness = 'mine'",
    );
    expect(trial).toEqual({ passed: true, claimed: true, stop_reason: "done", steps: 3, tokens: spend?.tokens });
    expect(await lab.query(ROLES)).toEqual([
      { role: "agent", calls: 2 },
      { role: "reviewer", calls: 1 },
      { role: "worker", calls: 2 },
    ]);
  });

  it("refuse to resume a run after the settings of a role's model have changed", async () => {
    const lab = await labWith({ roles: { reviewer: { model: "judge" } } });
    await lab.run({ harness: [lab.mine] });
    const profiles = { own: { baseUrl: lab.endpoint.url, models: { judge: { temperature: 1 } } } };
    await expect(lab.run({ harness: [lab.mine], profiles })).rejects.toThrow(
      "settings of judge have changed (temperature)",
    );
  });

  it.each([
    ["reviewer", { roles: { reviewer: { agent: { command: TINY_CLI } } } }, undefined],
    ["worker", {}, { agent: { command: TINY_CLI } }],
  ])("can be an agent CLI: the %s", async (role, workflow, more) => {
    const lab = await labWith(workflow, more);
    await lab.run({ harness: [lab.mine] });
    expect(await lab.query("SELECT error, passed, claimed FROM trials")).toEqual([
      { error: null, passed: true, claimed: true },
    ]);
    const viaCli = lab.endpoint.requests.filter((request) => allText(request).startsWith("Flags:"));
    expect(viaCli.map(isReview)).toEqual(role === "worker" ? [false, false] : [true]);
    expect(await lab.query(ROLES)).toEqual([
      { role: "reviewer", calls: 1 },
      { role: "worker", calls: 2 },
    ]);
  });

  it("are refused to builtin, except the worker's", async () => {
    const lab = await labWith({ roles: { reviewer: { model: "scripted" } } });
    const offline = { ...lab.options, model: "builtin" };
    await expect(ablate({ ...offline, control: "baseline", treatment: "reviewed" })).rejects.toThrow(
      /builtin cannot play the analyst or the planner.* or the reviewer in reviewed/,
    );
    await expect(runBenchmark({ ...offline, harness: ["team"] })).rejects.toThrow("builtin cannot play the architect");
    expect(await lab.run({ ...offline, harness: [lab.mine] })).toMatchObject({ incomplete: null });
  });
});
