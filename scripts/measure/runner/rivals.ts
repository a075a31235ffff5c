/**
 * Trials per minute of harness-lab and of other runners, on one engine, image and instant model.
 *
 *   npx tsc -p tsconfig.build.json
 *   npx tsx scripts/measure/runner/rivals.ts --image NAME --mini-swe-agent VENV --inspect VENV --harbor VENV
 *
 * Each VENV holds that tool from PyPI: mini-swe-agent; inspect-ai and openai; harbor. The last two need
 * `docker compose`, and Inspect refuses an engine older than 24.0.6.
 */
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Command } from "commander";
import { InputError, messageOf } from "../../../lib/errors.js";
import { type Contender, measure } from "./contender.js";
import { steadyMsPerTrial } from "./endpoint.js";
import { harnessLab } from "./harness-lab.js";
import { harbor, inspect, miniSweAgent } from "./rival-setups.js";
import { engineWith, fail, showMachine, showTable, whole } from "./terminal.js";
import { COMMANDS, type Workload } from "./workload.js";

interface Flags extends Omit<Workload, "commands"> {
  miniSweAgent?: string;
  inspect?: string;
  harbor?: string;
}

interface Rates {
  label: string;
  seconds: number;
  overall: number;
  steady: number;
}

/** mini-swe-agent exits while its last containers are being removed, which must not slow the next runner. */
const SETTLE_MS = 1000;

async function ratesOf(contender: Contender, workload: Workload): Promise<Rates> {
  const label = `${contender.name} ${await contender.version()}`;
  console.error(`Running ${label}.`);
  const { wallMs, tally } = await measure(contender, workload);
  await sleep(SETTLE_MS);
  const steady = 60_000 / steadyMsPerTrial(tally, workload.concurrency);
  return { label, seconds: wallMs / 1000, overall: (60_000 * workload.trials) / wallMs, steady };
}

async function main(flags: Flags): Promise<void> {
  const { image, trials, concurrency } = flags;
  if (trials < 2 * concurrency) throw new InputError("A steady rate needs --trials of at least twice --concurrency.");
  showMachine();
  await engineWith(image);
  const workload = { image, trials, concurrency, commands: COMMANDS };
  const rivals = [
    ...(flags.miniSweAgent ? [miniSweAgent(resolve(flags.miniSweAgent))] : []),
    ...(flags.inspect ? [inspect(resolve(flags.inspect))] : []),
    ...(flags.harbor ? [harbor(resolve(flags.harbor))] : []),
  ];
  const ours = await ratesOf(harnessLab(), workload);
  const all = [ours];
  for (const rival of rivals) {
    await ratesOf(rival, workload).then(
      (rates) => all.push(rates),
      (error: unknown) => fail(new Error(`${rival.name} has no figure. ${messageOf(error)}`)),
    );
  }
  showTable(
    `${trials} trials of ${COMMANDS} commands, ${concurrency} at a time. Every command, call and result was verified.`,
    ["Runner", "Wall time", "Trials/min", "Ours ÷ this", "Trials/min without start-up", "Ours ÷ this"],
    all.map(({ label, seconds, overall, steady }) => [
      label,
      `${seconds.toFixed(1)} s`,
      overall.toFixed(1),
      `${(ours.overall / overall).toFixed(1)}×`,
      steady.toFixed(1),
      `${(ours.steady / steady).toFixed(1)}×`,
    ]),
  );
}

const program = new Command("rivals")
  .requiredOption("--image <name>", "an image with bash that the engine already has")
  .option("--trials <n>", "for each runner", whole, 12)
  .option("--concurrency <n>", "trials at once", whole, 4)
  .option("--mini-swe-agent <venv>", "a virtual environment with mini-swe-agent")
  .option("--inspect <venv>", "one with inspect-ai and openai")
  .option("--harbor <venv>", "one with harbor");

await main(program.parse().opts<Flags>()).catch(fail);
