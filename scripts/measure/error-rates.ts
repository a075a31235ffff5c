/**
 * Prints the error rates that docs/statistics.md holds. Every draw is seeded.
 *
 *   npx tsx scripts/measure/error-rates.ts [TABLE]
 *
 * TABLE is an outcome table with at least four repeats of each task. Without it, only simulations run.
 */
import { forecastCompare } from "../../analysis/stats/planning.js";
import { InputError } from "../../lib/errors.js";
import { percent, plural, signed } from "../../lib/text/wording.js";
import { readResults } from "../../store/formats/read.js";
import { POPULATIONS, passRateCoverage, ratioCoverage, sizesOf } from "./error-rates/coverage.js";
import { attributionRates, TRANSFER_CASES, transferRate } from "./error-rates/planted.js";
import {
  completeSubmissions,
  fixedSizeRates,
  type Submission,
  spreadBetweenSubmissions,
  stopEarlyRates,
} from "./error-rates/splits.js";
import { showTable } from "./error-rates/table.js";
import { type Loss, ungradedRates } from "./error-rates/ungraded.js";

const TASK_COUNTS = [20, 30, 50, 89, 200, 500];
const SPLITS = 30;

function showCoverage(): void {
  const sizes = sizesOf(TASK_COUNTS, [1, 2, 3, 5]);
  const rows = Object.entries(POPULATIONS).map(([name, population]) => {
    const results = sizes.map((size) => ({ ...size, ...passRateCoverage(population, size, 2000) }));
    const worst = results.reduce((a, b) => (b.difference < a.difference ? b : a));
    return [name, worst.difference, `${worst.tasks} × ${worst.repeats}`, Math.min(...results.map((each) => each.rate))];
  });
  showTable(
    "Worst coverage over 24 sizes, 2,000 draws each",
    ["Population", "Difference", "At tasks × repeats", "One arm's rate"],
    rows,
  );
  showTable(
    "Coverage of a token ratio, 2,000 draws each",
    ["Tasks", ...TASK_COUNTS.map(String)],
    [["Coverage", ...TASK_COUNTS.map((tasks) => ratioCoverage(tasks, 2000))]],
  );
}

function showPlanted(): void {
  const designs = [
    ["abc", 30, 2],
    ["abc", 89, 3],
    ["abcdefg", 89, 3],
  ] as const;
  showTable(
    "Attribution, 400 draws each",
    [
      "Components",
      "Tasks × repeats",
      "Both found",
      "Shares covered",
      "Interaction found",
      "An inert one credited",
      "Smallest subset wrong",
    ],
    designs.map(([names, tasks, repeats]) => {
      const rates = attributionRates([...names], tasks, repeats, 400);
      return [
        String(names.length),
        `${tasks} × ${repeats}`,
        rates.bothFound,
        rates.sharesCovered,
        rates.interactionFound,
        rates.inertCredited,
        rates.harmfulSubsetChosen,
      ];
    }),
  );
  showTable(
    "Transfer, 200 draws each",
    ["Deserved class", "True effects in points, source first", "Tasks × repeats", "Given"],
    TRANSFER_CASES.map((each) => [
      each.deserves,
      each.effects.map((effect) => signed(effect * 100, 0)).join(", "),
      `${each.tasks} × ${each.repeats}`,
      transferRate(each, 200),
    ]),
  );
}

function showSplits(submissions: Submission[]): void {
  const all = submissions[0]?.length ?? 0;
  const counts = [...[10, 30].filter((tasks) => tasks < all), all];
  const dropText = (drop: number): string => (drop === 0 ? "none" : `${Math.round(drop * 100)} points`);
  const scenarios = (tasks: number[], drops: number[]) =>
    tasks.flatMap((count) => drops.map((drop) => ({ tasks: count, drop, draws: SPLITS })));
  showTable(
    `Random splits of ${plural(submissions.length, "submission")} into two arms of 2 repeats, ${SPLITS} splits each`,
    ["Tasks", "Planted drop", "Better", "Worse", "Accept", "Warn", "Reject", "Reject, with a rerun"],
    [...scenarios(counts, [0, 0.15]), ...scenarios([all], [0.1])].map((scenario) => {
      const rates = fixedSizeRates(submissions, scenario);
      return [
        String(scenario.tasks),
        dropText(scenario.drop),
        rates.better,
        rates.worse,
        rates.accept,
        rates.warn,
        rates.reject,
        rates.rejectAfterRerun,
      ];
    }),
  );
  showTable(
    `The same splits of ${all} tasks, stopping early`,
    ["Planted drop", "Better", "Worse", "Trials used by compare", "Accept", "Reject", "Trials used by gate"],
    scenarios([all], [0, 0.1, 0.15]).map((scenario) => {
      const rates = stopEarlyRates(submissions, scenario);
      return [
        dropText(scenario.drop),
        rates.better,
        rates.worse,
        rates.compareTrials,
        rates.accept,
        rates.reject,
        rates.gateTrials,
      ];
    }),
  );
  const { pairs, between, within } = spreadBetweenSubmissions(submissions);
  if (pairs > 0)
    console.log(
      `Over ${plural(pairs, "pair")} on one model: between ${between.toFixed(3)}, within ${within.toFixed(3)}.`,
    );
  const drop = forecastCompare({ tasks: all, repeats: 2 }).detectable ?? 0;
  const { worse } = fixedSizeRates(submissions, { tasks: all, drop, draws: SPLITS / 2 });
  console.log(
    `The drop forecast to be found 80% of the time (${dropText(drop)}) was found ${percent(worse)} of the time.`,
  );
}

function showUngraded(submissions: Submission[]): void {
  const losses: Omit<Loss, "draws">[] = [
    { arm: "treatment", of: "failures", share: 0.09 },
    { arm: "control", of: "failures", share: 0.09 },
    { arm: "treatment", of: "any trials", share: 0.09 },
    { arm: "treatment", of: "passes", share: 0.09 },
    { arm: "treatment", of: "any trials", share: 0.01 },
    { arm: "treatment", of: "any trials", share: 0 },
  ];
  showTable(
    `Splits of graded trials in which one arm then loses grades, ${SPLITS} splits each`,
    [
      "Ungraded",
      "Better",
      "Worse",
      "Accept",
      "Reject",
      "First count alone: better or worse",
      "First count alone: overall passes",
    ],
    losses.map((loss) => {
      const rates = ungradedRates(submissions, { ...loss, draws: SPLITS });
      const label = loss.share === 0 ? "None" : `${percent(loss.share, 0)} of the ${loss.arm}: ${loss.of}`;
      return [label, rates.better, rates.worse, rates.accept, rates.reject, rates.differsLeftOut, rates.acceptLeftOut];
    }),
  );
}

try {
  const [path] = process.argv.slice(2);
  const submissions = path === undefined ? [] : completeSubmissions((await readResults(path)).rows);
  if (path !== undefined && submissions.length === 0)
    throw new InputError(`No arm in ${path} has four trials of every task, nearly all graded.`);
  showCoverage();
  showPlanted();
  if (submissions.length > 0) {
    showUngraded(submissions);
    showSplits(submissions);
  } else console.log("Name an outcome table to measure the rates on real results too.");
} catch (error) {
  if (!(error instanceof InputError)) throw error;
  console.error(error.message);
  process.exitCode = 2;
}
