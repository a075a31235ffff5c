import { describe, expect, test } from "vitest";
import { type Results, readResults } from "../../../store/formats/read.js";
import { type Content, folderOf, read } from "./files.js";

const outcomes = ({ rows }: Results): string[] => rows.map((row) => `${row.task} ${row.passed}`).sort();
const readAll = async (files: Record<string, Content>): Promise<Results> => readResults(await folderOf(files));
const report = (resolved: boolean): object => ({ patch_is_None: false, patch_exists: true, resolved });

function trajectory(status = "submitted"): object {
  return {
    environment: "main",
    trajectory: [
      { action: "ls\n", observation: "a.py", response: "Look first.", execution_time: 0.5 },
      { action: "", observation: "", response: "Exit" },
    ],
    history: [
      { role: "user", content: "An example.", is_demo: true },
      { role: "user", content: "Fix it." },
    ],
    replay_config: JSON.stringify({ agent: { name: status, model: { name: "m" } } }),
    info: { exit_status: status, model_stats: { instance_cost: 0.1, tokens_sent: 90, tokens_received: 10 } },
  };
}

describe("a leaderboard submission", () => {
  const passesOnly = { no_generation: ["c"], no_logs: ["d"], resolved: ["a"] };
  const logs = { "run/logs/a/report.json": { a: report(true) }, "run/logs/b/report.json": report(false) };
  const trajectories = { "run/trajs/a.traj": trajectory(), "run/trajs/b.traj": trajectory() };
  const lists = {
    "run/results/results.json": passesOnly,
    "run/results/resolved_by_repo.json": { repo: { resolved: 1, total: 4 } },
  };
  const details = { "run/per_instance_details.json": { a: { resolved: true }, b: { resolved: false } } };
  const ALL = ["a true", "b false", "c false", "d null"];

  test.each<[string, Record<string, Content>, string[]]>([
    ["lists that name every task", { "results.json": { ...passesOnly, generated: ["a", "b", "d"] } }, ALL],
    ["logs", logs, ["a true", "b false"]],
    ["logs and trajectories", { ...logs, ...trajectories }, ["a true", "b false"]],
    ["logs and details", { ...logs, ...details }, ["a true", "b false"]],
    ["lists and logs", { ...lists, ...logs }, ALL],
    ["lists and trajectories", { ...lists, ...trajectories }, ALL],
    ["all its parts", { ...lists, ...logs, ...trajectories, ...details }, ALL],
    ["lists and a sample of its trajectories", { ...lists, "run/trajs/b.traj": trajectory() }, ["b false"]],
  ])("counts each trial once, from %s", async (_, files, expected) => {
    const results = await readAll(files);
    expect(outcomes(results)).toEqual(expected);
    expect(new Set(results.rows.map(({ harness }) => harness)).size).toBe(1);
  });

  test("is refused if it names only the passes, which would read as a perfect score", async () => {
    await expect(read("results.json", passesOnly)).rejects.toThrow(/1 resolved task but not the unresolved ones/);
  });

  test("an evaluation's logs are labelled by run and model, and give way to its summary", async () => {
    const { rows } = await readAll({
      "logs/run_evaluation/one/org__m/a/report.json": { a: report(true) },
      "logs/run_evaluation/two/org__m/a/report.json": { a: report(true) },
      "org__m.one.json": { resolved_ids: ["a"], unresolved_ids: [] },
    });
    expect(rows.map(({ harness, model }) => `${harness} ${model}`)).toEqual(["one org/m", "two org/m"]);
  });
});

describe("a SWE-agent trajectory", () => {
  test("is an ungraded trial with its steps", async () => {
    const { rows, details } = await read("a.traj", trajectory());
    expect(rows).toMatchObject([
      {
        task: "a",
        harness: "swe-agent",
        model: "m",
        passed: null,
        tokens: 100,
        costUsd: 0.1,
        toolCalls: 1,
        claimed: true,
      },
    ]);
    const { events } = await details(0);
    expect(events.map(({ kind }) => kind)).toEqual(["message", "model_call", "tool_call", "model_call", "finish"]);
    expect(events[2]).toMatchObject({ call: { arguments: '{"command":"ls"}' }, result: { text: "a.py" } });
  });

  test("fails at its own limit, and is ungraded after an outage", async () => {
    const { rows } = await readAll({
      "a.traj": trajectory("submitted (exit_cost)"),
      "b.traj": trajectory("exit_api"),
      "results.json": { generated: ["a", "b"], resolved: [] },
    });
    expect(rows).toMatchObject([
      { harness: "swe-agent", passed: false, stopReason: "cost_limit", claimed: false },
      { harness: "swe-agent", passed: null },
    ]);
  });
});
