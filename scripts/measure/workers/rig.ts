import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Redis } from "ioredis";
import { listWorkers } from "../../../experiments/queue/survey.js";
import { ownVersion } from "../../../experiments/queue/version.js";
import { InputError } from "../../../lib/errors.js";
import { LIMITS } from "../../../lib/input/limits.js";
import { packagePath } from "../../../lib/package-files.js";
import { type ChatRequest, type Scripted, startEndpoint } from "../../../tests/support/endpoint.js";
import { startRedis } from "../../../tests/support/redis.js";
import { NO_NETWORK } from "../runner/harness-lab.js";
import { commandAt, writeFiles, writeTask } from "../runner/workload.js";
import { type Reading, type Watched, watch } from "./processes.js";

export const RUN = "bench";

export interface Setup {
  trials: number;
  /** Model calls in a trial. All but the last run a command. */
  calls: number;
  /** 0 runs the trials in the coordinator, with no queue. */
  workers: number;
  concurrency: number;
  sandbox: string;
  delayMs?: number;
  /** Gives each step 400 characters of prose and 2,000 of source code, never the same twice. */
  wordy?: boolean;
  /** The numbers of the trials at whose first call everything is sampled. That call waits for it. */
  marks?: readonly number[];
  collect?: boolean;
  /** Gives up the run after its last mark. */
  abandon?: boolean;
}

export interface Sample {
  trial: number;
  coordinator: Reading;
  workers: Reading[];
  /** A figure of Redis's INFO. */
  redis(field: string): number;
}

export interface RunMeasurement {
  samples: Sample[];
  /** Of the whole command, with the workers already up. */
  wallMs: number;
  /** When each trial made its last call. */
  endingsMs: number[];
  peakRss: number;
}

function textOf(folder: string, extension: string): string {
  const names = readdirSync(packagePath(folder), { recursive: true, encoding: "utf8" }).filter((name) =>
    name.endsWith(extension),
  );
  return names.map((name) => readFileSync(packagePath(folder, name), "utf8")).join("");
}

/** Real processes on one real Redis, set as in examples/workers. It throws unless every trial ran once, and passed. */
export async function runTrials(setup: Setup, folder: string): Promise<RunMeasurement> {
  const { trials, calls, marks = [], collect = false } = setup;
  const [prose, code] = setup.wordy
    ? [textOf("docs", ".md"), textOf("analysis", ".ts") + textOf("experiments", ".ts")]
    : [];
  const tasks = Math.ceil(trials / LIMITS.repeats);
  if (trials % tasks !== 0) throw new InputError(`${trials} trials need ${tasks} tasks. Give a multiple of that.`);
  const task = writeFiles(writeTask(folder, calls - 1, [NO_NETWORK]), {
    "environment/source.txt": code ?? "",
    "environment/ledger": "",
  });
  for (let copy = 0; copy < tasks; copy++) cpSync(task, join(folder, "tasks", `ledger-${copy}`), { recursive: true });
  const server = await startRedis({ settings: ["appendfsync everysec"] });
  const redis = new Redis(server.url);
  const samples: Sample[] = [];
  const endingsMs: number[] = [];
  const workers: Watched[] = [];
  let coordinator: Watched | undefined;
  let sampling = Promise.resolve();
  let begun = 0;

  async function sample(trial: number): Promise<void> {
    if (!coordinator) return;
    const info = await redis.info();
    samples.push({
      trial,
      coordinator: await coordinator.read(collect),
      workers: await Promise.all(workers.map((worker) => worker.read(collect))),
      redis: (field) => Number(new RegExp(`^${field}:(.+)`, "m").exec(info)?.[1]),
    });
    if (setup.abandon && trial === marks.at(-1)) void coordinator.stop();
  }

  async function script({ messages }: ChatRequest): Promise<Scripted> {
    const done = messages.filter(({ role }) => role === "assistant").length;
    if (done === 0 && marks.includes(++begun)) {
      const trial = begun;
      sampling = sampling.then(() => sample(trial));
      await sampling;
    }
    const { delayMs } = setup;
    if (done === calls - 1) {
      endingsMs.push(performance.now());
      return { text: "Done.", delayMs };
    }
    const somewhereIn = (text: string): number => Math.floor(Math.random() * (text.length - 4000));
    const read = code ? `tail -c +${somewhereIn(code) + 1} source.txt | head -c 2000; ` : "";
    const text = prose?.slice(somewhereIn(prose)).slice(0, 400);
    return { text, calls: [{ name: "terminal", arguments: { command: read + commandAt(done + 1) } }], delayMs };
  }

  const endpoint = await startEndpoint(script, { keepRequests: false });
  const place = ["--sandbox", setup.sandbox, "--concurrency", String(setup.concurrency)];
  try {
    while (workers.length < setup.workers) workers.push(watch(["worker", "--queue", server.url, ...place], folder));
    const lost = Promise.race(
      workers.map(({ ended }) => ended.then(() => Promise.reject(new Error("A worker left.")))),
    );
    lost.catch(() => {});
    const version = ownVersion();
    while ((await listWorkers(redis, version)).ready.length < workers.length) await Promise.race([sleep(100), lost]);
    const began = performance.now();
    coordinator = watch(
      [
        ...["run-benchmark", "--json", "--name", RUN, "--store", join(folder, "store"), "--harness", "baseline"],
        ...["--tasks", "tasks", "--model", "scripted", "--base-url", endpoint.url, "--repeats", String(trials / tasks)],
        ...(workers.length > 0 ? ["--queue", server.url] : place),
      ],
      folder,
    );
    const exit = await Promise.race([coordinator.ended, lost]).catch((error: unknown) => {
      if (!setup.abandon || samples.length < marks.length) throw error;
      return null;
    });
    const passed = exit && JSON.parse(exit.stdout).arms[0].passed;
    if (exit && (passed !== trials || endpoint.calls !== trials * calls))
      throw new Error(`${passed} of ${trials} trials passed, with ${endpoint.calls} of ${trials * calls} calls.`);
    return { samples, endingsMs, wallMs: performance.now() - began, peakRss: exit?.peakRss ?? Number.NaN };
  } finally {
    await Promise.all([coordinator, ...workers].map((one) => one?.stop()));
    redis.disconnect();
    await Promise.all([endpoint.close(), server.close()]);
  }
}
