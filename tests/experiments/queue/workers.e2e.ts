import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished } from "vitest";
import { planRun } from "../../../experiments/run/plan.js";
import { withRun } from "../../../experiments/run/run.js";
import { loadHarness } from "../../../harness/config/load-harness.js";
import { cli, cliJson } from "../../support/cli.js";
import { tempFolder, writeFiles, writeTask } from "../../support/files.js";
import { needs } from "../../support/services.js";
import { openPool, solve, until } from "./fleet.js";

const BASELINE = ["--harness", "baseline"];
const ofType = (journal, type: string) => journal.filter((record) => record.type === type);

function outcomes(journal) {
  const forks = new Map(ofType(journal, "fork").map(({ trial, step }) => [trial, step]));
  return ofType(journal, "result")
    .map(({ trial, task, harness, attempt, hashes, tokensBought, requests, outcome }) => ({
      task,
      harness,
      attempt,
      hashes,
      tokensBought,
      requests,
      fork: forks.get(trial),
      outcome: { ...outcome, durationMs: 0 },
    }))
    .sort((a, b) => (a.task + a.harness).localeCompare(b.task + b.harness));
}

describe("a queue's workers", () => {
  needs("redis");

  it("give the rows and forks of a local run, with a key that only they hold and send only where allowed", async () => {
    const { endpoint, server, redis, home, plan, run, worker, journal } = await openPool(3);
    const key = "sk-only-the-workers-know-this";
    const monitor = await redis.monitor();
    onTestFinished(() => monitor.disconnect());
    let traffic = "";
    monitor.on("monitor", (_time, words) => (traffic += words.join(" ")));
    const arms = [...BASELINE, "--harness", "./terse", "--api-key-env", "LAB_KEY"];
    const [wary] = await Promise.all([
      worker([], { LAB_KEY: "sk-never-to-be-sent-there" }),
      worker(["--allow-key", `LAB_KEY=${endpoint.url}`], { LAB_KEY: key }),
    ]);

    const queued = await run(arms).ended;
    expect(queued.code, queued.stderr).toBe(0);
    expect(wary.said()).toContain(`may not send LAB_KEY to ${endpoint.url}`);
    const sent = [...endpoint.requests, ...endpoint.probes].map(({ headers }) => headers.authorization);
    expect(new Set(sent)).toEqual(new Set([`Bearer ${key}`]));
    expect(endpoint.calls).toBe(9);
    const files = readdirSync(home, { recursive: true }).map((path) => join(home, String(path)));
    const stored = files.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path, "latin1"));
    expect(traffic).toContain("LAB_KEY");
    for (const secret of [key, server.password]) {
      expect([traffic, queued.stdout, queued.stderr, ...stored].filter((text) => text.includes(secret))).toEqual([]);
    }
    const lives = await Promise.all((await redis.keys("*")).map(async (name) => [name, await redis.pttl(name)]));
    expect(lives.filter(([, ms]) => ms === -1)).toEqual([]);
    expect(await redis.keys("*:run:*")).toEqual([]);

    await cli(["run-benchmark", ...plan, ...arms, "--sandbox", "host", "--name", "local"], home, { LAB_KEY: key });
    expect(endpoint.calls).toBe(18);
    expect(outcomes(journal()).map(({ outcome }) => outcome.reward)).toEqual([1, 1, 1, 1, 1, 1]);
    expect(outcomes(journal())).toEqual(outcomes(journal("local")));
    expect(ofType(journal(), "result")[0].worker.sandbox).toBe("host");
    const diffs = await cliJson(["query", "SELECT run FROM trials WHERE diff LIKE '%+42%'"], home);
    expect(diffs.json).toHaveLength(12);
    const regraded = await cliJson(["regrade", "--from", "queued", "--sandbox", "host"], home);
    expect(regraded.json).toMatchObject({ regraded: 6, checked: 6, changed: 0 });
  });

  it("keep a budget together, and leave a run that resumes with no queue", async () => {
    const { endpoint, home, plan, run, worker, journal } = await openPool(6);
    await Promise.all([worker(), worker()]);
    const stopped = await run([...BASELINE, "--budget-tokens", "700"]).ended;
    expect(stopped.code).toBe(1);
    expect(stopped.stdout).toContain("The budget of 700 tokens ran out.");
    // The seventh call spends it, and the other worker may have one in flight.
    expect([7, 8]).toContain(endpoint.calls);
    expect(ofType(journal(), "reply")).toHaveLength(endpoint.calls);

    const resumed = await cli(["run-benchmark", ...plan, ...BASELINE, "--sandbox", "host", "--name", "queued"], home);
    expect(resumed.code, resumed.stderr).toBe(0);
    expect(endpoint.calls).toBe(18);
  });

  it("take later batches of one run", async () => {
    const { endpoint, server, home, worker, journal } = await openPool(2);
    await worker();
    const places = { tasks: [join(home, "tasks")], store: join(home, ".harness-lab"), queue: server.url };
    const options = { ...places, name: "queued", model: "scripted", baseUrl: endpoint.url };
    const plan = await planRun([await loadHarness("baseline")], options);
    await withRun(plan, {}, async (run) => {
      await run.execute({ tasks: plan.tasks.slice(0, 1) });
      expect(endpoint.calls).toBe(3);
      await run.execute();
    });
    expect(outcomes(journal()).map(({ outcome }) => outcome.reward)).toEqual([1, 1]);
    expect(endpoint.calls).toBe(6);
  });

  it("join and leave in mid-run, with nothing bought twice", async () => {
    let onCall = () => {};
    const { endpoint, run, worker, journal } = await openPool(3, (request, index) => {
      if (index === 4) onCall();
      return { ...solve(request, index), delayMs: index === 4 ? 300 : 0 };
    });
    const first = await worker();
    onCall = () => first.kill("SIGTERM");
    const running = run(BASELINE);
    const left = await first.ended;
    expect([left.code, JSON.parse(left.stdout).groups]).toEqual([0, 1]);
    await worker();
    expect((await running.ended).code).toBe(0);
    const results = ofType(journal(), "result");
    expect(results.map(({ outcome, attempt }) => [outcome.reward, attempt])).toEqual([
      [1, 1],
      [1, 2],
      [1, 1],
    ]);
    expect(new Set(results.map(({ worker }) => worker.id)).size).toBe(2);
    expect(endpoint.calls).toBe(9);
  });

  it("that freeze lose their group, and on waking add their spend and no result", async () => {
    const replies = () => ofType(pool.journal(), "reply");
    const pool = await openPool(1, async (request, index) => {
      if (index === 1) frozen.kill("SIGSTOP");
      if (index === 3) {
        frozen.kill("SIGCONT");
        await until(() => replies().some(({ late }) => late));
      }
      return solve(request, index);
    });
    const frozen = await pool.worker();
    onTestFinished(() => void frozen.kill("SIGCONT"));
    const running = pool.run(BASELINE);
    await until(() => pool.endpoint.calls === 2);
    await pool.worker();
    const ended = await running.ended;
    expect(ended.code, ended.stderr).toBe(0);
    expect(ofType(pool.journal(), "result")).toMatchObject([{ attempt: 2, outcome: { reward: 1 } }]);
    expect(JSON.parse(ended.stdout).spend.calls).toBe(pool.endpoint.calls);
  });

  it("keep their group when Redis comes back empty, though an idle worker gets its job again", async () => {
    const pool = await openPool(1, async (request, index) => {
      if (index === 1) {
        await pool.server.restart();
        // BullMQ counts each job that is added. The second shows that a worker took the first and left the group alone.
        await until(async () => {
          const [counter] = await pool.redis.keys("*:groups-*:id");
          return counter && Number(await pool.redis.get(counter)) >= 2;
        });
      }
      return solve(request, index);
    });
    await Promise.all([pool.worker(), pool.worker()]);
    const ended = await pool.run(BASELINE).ended;
    expect(ended.code, ended.stderr).toBe(0);
    expect(ofType(pool.journal(), "result")).toMatchObject([{ attempt: 1, outcome: { reward: 1 } }]);
    expect(pool.endpoint.calls).toBe(3);
  });

  it("drop a run's groups on Ctrl-C, even in mid-call, and serve the next run", async () => {
    const { endpoint, run, worker, journal } = await openPool(2, async (request, index) => {
      if (index === 1) {
        interrupted.kill("SIGINT");
        await sleep(600_000, undefined, { ref: false });
      }
      return solve(request, index);
    });
    await worker();
    const interrupted = run(BASELINE);
    expect((await interrupted.ended).code).toBe(130);
    expect(ofType(journal(), "notes").at(-1).notes).toEqual({ onQueue: false });
    expect((await run([...BASELINE, "--name", "next"]).ended).code).toBe(0);
    expect(ofType(journal(), "result")).toEqual([]);
    expect(endpoint.calls).toBe(2 + 6);
  });

  it("leave unburnt a task that none of them can run, and the user is told why", async () => {
    const { home, run, worker, journal } = await openPool(1);
    writeTask(join(home, "tasks/exotic"), { "task.toml": '[metadata]\nrequires = ["no-such-program"]\n' });
    // biome-ignore lint/suspicious/noTemplateCurlyInString: Harbor's syntax
    writeTask(join(home, "tasks/task-1"), { "task.toml": '[verifier.env]\nJUDGE = "${LAB_JUDGE}"\n' });
    await worker(["--allow-env", "LAB_JUDGE"], { LAB_JUDGE: "only the worker has it" });
    const ended = await run(BASELINE, { HARNESS_LAB_QUEUE_PATIENCE: "1" }).ended;
    expect(ended.code).toBe(1);
    expect(ended.stderr).toContain("No worker can run the task exotic: no-such-program is not installed.");
    expect(ofType(journal(), "result").map(({ task }) => task)).toEqual(["task-1"]);
  });

  it("of another version are refused on both sides, and take no job", async () => {
    const { endpoint, server, run } = await openPool(1);
    const copy = writeFiles(tempFolder(), { "package.json": { type: "module", version: "9.9.9" } });
    for (const part of ["bin", "dist"]) cpSync(part, join(copy, part), { recursive: true });
    for (const part of ["node_modules", "harness", "benchmark"]) symlinkSync(resolve(part), join(copy, part));
    const flags = ["worker", "--queue", server.url, "--sandbox", "host"];
    const other = spawn(process.execPath, ["bin/harness-lab.js", ...flags], { cwd: copy });
    const closed = once(other, "close");
    onTestFinished(async () => void (other.kill() && (await closed)));
    let said = "";
    for (const stream of [other.stdout, other.stderr]) stream.on("data", (chunk) => (said += chunk));
    await until(() => said.includes("is ready"));

    const ended = await run(BASELINE, { HARNESS_LAB_QUEUE_PATIENCE: "0.5" }).ended;
    expect(ended.code).toBe(1);
    expect(ended.stderr).toMatch(/Refused the worker \S+: it is version 9\.9\.9 /);
    expect(ended.stdout).toContain("No worker of version");
    await until(() => /Refused by the run queued: .* this worker is 9\.9\.9 /.test(said));
    expect([endpoint.probes.length, endpoint.calls]).toEqual([0, 0]);
    const { json } = await cliJson(["doctor", "--queue", server.url], copy);
    expect(json.checks.at(-1)).toMatchObject({ status: "absent", detail: expect.stringMatching(/Refused.* 9\.9\.9 /) });
  });

  it("are counted by doctor, which also finds a Redis that may evict", async () => {
    const { server, redis, home, worker } = await openPool(1);
    await worker(["--concurrency", "3"]);
    const ready = await cliJson(["doctor", "--queue", server.url], home);
    expect(ready.json.checks.slice(-2)).toEqual([
      { name: "queue", status: "ok", detail: expect.stringMatching(/^Redis [\d.]+ at redis:\/\/127.0.0.1:\d+$/) },
      { name: "workers", status: "ok", detail: "1 ready, for 3 groups at once." },
    ]);
    await redis.config("SET", "maxmemory-policy", "allkeys-lru");
    const { code, json } = await cliJson(["doctor", "--queue", server.url], home);
    expect([code, json.checks.at(-1)]).toMatchObject([1, { name: "queue", status: "broken" }]);
  });

  it("end when they are told to while Redis is away, and so does their coordinator", async () => {
    const { server, endpoint, run, worker } = await openPool(1, () => ({ text: "Done.", delayMs: 1000 }));
    const [working, running] = [await worker(), run(BASELINE)];
    await until(() => endpoint.calls > 0);
    await server.kill();
    for (const child of [working, running]) child.kill("SIGINT");
    expect(await Promise.all([working.ended, running.ended])).toMatchObject([{ code: 0 }, { code: 130 }]);
  });

  it("are not waited for behind a wrong password, which is not shown", async () => {
    const { server, home, run } = await openPool(1);
    const ended = await run(["--queue", `redis://:not@the-one@127.0.0.1:${server.port}`]).ended;
    expect(ended.code).toBe(2);
    expect(ended.stderr).toContain("The password is wrong.");
    expect(ended.stdout + ended.stderr).not.toContain("the-one");
    expect(readdirSync(home)).not.toContain(".harness-lab");
  });

  it("are not waited for on a Redis that will not list them", async () => {
    const { redis, home, run } = await openPool(1);
    await redis.acl("SETUSER", "default", "-client|list");
    const ended = await run(BASELINE).ended;
    expect(ended.code).toBe(2);
    expect(ended.stderr).toContain("It must allow CLIENT LIST");
    expect(readdirSync(home)).not.toContain(".harness-lab");
  });
});
