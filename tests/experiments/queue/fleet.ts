import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { onTestFinished, vi } from "vitest";
import { startCli } from "../../support/cli.js";
import { type Script, startEndpoint } from "../../support/endpoint.js";
import { tempFolder, writeFiles, writeTasks } from "../../support/files.js";
import { startRedis } from "../../support/redis.js";

export const until = (check: () => unknown) => vi.waitUntil(check, { timeout: 60_000, interval: 20 });

/** Looks, writes the answer and ends: three calls of 100 tokens each. */
export const solve: Script = ({ messages }) => {
  const command = ["cat answer.txt", "echo 42 > answer.txt"][messages.filter(({ role }) => role === "tool").length];
  const usage = { prompt_tokens: 90, completion_tokens: 10 };
  return command ? { calls: [{ name: "terminal", arguments: { command } }], usage } : { text: "Done.", usage };
};

/** A process whose output can be read while it runs, and which ends with the test. */
export function follow<Child extends ReturnType<typeof startCli>>(child: Child) {
  let text = "";
  for (const stream of [child.stdout, child.stderr]) stream?.on("data", (chunk) => (text += chunk));
  onTestFinished(async () => {
    child.kill("SIGTERM");
    await child.ended;
  });
  return Object.assign(child, { said: () => text });
}

/** Redis, an endpoint, and a coordinator's folder with tasks. Each worker gets an empty folder. */
export async function openPool(tasks: number, script: Script = solve) {
  const [server, endpoint] = await Promise.all([startRedis({ persist: false }), startEndpoint(script)]);
  const redis = new Redis(server.url).on("error", () => {});
  onTestFinished(async () => {
    redis.disconnect();
    await Promise.all([server.close(), endpoint.close()]);
  });
  const home = writeFiles(tempFolder(), {
    "terse/harness.json": { extends: "baseline", limits: { steps: 2 } },
  });
  writeTasks(join(home, "tasks"), tasks);
  const plan = ["--tasks", "tasks", "--model", "scripted", "--base-url", endpoint.url, "--json"];
  return {
    server,
    endpoint,
    redis,
    home,
    plan,
    run: (args: string[], env = {}) =>
      follow(startCli(["run-benchmark", ...plan, "--queue", server.url, "--name", "queued", ...args], home, env)),
    async worker(args: string[] = [], env = {}) {
      const flags = ["--queue", server.url, "--sandbox", "host", "--concurrency", "1", "--json", ...args];
      const worker = follow(startCli(["worker", ...flags], tempFolder(), env));
      await until(() => worker.said().includes("is ready") || worker.exitCode !== null);
      return worker;
    },
    journal: (run = "queued") =>
      readFileSync(join(home, ".harness-lab/runs", run, "journal.jsonl"), "utf8")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line)),
  };
}
