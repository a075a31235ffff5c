/**
 * Prints the false-verdict rates of a stored control that docs/statistics.md holds. Every draw is seeded.
 *
 *   npx tsx scripts/measure/stored-control.ts TABLE [DRAWS]
 *
 * TABLE is an outcome table with at least four repeats of each task.
 */
import { percent, points } from "../../lib/text/wording.js";
import { readResults } from "../../store/formats/read.js";
import { storedControlRates } from "./error-rates/small-runs.js";
import { completeSubmissions } from "./error-rates/splits.js";
import { showTable } from "./error-rates/table.js";

const [path = "", count = "1000"] = process.argv.slice(2);
const submissions = completeSubmissions((await readResults(path)).rows);
const SIZES = [
  { tasks: 10, repeats: 10 },
  { tasks: 30, repeats: 3 },
  { tasks: 89, repeats: 5 },
];

const rows: string[][] = [];
for (const drift of [0, 0.02, 0.05, 0.1]) {
  const row = [points(drift)];
  for (const { tasks, repeats } of SIZES) {
    const rates = await storedControlRates(submissions, { tasks, change: drift, draws: Number(count) }, repeats);
    row.push(`${percent(rates.onThese)}, ${percent(rates.onSimilar)} (${percent(rates.withoutAllowance)})`);
  }
  rows.push(row);
}
showTable(
  `False verdicts on these tasks, on similar tasks (on these, without the allowance), ${count} runs a cell`,
  ["Drift", ...SIZES.map(({ tasks, repeats }) => `${tasks} × ${repeats}`)],
  rows,
);
