import { isNamed } from "../../../../analysis/compare/arm-labels.js";
import type { ArmInfo, GridPage, GridTrial } from "../../pages.js";
import type { Route } from "../../routes.js";
import { matches } from "../controls.js";

export interface Column extends ArmInfo {
  /** Its place in the page's arms. */
  at: number;
  /** The place of its control, if that is another arm. */
  control: number | null;
  /** Over the rows shown. */
  rate: number | null;
  /** The most trials in one of its cells. */
  repeats: number;
}

export type Row = GridPage["tasks"][number] & {
  /** By an arm's place in the page, in order of repeat. */
  cells: GridTrial[][];
  /** Over the columns shown. */
  rate: number | null;
};

export interface Matrix {
  columns: Column[];
  rows: Row[];
}

function passRate(trials: GridTrial[]): number | null {
  const graded = trials.filter(([, , , passed]) => passed !== null);
  return graded.length === 0 ? null : graded.filter(([, , , passed]) => passed).length / graded.length;
}

/** Each cell counts once, as each task does in the reports. */
function meanRate(cells: GridTrial[][]): number | null {
  const rates = cells.flatMap((cell) => passRate(cell) ?? []);
  return rates.length === 0 ? null : rates.reduce((sum, rate) => sum + rate) / rates.length;
}

export function cellsOf({ tasks, arms, trials }: GridPage): GridTrial[][][] {
  const cells = tasks.map(() => arms.map((): GridTrial[] => []));
  for (const trial of trials.toSorted((a, b) => a[2] - b[2])) cells[trial[0]]?.[trial[1]]?.push(trial);
  return cells;
}

/** The chosen control, and the chosen model if it is one of the run's. */
export function settingsOf({ arms, control }: GridPage, route: Route): { control: string; model: string } {
  const model = arms.find((arm) => arm.model === route.model)?.model ?? "";
  return { control: route.control ?? control.value, model };
}

/** The place of the control for an arm on `model`: the harness on that model, or the one arm named `HARNESS@MODEL`. */
function placeOf(arms: ArmInfo[], control: string, model: string): number {
  const isHarness = arms.some(({ harness }) => harness === control);
  return arms.findIndex((arm) => isNamed(arm, control) && (!isHarness || arm.model === model));
}

function isShown(show: string | undefined, cells: GridTrial[][]): boolean {
  if (show === "differ") return new Set(cells.map(passRate).filter((rate) => rate !== null)).size > 1;
  if (show === "ungraded") return cells.flat().some(([, , , passed]) => passed === null);
  if (show === "failed") return cells.flat().some(([, , , passed]) => passed === false);
  return show === "unsolved" ? passRate(cells.flat()) === 0 : true;
}

/** What the route's filters leave of the grid, in its order. Commas separate the arms that are searched for. */
export function matrixOf(page: GridPage, cells: GridTrial[][][], route: Route): Matrix {
  const { control, model } = settingsOf(page, route);
  const searches = (route.arms ?? "").split(",").filter((search) => search.trim());
  const arms = page.arms
    .map((arm, at) => ({ ...arm, at }))
    .filter((arm) => searches.length === 0 || searches.some((search) => matches(search, arm.harness, arm.model)))
    .filter((arm) => !model || arm.model === model);
  const rows = page.tasks.flatMap((task, place): Row[] => {
    const all = cells[place] ?? [];
    const shown = arms.map(({ at }) => all[at] ?? []);
    const isWanted =
      matches(route.search, task.name, task.category, task.split) &&
      (!route.category || task.category === route.category) &&
      (!route.split || task.split === route.split) &&
      isShown(route.show, shown);
    return isWanted ? [{ ...task, cells: all, rate: meanRate(shown) }] : [];
  });
  const columns = arms.map((arm): Column => {
    const sibling = placeOf(page.arms, control, arm.model);
    const own = rows.map((row) => row.cells[arm.at] ?? []);
    const repeats = own.reduce((most, cell) => Math.max(most, cell.length), 1);
    return { ...arm, repeats, rate: meanRate(own), control: sibling < 0 || sibling === arm.at ? null : sibling };
  });
  if (route.order === "rate") {
    rows.sort((a, b) => (a.rate ?? 2) - (b.rate ?? 2));
    columns.sort((a, b) => (b.rate ?? -1) - (a.rate ?? -1));
  }
  return { columns, rows };
}
