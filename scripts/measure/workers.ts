/** The queue's scaling, cost and memory. Usage: npx tsx scripts/measure/workers.ts PART [flags]. It needs redis-server. */
import { Argument, Command } from "commander";
import { plural } from "../../lib/text/wording.js";
import { withFolder } from "./runner/contender.js";
import { fail, showMachine, showTable, whole } from "./runner/terminal.js";
import { cost, mebibytes, planned } from "./workers/cost.js";
import { runTrials, type Sample } from "./workers/rig.js";

async function scaling(trialsEach: number, sandbox: string): Promise<void> {
  const rates: [command: number, steady: number][] = [];
  const rows: string[][] = [];
  for (const workers of [1, 4]) {
    const trials = trialsEach * workers;
    const setup = { trials, calls: 20, delayMs: 200, workers, concurrency: 1, sandbox };
    const { wallMs, endingsMs } = await withFolder((folder) => runTrials(setup, folder));
    // From the end of the first round to the end of the last: whole cycles, with grading and the next start.
    const steadyMs = (endingsMs.at(-1) ?? 0) - (endingsMs[workers - 1] ?? 0);
    const own: [number, number] = [(60_000 * trials) / wallMs, (60_000 * (trials - workers)) / steadyMs];
    rates.push(own);
    const cells = own.flatMap((rate, at) => [rate.toFixed(1), (rate / (rates[0]?.[at] ?? rate)).toFixed(2)]);
    rows.push([String(workers), String(trials), ...cells]);
  }
  const headers = ["Workers", "Trials", "Trials a minute", "Ratio", "Without start-up", "Ratio"];
  showTable(`20 calls of 200 ms a trial, in ${sandbox}, one trial at a time on each worker`, headers, rows);
}

async function memory(trials: number, calls: number, sandbox: string, queue: boolean): Promise<void> {
  const marks = Array.from({ length: 10 }, (_, at) => Math.ceil((trials * (at + 1)) / 10));
  const setup = { trials, calls, workers: queue ? 2 : 0, concurrency: queue ? 2 : 4, sandbox, marks, collect: true };
  const { samples, wallMs, peakRss } = await withFolder((folder) => runTrials(setup, folder));
  const columnsOf = ({ coordinator, workers, redis }: Sample): number[] => [
    ...[coordinator, ...workers].flatMap(({ heap, rss }) => [heap, rss]),
    ...(queue ? [redis("used_memory")] : []),
  ];
  const names = queue ? ["Coordinator", "Worker 1", "Worker 2"] : ["Process"];
  const [half, last] = [samples[Math.floor(samples.length / 2) - 1], samples.at(-1)] as [Sample, Sample];
  const growth = columnsOf(last).map((bytes, at) => (bytes - (columnsOf(half)[at] ?? 0)) / (last.trial - half.trial));
  showTable(
    `MiB over ${trials} graded trials of ${plural(calls, "call")}, in ${sandbox}. The heap is read after a collection`,
    ["Trial", ...names.flatMap((name) => [`${name}, heap`, "Resident"]), ...(queue ? ["Redis"] : [])],
    [
      ...samples.map((sample) => [String(sample.trial), ...columnsOf(sample).map(mebibytes)]),
      ["Bytes a trial, second half", ...growth.map((bytes) => bytes.toFixed(0))],
    ],
  );
  console.log(
    `It took ${(wallMs / 1000).toFixed(0)} s. With its report, the command peaked at ${mebibytes(peakRss)} MiB.`,
  );
}

const command = new Command("scripts/measure/workers.ts")
  .addArgument(new Argument("<part>").choices(["scaling", "cost", "planned", "memory"]))
  .option("--trials <number>", "by default 12 a worker for scaling, and 400, 1000000 and 10000 for the others", whole)
  .option("--sandbox <kind>", "by default host for memory, and else bubblewrap")
  .option("--calls <number>", "for memory: model calls in a trial, of which all but the last run a command", whole, 1)
  .option("--no-queue", "for memory: run the trials in one process")
  .parse();
const { trials, calls, sandbox, queue } = command.opts<{
  calls: number;
  trials?: number;
  sandbox?: string;
  queue: boolean;
}>();
const PARTS: Record<string, () => Promise<void>> = {
  scaling: () => scaling(trials ?? 12, sandbox ?? "bubblewrap"),
  cost: () => cost(trials ?? 400, sandbox ?? "bubblewrap"),
  planned: () => planned(trials ?? 1_000_000, sandbox ?? "bubblewrap"),
  memory: () => memory(trials ?? 10_000, calls, sandbox ?? "host", queue),
};
showMachine();
await PARTS[command.args[0] ?? ""]?.().catch(fail);
