import { differenceInterval, rateInterval, ratioInterval } from "../../../analysis/stats/interval.js";
import type { Size } from "../../../analysis/stats/power.js";
import { type Random, seededRandom } from "../../../lib/random.js";
import { averageOver, covers, standardNormal } from "./trials.js";

/** Kinds of task: how common each is, and its chance of passing in each arm. */
type Population = [share: number, control: number, treatment: number][];

export const POPULATIONS: Record<string, Population> = {
  "No effect": [
    [0.25, 0.05, 0.05],
    [0.35, 0.5, 0.5],
    [0.4, 0.95, 0.95],
  ],
  "A broad gain": [
    [0.25, 0.05, 0.15],
    [0.35, 0.5, 0.7],
    [0.4, 0.95, 0.97],
  ],
  "Gains and losses": [
    [0.2, 0.1, 0.9],
    [0.1, 0.9, 0.1],
    [0.7, 0.6, 0.6],
  ],
  "At the ceiling": [
    [0.9, 1, 0.99],
    [0.1, 0.9, 0.7],
  ],
  "2% of tasks flip": [
    [0.02, 0, 1],
    [0.98, 1, 1],
  ],
  "10% of tasks flip": [
    [0.1, 1, 0],
    [0.9, 1, 1],
  ],
  "Rare flips among flaky tasks": [
    [0.03, 1, 0],
    [0.97, 0.95, 0.95],
  ],
};

export function sizesOf(tasks: number[], repeats: number[]): Size[] {
  return tasks.flatMap((count) => repeats.map((each) => ({ tasks: count, repeats: each })));
}

/** How often the intervals for the difference, and for the treatment's own rate, hold the population's value. */
export function passRateCoverage(
  population: Population,
  { tasks, repeats }: Size,
  draws: number,
): Record<"difference" | "rate", number> {
  const random = seededRandom("coverage", tasks, repeats);
  const trueDifference = population.reduce(
    (total, [share, control, treatment]) => total + share * (treatment - control),
    0,
  );
  const trueRate = population.reduce((total, [share, , treatment]) => total + share * treatment, 0);
  const observe = (chance: number): number => {
    if (chance === 0 || chance === 1) return chance;
    let passes = 0;
    for (let repeat = 0; repeat < repeats; repeat++) if (random() < chance) passes++;
    return passes / repeats;
  };
  return averageOver(draws, () => {
    const kinds = Array.from({ length: tasks }, () => drawKind(population, random));
    const rates = kinds.map(([, , treatment]) => observe(treatment));
    const differences = kinds.map(([, control], task) => (rates[task] ?? 0) - observe(control));
    return {
      difference: covers(differenceInterval(differences), trueDifference),
      rate: covers(rateInterval(rates), trueRate),
    };
  });
}

function drawKind(population: Population, random: Random): Population[number] {
  let left = random();
  for (const kind of population) {
    left -= kind[0];
    if (left < 0) return kind;
  }
  return population[0] ?? [1, 0, 0];
}

/** Log-normal token counts, which differ by a factor of e between tasks and between trials, and a true ratio of 1.3. */
export function ratioCoverage(tasks: number, draws: number): number {
  const random = seededRandom("ratio", tasks);
  const logNormal = (): number => Math.exp(standardNormal(random));
  return averageOver(draws, () => {
    const sizes = Array.from({ length: tasks }, logNormal);
    const arm = (factor: number): number[] => sizes.map((size) => factor * size * logNormal());
    return { covered: covers(ratioInterval(arm(1), arm(1.3)), 1.3) };
  }).covered;
}
