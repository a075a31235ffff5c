/**
 * Prints the figures on small runs that docs/statistics.md holds. Every draw is seeded.
 *
 *   npx tsx scripts/measure/small-runs.ts TABLE [DRAWS] [rates|price|advice]
 *
 * TABLE is an outcome table with at least four repeats of each task.
 */
import { SCOPES } from "../../analysis/stats/scope.js";
import { percent, whole } from "../../lib/text/wording.js";
import { readResults } from "../../store/formats/read.js";
import {
  adviceRates,
  autoCompareRates,
  autoGateRates,
  extendedRates,
  forecastRate,
  powerAndPrice,
  type Scenario,
  tokenCoverage,
  withTokens,
} from "./error-rates/small-runs.js";
import { completeSubmissions } from "./error-rates/splits.js";
import { showTable } from "./error-rates/table.js";

const [path = "", count = "1000", only] = process.argv.slice(2);
const submissions = completeSubmissions((await readResults(path)).rows);
const priced = withTokens(submissions);
const draws = Number(count);
const TASK_COUNTS = [10, 20, 30];

type Row = (string | number)[];

async function rowOf(label: string, cell: (tasks: number) => Promise<number>): Promise<Row> {
  const row: Row = [label];
  for (const tasks of TASK_COUNTS) row.push(await cell(tasks));
  return row;
}

async function targetRows(): Promise<Row[]> {
  const cells = new Map<number, (Scenario & Awaited<ReturnType<typeof autoCompareRates>>)[]>();
  const gates = new Map<string, Awaited<ReturnType<typeof autoGateRates>>>();
  for (const tasks of TASK_COUNTS) {
    const conditions = [{}, { replay: true }, { outages: 0.01 }, { shared: 0.5 }];
    const scenarios: Scenario[] = [
      ...conditions.map((condition) => ({ tasks, draws, change: 0, ...condition })),
      { tasks, draws, change: 0.15 },
      { tasks, draws, change: "real pair" },
      { tasks, draws, change: "real pair", replay: true },
    ];
    const ofSize = [];
    for (const scenario of scenarios)
      for (const scope of SCOPES) ofSize.push({ ...scenario, ...(await autoCompareRates(priced, scenario, scope)) });
    cells.set(tasks, ofSize);
  }
  const unchanged = (tasks: number) => cells.get(tasks)?.filter(({ change }) => change === 0) ?? [];
  const gate = async (scenario: Omit<Scenario, "draws">) => {
    const key = JSON.stringify(scenario);
    const rates = gates.get(key) ?? (await autoGateRates(priced, { ...scenario, draws }));
    gates.set(key, rates);
    return rates;
  };
  const worstCoverage = (which: "coversThese" | "coversSimilar") => async (tasks: number) =>
    Math.min(...(cells.get(tasks) ?? []).map((cell) => cell[which]));
  const extended = (first: number | "auto") => async (tasks: number) =>
    (await extendedRates(priced, { tasks, draws, change: 0, outages: 0.01 }, first)).differs;
  return [
    await rowOf("False verdicts on these tasks, worst case", async (tasks) =>
      Math.max(...unchanged(tasks).map((cell) => cell.differsOnThese)),
    ),
    await rowOf("False verdicts on similar tasks, worst case", async (tasks) =>
      Math.max(...unchanged(tasks).map((cell) => cell.differsOnSimilar)),
    ),
    await rowOf("False verdicts after auto and up to 7 extensions", extended("auto")),
    await rowOf("False verdicts after 2 repeats and up to 7 extensions", extended(2)),
    await rowOf("Coverage on these tasks, worst case", worstCoverage("coversThese")),
    await rowOf("Coverage on similar tasks, worst case", worstCoverage("coversSimilar")),
    await rowOf("Coverage of the token ratio on these tasks", async (tasks) => {
      return (await tokenCoverage(priced, { tasks, draws, change: 0 }, "auto")).covered;
    }),
    await rowOf("The gate accepts no change", async (tasks) => (await gate({ tasks, change: 0 })).accept),
    await rowOf("The same, replayed", async (tasks) => (await gate({ tasks, change: 0, replay: true })).accept),
    await rowOf("The same, with 1% outages", async (tasks) => (await gate({ tasks, change: 0, outages: 0.01 })).accept),
    await rowOf("The same, with unknown costs and so equal repeats", async (tasks) => {
      const unpriced = submissions.filter((submission) => !priced.includes(submission));
      return (await autoGateRates(unpriced, { tasks, draws, change: 0 })).accept;
    }),
    await rowOf("The gate rejects no change", async (tasks) => (await gate({ tasks, change: 0 })).reject),
    await rowOf("The gate rejects a 15-point drop", async (tasks) => (await gate({ tasks, change: 0.15 })).reject),
    await rowOf("The gate accepts a 10-point drop", async (tasks) => (await gate({ tasks, change: 0.1 })).accept),
    await rowOf("Real pairs decided on these tasks", async (tasks) => {
      return cells.get(tasks)?.find(({ change }) => change === "real pair")?.differsOnThese ?? Number.NaN;
    }),
  ];
}

async function priceRows(): Promise<Row[]> {
  const scenario = { tasks: 30, change: 0.1, draws };
  const plans = [
    ...[12, 16, 20, 24].map((repeats) => [repeats, "similar-tasks"] as const),
    ...([5, 6, "auto"] as const).map((repeats) => [repeats, "these-tasks"] as const),
  ];
  const rows: Row[] = [];
  for (const [repeats, scope] of plans) {
    const { power, trials } = await powerAndPrice(priced, scenario, repeats, scope);
    rows.push([scope, String(repeats), power, whole(Math.round(trials))]);
  }
  return rows;
}

async function adviceRows(): Promise<Row[]> {
  const rows: Row[] = [];
  for (const scope of SCOPES) {
    const forecast = (tasks: number) => forecastRate(submissions, { tasks, draws: draws / 2 }, 3, scope);
    rows.push(await rowOf(`The forecast drop is found, ${scope}`, forecast));
    const advised = async (tasks: number): Promise<string> => {
      const rates = await adviceRates(submissions, { tasks, change: "real pair", draws: draws / 2 }, 2, scope);
      return `${percent(rates.asAssumed, 0)} (${percent(rates.always, 0)})`;
    };
    const row: Row = [`The advice settles it, ${scope}: where the effect seen was near the truth (in all runs)`];
    for (const tasks of TASK_COUNTS) row.push(await advised(tasks));
    rows.push(row);
  }
  return rows;
}

const sizes = TASK_COUNTS.map((tasks) => `${tasks} tasks`);
const wants = (part: string): boolean => only === undefined || only === part;
const onPriced = `${priced.length} submissions with tokens, ${draws} runs a cell`;
if (wants("rates")) showTable(`--repeats auto: ${onPriced}`, ["", ...sizes], await targetRows());
if (wants("price")) {
  const headers = ["Scope", "Repeats", "Found", "Tokens, in average trials"];
  showTable(`A drop of 10 points on 30 tasks: ${onPriced}`, headers, await priceRows());
}
if (wants("advice")) showTable("Forecasts and advice", ["", ...sizes], await adviceRows());
