/**
 * Prints the wall time, CPU time and peak memory of `compare --from`, as installed and under tsx, and of an import.
 *
 *   npm run prepare && npx tsx scripts/measure/analysis.ts [TABLE]
 *
 * TABLE is an outcome table, whose two largest arms on one model are compared. Two generated tables of a million rows
 * follow: one with many arms, and one in which every row belongs to the comparison.
 */
import { spawnSync } from "node:child_process";
import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { cpus, loadavg, tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { summariseArms } from "../../analysis/arms.js";
import { InputError } from "../../lib/errors.js";
import { seededRandom } from "../../lib/random.js";
import { whole } from "../../lib/text/wording.js";
import { blockMarkdown } from "../../reports/markdown.js";
import { readResults } from "../../store/formats/read.js";

const ROWS = 1_000_000;
const REPEATS = 5;
const RUNS = 3;

const inPackage = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const installed = (command: string): string[] => [inPackage("bin/harness-lab.js"), command];
const underTsx = (command: string): string[] => [
  fileURLToPath(import.meta.resolve("tsx/cli")),
  inPackage(`scripts/${command}.ts`),
];

/** Loaded into every Node process of a command, because tsx does its work in a child. */
const USAGE_PROBE = `import { appendFileSync } from "node:fs";
import { isMainThread } from "node:worker_threads";
if (isMainThread) {
  process.on("exit", () => appendFileSync(new URL("usage", import.meta.url), JSON.stringify(process.resourceUsage()) + "\\n"));
}`;

interface Usage {
  wallSeconds: number;
  cpuSeconds: number;
  /** Summed over the command's processes. */
  peakMegabytes: number;
}

function measure(folder: string, args: string[]): Usage {
  const probe = join(folder, "probe.mjs");
  const log = join(folder, "usage");
  writeFileSync(probe, USAGE_PROBE);
  writeFileSync(log, "");
  const env = { ...process.env, NODE_OPTIONS: `--import=${pathToFileURL(probe)}` };
  const started = performance.now();
  const { status, stderr } = spawnSync(process.execPath, args, { cwd: folder, env, encoding: "utf8" });
  const wallSeconds = (performance.now() - started) / 1000;
  if (status !== 0) throw new Error(`${args.join(" ")} failed:\n${stderr}`);
  const lines = readFileSync(log, "utf8").trim().split("\n");
  const total = (read: (usage: NodeJS.ResourceUsage) => number): number =>
    lines.reduce((sum, line) => sum + read(JSON.parse(line)), 0);
  return {
    wallSeconds,
    cpuSeconds: total((usage) => usage.userCPUTime + usage.systemCPUTime) / 1e6,
    peakMegabytes: total((usage) => usage.maxRSS) / 1024,
  };
}

function generateTable(path: string, arms: number): void {
  const random = seededRandom("analysis", arms);
  writeFileSync(path, "task,harness,model,repeat,passed,cost_usd,tokens,seconds,category\n");
  let lines: string[] = [];
  for (let task = 0; task < ROWS / REPEATS / arms; task++) {
    const ease = random();
    for (let trial = 0; trial < arms * REPEATS; trial++) {
      const tokens = Math.round(20_000 * Math.exp(3 * random()));
      const labels = `task-${task},arm-${trial % arms},model,${1 + Math.floor(trial / arms)}`;
      const spent = `${tokens / 1e6},${tokens},${(600 * random()).toFixed(1)}`;
      lines.push(`${labels},${Number(random() < ease)},${spent},category-${task % 12}\n`);
    }
    if (lines.length < 10_000) continue;
    appendFileSync(path, lines.join(""));
    lines = [];
  }
  appendFileSync(path, lines.join(""));
}

async function largestPair(path: string): Promise<{ rows: number; flags: string[] }> {
  const { rows } = await readResults(path);
  const arms = summariseArms(rows).sort((a, b) => b.trials - a.trials);
  for (const { harness, model } of arms) {
    const other = arms.find((arm) => arm.model === model && arm.harness !== harness);
    if (other)
      return { rows: rows.length, flags: ["--model", model, "--control", harness, "--treatment", other.harness] };
  }
  throw new InputError(`${path} has no two harnesses on one model.`);
}

async function main(table: string | undefined, folder: string): Promise<void> {
  const rows: string[][] = [];
  const time = (data: string, command: string, args: string[], runs = RUNS): void => {
    console.error(`${data}: ${command}`);
    const usages = Array.from({ length: runs }, () => measure(folder, args));
    const median = (key: keyof Usage): number =>
      usages.map((usage) => usage[key]).sort((a, b) => a - b)[Math.floor(runs / 2)] ?? 0;
    const seconds = [median("wallSeconds"), median("cpuSeconds")].map((value) => `${value.toFixed(1)} s`);
    rows.push([data, command, ...seconds, `${whole(Math.round(median("peakMegabytes")))} MB`]);
  };
  const timeCompare = (data: string, flags: string[]): void => {
    time(data, "compare, installed", [...installed("compare"), ...flags]);
    time(data, "compare, under tsx", [...underTsx("compare"), ...flags]);
  };

  if (table) {
    const pair = await largestPair(table);
    timeCompare(`${basename(table)}, ${whole(pair.rows)} rows`, ["--from", resolve(table), ...pair.flags]);
  }
  const pair = ["--control", "arm-0", "--treatment", "arm-1"];
  const path = join(folder, "million.csv");
  for (const arms of [40, 2]) {
    const data = `${whole(ROWS)} rows, ${arms} arms`;
    generateTable(path, arms);
    timeCompare(data, ["--from", path, ...pair]);
    if (arms > 2) continue;
    // Only the first import has anything to add.
    time(data, "import", [...installed("import"), path, "--name", "stored"], 1);
    time(data, "compare the stored run", [...installed("compare"), "--from", "stored", ...pair]);
  }
  console.log(blockMarkdown({ kind: "table", headers: ["Data", "Command", "Wall", "CPU", "Peak memory"], rows }));
  const machine = `${cpus().length} × ${cpus()[0]?.model}, load ${loadavg()[0]?.toFixed(1)}`;
  console.log(`\nMedians of ${RUNS} runs; the import ran once. Node ${process.versions.node} on ${machine}.`);
}

const folder = mkdtempSync(join(tmpdir(), "harness-lab-bench-"));
try {
  await main(process.argv[2], folder);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
