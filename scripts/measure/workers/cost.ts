import { cpSync, statSync } from "node:fs";
import { join } from "node:path";
import { ingest } from "../../../store/database/ingest.js";
import { createStore, databasePath, journalPath } from "../../../store/paths.js";
import { withFolder } from "../runner/contender.js";
import { showTable } from "../runner/terminal.js";
import { RUN, runTrials, type Sample } from "./rig.js";

const kB = (bytes: number): string => `${(bytes / 1000).toFixed(1)} kB`;
const ms = (time: number): string => `${time.toFixed(1)} ms`;
export const mebibytes = (bytes: number): string => (bytes / 2 ** 20).toFixed(1);

/** Reads the whole journal into a fresh store, whose making is not counted. */
async function ingestCost(journal: string, store: string): Promise<{ bytes: number; cpuMs: number; wallMs: number }> {
  createStore(store);
  await ingest(store, []);
  cpSync(journal, journalPath(store, RUN));
  const empty = statSync(databasePath(store)).size;
  const cpu = process.cpuUsage();
  const began = performance.now();
  await ingest(store, [RUN]);
  const wallMs = performance.now() - began;
  const { user, system } = process.cpuUsage(cpu);
  return { bytes: statSync(databasePath(store)).size - empty, cpuMs: (user + system) / 1000, wallMs };
}

/** What one more trial costs. The first fifth of the run is left out, as it holds start-up and warm-up. */
export function cost(trials: number, sandbox: string): Promise<void> {
  return withFolder(async (folder) => {
    const marks = [Math.ceil(trials / 5), trials];
    const { samples } = await runTrials(
      { trials, calls: 20, workers: 2, concurrency: 4, sandbox, wordy: true, marks },
      folder,
    );
    const [first, last] = samples as [Sample, Sample];
    const each = (figure: (sample: Sample) => number): number =>
      (figure(last) - figure(first)) / (last.trial - first.trial);
    const inRedis = (...fields: string[]): number =>
      each(({ redis }) => fields.reduce((sum, one) => sum + redis(one), 0));
    const journal = journalPath(join(folder, "store"), RUN);
    const stored = await ingestCost(journal, join(folder, "copy"));
    showTable(
      `The cost of a trial of 20 calls, from ${trials} trials on 2 workers of 4 slots`,
      ["Where", "What", "A trial"],
      [
        ["Redis", "Commands, with those inside scripts", inRedis("total_commands_processed").toFixed(0)],
        ["Redis", "Bytes in", kB(inRedis("total_net_input_bytes"))],
        ["Redis", "Bytes out", kB(inRedis("total_net_output_bytes"))],
        ["Redis", "CPU", ms(1000 * inRedis("used_cpu_sys", "used_cpu_user"))],
        ["Redis", "Peak memory of the whole run", `${mebibytes(last.redis("used_memory_peak"))} MiB`],
        ["Coordinator", "CPU, with its ingest every 10 s", ms(each(({ coordinator }) => coordinator.cpuMs))],
        ["Coordinator", "Journal", kB(statSync(journal).size / trials)],
        [
          "Workers",
          "CPU, without the sandboxes",
          ms(each(({ workers }) => workers.reduce((sum, one) => sum + one.cpuMs, 0))),
        ],
        ["DuckDB", "File", kB(stored.bytes / trials)],
        ["DuckDB", "Ingest, CPU", ms(stored.cpuMs / trials)],
        ["DuckDB", "Ingest, time", ms(stored.wallMs / trials)],
      ],
    );
  });
}

/** The coordinator of a real run, read when its first trial starts. */
export async function planned(trials: number, sandbox: string): Promise<void> {
  const rows: string[][] = [];
  for (const size of [100, trials]) {
    const setup = {
      trials: size,
      calls: 2,
      workers: 1,
      concurrency: 1,
      sandbox,
      marks: [1],
      collect: true,
      abandon: true,
    };
    const { samples } = await withFolder((folder) => runTrials(setup, folder));
    const { heap, peakRss, cpuMs } = (samples[0] as Sample).coordinator;
    rows.push([String(size), mebibytes(heap), mebibytes(peakRss), (cpuMs / 1000).toFixed(1)]);
  }
  showTable("The coordinator at its first trial", ["Trials planned", "Heap, MiB", "Peak memory, MiB", "CPU, s"], rows);
}
