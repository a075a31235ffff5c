// What forking saves, and whether it biases anything: npx tsx scripts/measure/forking.ts [experiments]
import { mean, sampleStandardDeviation, sampleVariance } from "simple-statistics";
import { percent } from "../../lib/text/wording.js";
import { ablateIn, compareIn, type Experiment } from "./forking/experiments.js";
import { truthOf, type World } from "./forking/world.js";

const count = Number(process.argv[2] ?? 40);
const world: World = { tasks: 30, steps: 20, rescue: 0.1, temporaryEvery: 10 };
const truth = truthOf(world);

function withError(values: number[]): string {
  const error = sampleStandardDeviation(values) / Math.sqrt(values.length);
  return `${(100 * mean(values)).toFixed(1)} ± ${(100 * error).toFixed(1)}`;
}

function summarise(experiments: Experiment[]) {
  const rates = experiments.map(({ comparison }) => comparison.passRate);
  const tokens = mean(experiments.map(({ tokensBought }) => tokensBought));
  const variance = sampleVariance(rates.map(({ delta }) => delta));
  const calls = mean(experiments.map((experiment) => experiment.calls));
  const cells = {
    Calls: calls.toFixed(0),
    "Tokens bought": tokens.toFixed(0),
    "Control, %": withError(rates.map(({ control }) => control)),
    "Treatment, %": withError(rates.map(({ treatment }) => treatment)),
    "Effect, points": withError(rates.map(({ delta }) => delta)),
    "SD of the estimate, points": (100 * Math.sqrt(variance)).toFixed(1),
    "Interval width, points": (100 * mean(rates.map(({ low, high }) => high - low))).toFixed(1),
    Coverage: percent(mean(rates.map(({ low, high }) => Number(low <= truth.effect && truth.effect <= high)))),
  };
  return { cells, calls, price: tokens * variance };
}

async function series(fork: boolean): Promise<ReturnType<typeof summarise>> {
  const experiments: Experiment[] = [];
  for (let seed = 1; seed <= count; seed++) experiments.push(await compareIn(world, { seed, fork }));
  return summarise(experiments);
}

const forked = await series(true);
const unforked = await series(false);
console.log(`${count} experiments of ${world.tasks} tasks each way, with a scripted model. ± is a standard error.`);
console.log(`Truth: control ${percent(truth.control)}, treatment ${percent(truth.treatment)}.\n`);
console.log("| | Forked | `--no-fork` |\n|---|---|---|");
for (const [name, value] of Object.entries(forked.cells))
  console.log(`| ${name} | ${value} | ${Reflect.get(unforked.cells, name)} |`);
console.log(`\nA comparison makes ${percent(forked.calls / unforked.calls)} of the calls.`);
console.log(
  `The price of an answer (tokens bought × variance) is ${(unforked.price / forked.price).toFixed(1)} times lower.`,
);

const tree = await ablateIn(world, { fork: true });
const flat = await ablateIn(world, { fork: false });
console.log(
  `An ablation of three late components makes ${percent(tree.calls / flat.calls)} of the calls (${tree.calls} of ${flat.calls}).`,
);
