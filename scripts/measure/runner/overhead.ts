/**
 * What the runner itself costs, with an instant model.
 *
 *   npx tsc -p tsconfig.build.json
 *   npx tsx scripts/measure/runner/overhead.ts --image NAME [--parts container scale steps help]
 */
import { tmpdir } from "node:os";
import { resolve } from "node:path";
import { Command, Option } from "commander";
import { median } from "simple-statistics";
import type { SandboxKind } from "../../../harness/sandboxes/registry.js";
import { InputError } from "../../../lib/errors.js";
import { costAlone, costInRun, type Pair } from "./container-cost.js";
import { execute, type Launch, measure } from "./contender.js";
import { steadyMsPerTrial } from "./endpoint.js";
import { harnessLab, installed, peakMebibytes } from "./harness-lab.js";
import { stepCost } from "./step-cost.js";
import { engineWith, fail, showMachine, showTable, whole } from "./terminal.js";
import { COMMANDS } from "./workload.js";

interface Flags {
  image: string;
  parts: (keyof typeof PARTS)[];
  sandbox: SandboxKind;
  pairs: number;
  sizes?: number[];
  commands: number;
  concurrency: number;
  profile?: string;
}

const SIZES = [200, 2000];
const TRIAL_LENGTHS = [40, 400];
/** Equal for both lengths, so that both have had as long to warm up. */
const TOTAL_STEPS = 1200;
const ROUNDS = 3;
const LAUNCHES = 9;

const milliseconds = (value: number): string => `${value.toFixed(value < 100 ? 1 : 0)} ms`;

async function showContainer({ image, pairs }: Flags): Promise<void> {
  const docker = await engineWith(image);
  const row = (label: string, { trialMs, bareMs, leanMs }: Pair): string[] => [
    label,
    milliseconds(trialMs),
    milliseconds(bareMs),
    `${(trialMs / bareMs).toFixed(2)}×`,
    milliseconds(leanMs),
    `${(trialMs / leanMs).toFixed(2)}×`,
  ];
  showTable(
    `A graded trial of ${COMMANDS} commands, alternating with a bare container's create, start and remove`,
    ["Trial", "Time", "Bare container", "Ratio", "With NetworkDisabled", "Ratio"],
    [
      row("In a run, removed while the next starts", await costInRun(docker, image, ROUNDS, Math.ceil(pairs / ROUNDS))),
      row("Alone, with its removal", await costAlone(docker, image, pairs)),
    ],
  );
}

async function showScale({ image, sandbox, sizes = SIZES, commands, concurrency, profile }: Flags): Promise<void> {
  if (Math.min(...sizes) < 2 * concurrency) throw new InputError("Each size must be at least twice --concurrency.");
  const contender = harnessLab(sandbox, profile ? ["--cpu-prof", `--cpu-prof-dir=${resolve(profile)}`] : []);
  const rows: string[][] = [];
  for (const trials of sizes) {
    const run = await measure(contender, { image, trials, commands, concurrency });
    const times = [run.wallMs / trials, steadyMsPerTrial(run.tally, concurrency)].map(milliseconds);
    rows.push([String(trials), ...times, `${peakMebibytes(run).toFixed(0)} MiB`]);
  }
  showTable(
    `Trials of ${commands} commands in ${sandbox}, ${concurrency} at a time`,
    ["Trials", "Wall time per trial", "Without start-up and report", "Peak memory"],
    rows,
  );
}

async function showSteps({ image, sandbox }: Flags): Promise<void> {
  const rows: string[][] = [];
  for (const commands of TRIAL_LENGTHS) {
    const workload = { image, commands, trials: TOTAL_STEPS / commands };
    const { stepMs, sendingMs } = await stepCost(harnessLab(sandbox), workload);
    rows.push([String(commands), ...[stepMs, sendingMs, stepMs - sendingMs].map(milliseconds)]);
  }
  showTable(`Time per step in ${sandbox}`, ["Steps", "A step", "Sending its request alone", "The rest"], rows);
}

async function showHelp(): Promise<void> {
  const launches: [string, Launch][] = [
    ["harness-lab --help", installed(["--help"])],
    ["harness-lab compare --help", installed(["compare", "--help"])],
    ["node doing nothing", { program: process.execPath, args: ["-e", ""] }],
  ];
  const rows: string[][] = [];
  for (const [label, launch] of launches) {
    const times: number[] = [];
    for (let count = 0; count < LAUNCHES; count++) {
      const began = performance.now();
      await execute(launch, tmpdir());
      times.push(performance.now() - began);
    }
    rows.push([label, milliseconds(median(times)), milliseconds(Math.max(...times))]);
  }
  showTable(`Launch to exit, ${LAUNCHES} times each`, ["Command", "Median", "Slowest"], rows);
}

const PARTS = { container: showContainer, scale: showScale, steps: showSteps, help: showHelp };

async function main(flags: Flags): Promise<void> {
  showMachine();
  for (const part of flags.parts) await PARTS[part](flags);
}

const names = Object.keys(PARTS);
const sandboxes: SandboxKind[] = ["docker", "bubblewrap", "host"];
const program = new Command("overhead")
  .requiredOption("--image <name>", "an image with bash that the engine already has")
  .addOption(new Option("--parts <part...>", "what to measure").choices(names).default(names))
  .addOption(new Option("--sandbox <kind>", "for scale and steps").choices(sandboxes).default("docker"))
  .option("--pairs <n>", "container: trials, and bare containers, in each row", whole, 15)
  .option("--sizes <n...>", `scale: trials in each run (default: ${SIZES.join(" ")})`, (text, sizes?: number[]) => [
    ...(sizes ?? []),
    whole(text),
  ])
  .option("--commands <n>", "scale: commands in each trial", whole, COMMANDS)
  .option("--concurrency <n>", "scale: trials at once", whole, 4)
  .option("--profile <dir>", "scale: write each run's CPU profile here");

await main(program.parse().opts<Flags>()).catch(fail);
