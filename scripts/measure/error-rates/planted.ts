import { attribute } from "../../../analysis/ablation/attribution.js";
import { planSubsets } from "../../../analysis/ablation/subsets.js";
import { assessTransfer, type TransferClass } from "../../../analysis/transfer/transfer.js";
import { seededRandom } from "../../../lib/random.js";
import { ARMS, averageOver, covers, simulateArm } from "./trials.js";

/** `a` adds 15 points, `b` 5, and the two together 20 more. The other components do nothing. */
export function attributionRates(components: string[], tasks: number, repeats: number, draws: number) {
  const random = seededRandom("attribution", components.length, tasks);
  return averageOver(draws, (seed) => {
    const base = Array.from({ length: tasks }, () => 0.6 * random());
    const rows = planSubsets(components, { seed }).subsets.flatMap((subset) => {
      const a = Number(subset.includes("a"));
      const b = Number(subset.includes("b"));
      const chances = base.map((chance) => chance + 0.15 * a + 0.05 * b + 0.2 * a * b);
      return simulateArm(chances, repeats, { harness: subset.join("+") }, random);
    });
    const found = attribute(rows, { components, subsetOf: (row) => row.harness.split("+").filter(Boolean) });
    const [a, b, ...inert] = found.components;
    const interaction = found.interactions.find(({ names }) => names.join() === "a,b");
    return {
      bothFound: a?.verdict === "better" && b?.verdict === "better",
      sharesCovered: (Number(covers(a, 0.25)) + Number(covers(b, 0.15))) / 2,
      interactionFound: interaction?.verdict === "better",
      inertCredited: inert.some(({ verdict }) => verdict === "better" || verdict === "worse"),
      harmfulSubsetChosen: !["a", "b"].every((name) => found.smallestSubset?.components.includes(name)),
    };
  });
}

interface TransferCase {
  deserves: TransferClass;
  /** On the source model, then on each unseen one. */
  effects: number[];
  tasks: number;
  repeats: number;
}

export const TRANSFER_CASES: TransferCase[] = [
  { deserves: "GENERAL", effects: [0.2, 0.15, 0.15], tasks: 89, repeats: 3 },
  { deserves: "MODEL_SPECIFIC", effects: [0.25, 0, 0], tasks: 89, repeats: 3 },
  { deserves: "NEGATIVE_TRANSFER", effects: [0.2, 0.1, -0.2], tasks: 89, repeats: 3 },
  { deserves: "NO_EFFECT", effects: [0, 0, 0], tasks: 600, repeats: 5 },
  { deserves: "INCONCLUSIVE", effects: [0.02, 0.02, 0.02], tasks: 20, repeats: 1 },
];

export function transferRate({ deserves, effects, tasks, repeats }: TransferCase, draws: number): number {
  const random = seededRandom("transfer", deserves);
  return averageOver(draws, () => {
    const base = Array.from({ length: tasks }, () => 0.2 + 0.55 * random());
    const rows = effects.flatMap((effect, at) => {
      const model = `model-${at}`;
      const changed = base.map((chance) => chance + effect);
      return simulateArm(base, repeats, { model }, random).concat(
        simulateArm(changed, repeats, { model, harness: ARMS.treatment }, random),
      );
    });
    return { right: assessTransfer(rows, { ...ARMS, sourceModel: "model-0" }).classification === deserves };
  }).right;
}
