/**
 * The peak memory of four trials at once on a large workspace, with a scripted model.
 *
 *   npx tsc -p tsconfig.build.json
 *   npx tsx scripts/measure/large-workspace.ts --image NAME [--megabytes 2000] [--files 200000] [--cases docker queue]
 */
import { randomBytes } from "node:crypto";
import { appendFileSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Command, Option } from "commander";
import { loadTasks } from "../../benchmark/load/load-tasks.js";
import { connectDocker } from "../../harness/sandboxes/docker/engine.js";
import { type ChatRequest, type Scripted, startEndpoint } from "../../tests/support/endpoint.js";
import { startRedis } from "../../tests/support/redis.js";
import { withFolder } from "./runner/contender.js";
import { NO_NETWORK } from "./runner/harness-lab.js";
import { fail, showMachine, showTable, whole } from "./runner/terminal.js";
import { writeFiles } from "./runner/workload.js";
import { watch } from "./workers/processes.js";

interface Flags {
  image: string;
  megabytes: number;
  files: number;
  cases: (keyof typeof CASES)[];
}

interface Case {
  sandbox: string;
  /** The lines at the top of task.toml. */
  settings?: string[];
  isBuilt?: boolean;
}

const CASES = {
  docker: { sandbox: "docker" },
  bubblewrap: { sandbox: "bubblewrap" },
  host: { sandbox: "host" },
  build: { sandbox: "docker", isBuilt: true },
  protected: { sandbox: "bubblewrap", settings: ["[metadata]", 'protected = ["data"]'] },
  artifacts: { sandbox: "docker", settings: ['artifacts = ["/app"]', "[verifier]", 'environment_mode = "separate"'] },
  "check-tasks": { sandbox: "bubblewrap" },
  queue: { sandbox: "bubblewrap" },
} satisfies Record<string, Case>;

const TRIALS = 4;
const FILES_IN_FOLDER = 500;
const WRITE_BYTES = 1_000_000;
const SOLVE = "echo 42 > answer.txt";

/** Writes random text, which gzip barely shrinks, and returns its size. */
function writeData(data: string, { megabytes, files }: Flags): number {
  const size = Math.floor((megabytes * 1e6) / files);
  for (let index = 0; index < files; index++) {
    const folder = join(data, `package-${Math.floor(index / FILES_IN_FOLDER)}`);
    if (index % FILES_IN_FOLDER === 0) mkdirSync(folder, { recursive: true });
    for (let left = size; left > 0; left -= WRITE_BYTES) {
      const length = Math.min(left, WRITE_BYTES);
      appendFileSync(join(folder, `module-${index}.txt`), randomBytes(length).toString("base64").slice(0, length));
    }
  }
  return size * files;
}

/** The task passes only if the agent answered and all the data is there. */
function writeTask(task: string, { settings = [], isBuilt }: Case, image: string, bytes: number): void {
  const size = `find data -type f -printf '%s\\n' | awk '{ sum += $1 } END { printf "%.0f", sum }'`;
  rmSync(join(task, "environment/Dockerfile"), { force: true });
  writeFiles(task, {
    "instruction.md": "Put 42 in answer.txt.\n",
    "task.toml": [...settings, "[environment]", 'workdir = "/app"', NO_NETWORK, ""].join("\n"),
    "environment/answer.txt": "0\n",
    "solution/solve.sh": `#!/bin/bash\n${SOLVE}\n`,
    "tests/test.sh": `#!/bin/bash\necho $(($(<answer.txt) == 42 && $(${size}) == ${bytes})) > "$VERIFIER_DIR/reward.txt"\n`,
    ...(isBuilt && { "environment/Dockerfile": `FROM ${image}\nCOPY . /app\n` }),
  });
}

function script({ messages }: ChatRequest): Scripted {
  const hasAnswered = messages.some(({ role }) => role === "assistant");
  return hasAnswered ? { text: "Done." } : { calls: [{ name: "terminal", arguments: { command: SOLVE } }] };
}

/** Throws unless every trial passes. */
async function peakOfRun(name: string, where: readonly string[], folder: string): Promise<number> {
  const endpoint = await startEndpoint(script);
  const words = ["run-benchmark", "--json", "--name", name, "--harness", "baseline", "--tasks", "task"];
  const model = ["--model", "scripted", "--base-url", endpoint.url, "--repeats", String(TRIALS)];
  const { stdout, peakRss } = await watch([...words, ...model, ...where], folder).ended.finally(() => endpoint.close());
  const { passed } = JSON.parse(stdout).arms[0];
  if (passed !== TRIALS) throw new Error(`In the case ${name}, ${passed} of ${TRIALS} trials passed.`);
  return peakRss;
}

/** The coordinator's peak, and the worker's. */
async function peaksOnQueue(place: readonly string[], folder: string): Promise<number[]> {
  const redis = await startRedis({ persist: false });
  const worker = watch(["worker", "--queue", redis.url, ...place], folder);
  try {
    const coordinator = await peakOfRun("queue", ["--queue", redis.url], folder);
    return [coordinator, (await worker.read(false)).peakRss];
  } finally {
    await worker.stop();
    await redis.close();
  }
}

async function peaksOf(name: keyof typeof CASES, image: string, folder: string): Promise<number[]> {
  const { sandbox } = CASES[name];
  const place = ["--sandbox", sandbox, "--concurrency", String(TRIALS)];
  if (sandbox === "docker") place.push("--image", image);
  if (name === "queue") return peaksOnQueue(place, folder);
  if (name !== "check-tasks") return [await peakOfRun(name, place, folder)];
  return [(await watch(["check-tasks", "--tasks", "task", ...place], folder).ended).peakRss];
}

async function removeImageOf(task: string): Promise<void> {
  const name = loadTasks([task]).tasks[0]?.image?.name;
  if (name) await (await connectDocker()).getImage(name).remove();
}

async function measureAll(flags: Flags, folder: string): Promise<void> {
  const task = join(folder, "task");
  const rows: string[][] = [];
  try {
    const bytes = writeData(join(task, "environment/data"), flags);
    for (const name of flags.cases) {
      const setup: Case = CASES[name];
      writeTask(task, setup, flags.image, bytes);
      const began = performance.now();
      const peaks = await peaksOf(name, flags.image, folder);
      const seconds = (performance.now() - began) / 1000;
      rows.push([name, peaks.map((peak) => `${(peak / 1e6).toFixed(0)} MB`).join(", "), `${seconds.toFixed(0)} s`]);
      if (setup.isBuilt) await removeImageOf(task);
    }
  } finally {
    rmSync(task, { recursive: true, force: true });
    showTable(`Workspace: ${flags.megabytes} MB. Files: ${flags.files}.`, ["Case", "Peak memory", "Time"], rows);
  }
}

const names = Object.keys(CASES);
const flags = new Command("large-workspace")
  .requiredOption("--image <name>", "a Debian image that the engine already has")
  .option("--megabytes <n>", "the workspace's size", whole, 200)
  .option("--files <n>", "how many files share that size", whole, 1)
  .addOption(new Option("--cases <case...>", "what to measure").choices(names).default(names))
  .parse()
  .opts<Flags>();

showMachine();
await withFolder((folder) => measureAll(flags, folder)).catch(fail);
