import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readSource } from "../../../experiments/results/source.js";
import { importResults } from "../../../index.js";
import { withDatabase } from "../../../store/database/database.js";
import { readResults } from "../../../store/formats/read.js";
import { type Content, folderOf, read } from "./files.js";

function harbor(name: string, version: string, changes: object = {}): object {
  return {
    trial_name: name,
    task_name: "sort",
    agent_info: { name: "agent", version, model_info: { name: "m" } },
    verifier_result: { rewards: { reward: 0 } },
    ...changes,
  };
}

function mini(info: object, messages: object[] = [{ role: "assistant", content: "```bash\nls\n```" }]): object {
  return { info: { exit_status: "Submitted", config: { model: { model_name: "m" } }, ...info }, messages };
}

function inspect(id: string, spec: object = {}, sample: object = {}): object {
  return {
    status: "success",
    eval: { task: "fixes", task_id: id, model: "m", solver: "react", dataset: { name: "bugs" }, ...spec },
    samples: [{ id: "sort", scores: { tests: { value: "I" } }, ...sample }],
  };
}

const atif = (version: string): object => ({
  schema_version: "ATIF-v1.6",
  agent: { name: "agent", version },
  steps: [],
});
const harnessesIn = async (files: Record<string, Content>): Promise<string[]> =>
  (await readResults(await folderOf(files))).rows.map((row) => row.harness);

describe("a file is not taken for another tool's", () => {
  const chat = [
    { role: "user", content: "Hi" },
    { role: "assistant", tool_calls: [{ id: "1", function: { name: "search", arguments: "{}" } }] },
  ];

  test.each<[string, Content, RegExp]>([
    ["only the passes", { resolved_ids: ["a"], failed_ids: ["b"] }, /not a SWE-bench report \(unresolved_ids/],
    ["several attempts", { resolved_ids: ["a"], unresolved_ids: ["a"] }, /lists "a" more than once/],
    ["another agent's chat", chat, /no "task" column/],
    ["another agent's session", { info: { title: "x" }, messages: [{ parts: [] }] }, /no flag can map it/],
  ])("%s is refused", async (_, content, message) => {
    await expect(read("x.json", content, { harness: "mine" })).rejects.toThrow(message);
  });

  test("trials beside a summary of ids are read, and not the summary", async () => {
    const runs = [true, false, false].map((passed) => ({ task: "a", passed }));
    const { rows } = await read("x.json", { runs, resolved_ids: ["a"], unresolved_ids: [] }, { harness: "mine" });
    expect(rows.map((row) => row.passed)).toEqual([true, false, false]);
  });

  test("a result.json that is not Harbor's is read for what it holds", async () => {
    const record = { trial_name: "x", task_name: "a", harness: "mine", passed: true };
    const folder = await folderOf({ "result.json": record, "other.csv": "task,harness,passed\nb,theirs,0" });
    expect((await readResults(join(folder, "result.json"))).rows).toMatchObject([{ task: "a", passed: true }]);
    expect((await readResults(folder)).rows).toHaveLength(2);
  });

  test("scores on another scale are pointed out", async () => {
    const { warnings } = await read("t.csv", "task,harness,score\na,mine,35");
    expect(warnings).toEqual([expect.stringContaining("rewards above 1, such as 35")]);
  });
});

describe("an infrastructure error is no failure", () => {
  const raised = (type: string, more: object = {}): object => ({ exception_info: { exception_type: type, ...more } });

  test.each([
    [{ reward_valid: false, ...raised("ApiRateLimitError") }, null],
    [{ reward_valid: false }, null],
    [{ reward_valid: true, ...raised("ApiRateLimitError") }, false],
    [raised("RateLimitError"), null],
    [raised("VerifierTimeoutError"), null],
    [{ step_results: [{}, raised("ApiOverloadedError")] }, null],
    [raised("ApiError", { policy_override: { has_valid_reward: true } }), false],
    [raised("NewError", { policy: { has_valid_reward: false } }), null],
    [raised("AgentTimeoutError"), false],
    [raised("NonZeroAgentExitCodeError"), false],
  ])("Harbor: a reward of 0 with %j is %s", async (changes, passed) => {
    const { rows, warnings } = await read("result.json", harbor("a", "1", changes));
    expect(rows).toMatchObject([{ passed, reward: passed === null ? null : 0 }]);
    expect(warnings).toEqual(passed === null ? [expect.stringContaining("infrastructure error")] : []);
  });

  test("SWE-bench: its own infrastructure failures, and the empty patch that an outage leaves", async () => {
    const folder = await folderOf({
      "a.traj.json": mini({ exit_status: "RateLimitError" }),
      "b.traj.json": mini({ exit_status: "CalledProcessError", config: null }, []),
      "c.traj.json": mini({ exit_status: "LimitsExceeded" }),
      "m.run.json": {
        resolved_ids: [],
        unresolved_ids: ["d", "e"],
        empty_patch_ids: ["a", "b", "c"],
        infra_failure_ids: ["d"],
        ambiguous_failure_ids: ["e"],
      },
    });
    expect((await readResults(folder)).rows).toMatchObject([
      { task: "a", passed: null, error: "RateLimitError" },
      { task: "b", passed: null, model: "m" },
      { task: "c", passed: false },
      { task: "d", passed: null },
      { task: "e", passed: false },
    ]);
  });

  test.each([
    [{ error: { message: "RetryError(<Future raised RateLimitError>)" } }, null],
    [{ invalidation: { author: "ada" } }, null],
    [{ error: { message: "ValueError('bad')" } }, false],
  ])("Inspect: a score with %j is %s", async (sample, passed) => {
    expect((await read("log.json", inspect("1", {}, sample))).rows).toMatchObject([{ passed }]);
  });

  test("a table: a failure whose error is an outage, unless we exported it as graded", async () => {
    const lines = ["0,litellm.RateLimitError: 429", "1,RateLimitError", "0,Timeout", "0,AgentTimeoutError"];
    const { rows } = await read("t.csv", `passed,error,task\n${lines.join(",a\n")},a`, { harness: "mine" });
    expect(rows.map((row) => row.passed)).toEqual([null, true, false, false]);
    const exported = await read("t.csv", "run,trial,status,task,harness,passed,error\nr,t,graded,a,b,0,APIError");
    expect(exported.rows).toMatchObject([{ passed: false }]);
  });
});

describe("one arm is one thing", () => {
  const withAgent = (agent: object): object => ({ config: { agent } });

  test.each<[string, Record<string, Content>, string[]]>([
    ["Harbor", { "x/a/result.json": harbor("a", "1"), "y/b/result.json": harbor("b", "2") }, ["agent@1", "agent@2"]],
    ["ATIF", { "x/a.json": atif("1"), "y/a.json": atif("2") }, ["agent@1", "agent@2"]],
    [
      "mini-swe-agent",
      { "x/a.traj.json": mini({ mini_version: "1" }), "y/a.traj.json": mini({ mini_version: "2" }) },
      ["mini-swe-agent@1", "mini-swe-agent@2"],
    ],
    ["a table", { "t.csv": "task,agent,agent_version,passed\na,x,1.1,1\na,x,1.10,0" }, ["x@1.1", "x@1.10"]],
    ["unlabelled tables", { "x/t.csv": "task,passed\na,1", "y/t.csv": "task,passed\na,0" }, ["x/t", "y/t"]],
    ["the shards of one table", { "x/t.csv": "task,passed\na,1", "y/t.csv": "task,passed\nb,0" }, ["t", "t"]],
  ])("%s", async (_, files, harnesses) => {
    expect(await harnessesIn(files)).toEqual(harnesses);
  });

  test.each<[string, Content, Content, number]>([
    ["arguments", harbor("a", "1"), harbor("b", "1", withAgent({ kwargs: { think: false } })), 2],
    ["code", harbor("a", "1"), harbor("b", "1", withAgent({ import_path: "mine:Agent" })), 2],
    ["variables", harbor("a", "1"), harbor("b", "1", withAgent({ env: { EFFORT: "low" } })), 2],
    ["time limits", harbor("a", "1"), harbor("b", "1", { config: { timeout_multiplier: 2 } }), 2],
    ["defaults", harbor("a", "1"), harbor("b", "1", withAgent({ skills: [], resume_trajectory: false })), 1],
    ["concurrency", harbor("a", "1"), harbor("b", "1", withAgent({ n_concurrent: 4 })), 1],
    ["keys", harbor("a", "1"), harbor("b", "1", withAgent({ kwargs: { api_key: "other" } })), 1],
    ["prompts", mini({}), mini({ config: { model: { model_name: "m" }, agent: { system_template: "x" } } }), 2],
    ["images", mini({}), mini({ config: { model: { model_name: "m" }, environment: { image: "x" } } }), 1],
    ["solver arguments", inspect("1"), inspect("2", { solver_args: { attempts: 3 } }), 2],
    ["temperatures", inspect("1"), inspect("2", { model_generate_config: { temperature: 1 } }), 2],
    ["connections", inspect("1"), inspect("2", { model_generate_config: { max_connections: 5 } }), 1],
    ["data sets", inspect("1"), inspect("2", { dataset: { name: "other" }, task_args: { split: "x" } }), 1],
  ])("results that differ in %s", async (_, first, second, arms) => {
    const harnesses = await harnessesIn({ "x/a/result.json": first, "y/b/result.json": second });
    expect([harnesses.length, new Set(harnesses).size]).toEqual([2, arms]);
  });

  test("a trial that failed before its agent was installed stays in its job's arm", async () => {
    const failed = harbor("b", "unknown", { verifier_result: null });
    const jobs = {
      "x/a/result.json": harbor("a", "1"),
      "x/b/result.json": failed,
      "y/c/result.json": harbor("c", "2"),
    };
    expect(await harnessesIn(jobs)).toEqual(["agent@1", "agent@1", "agent@2"]);
  });

  describe("across imports", () => {
    const JOBS = {
      "jobs/first/a/result.json": harbor("a", "1"),
      "jobs/second/b/result.json": harbor("b", "2"),
      "jobs/third/c/result.json": harbor("c", "1"),
    };

    async function setting() {
      const folder = await folderOf(JOBS);
      const store = join(folder, "store");
      return {
        store,
        add: (path: string) => importResults(join(folder, "jobs", path), { store, name: "all" }),
        stored: async () => (await readSource("all", { store })).rows.map((row) => row.harness).sort(),
      };
    }

    test("a new version is a new arm, the same version joins its arm, and nothing is stored twice", async () => {
      const { add, stored } = await setting();
      expect((await add("first")).warnings).toEqual([]);
      expect((await add("second")).warnings).toEqual([expect.stringContaining("kept apart as agent, agent@2")]);
      expect((await add("third")).warnings).toEqual([]);
      expect(await add(".")).toMatchObject({ added: 0, warnings: [] });
      expect(await stored()).toEqual(["agent", "agent", "agent@2"]);
    });

    test("a run that recorded no versions takes no second copy, and says what it cannot check", async () => {
      const { store, add, stored } = await setting();
      await add("first");
      await withDatabase(store, "write", (db) => db.run("UPDATE runs SET settings = '{}'"));
      await expect(add(".")).rejects.toThrow("no record of its version");
      expect((await add("third")).warnings).toEqual([expect.stringContaining("no record of the version")]);
      expect(await stored()).toEqual(["agent", "agent"]);
    });
  });
});
