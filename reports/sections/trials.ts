import type { TrialRow } from "../../analysis/rows.js";
import { countOf, groupBy, inNaturalOrder } from "../../lib/collections.js";
import { listed, whole } from "../../lib/text/wording.js";
import { MAX_CHART_ROWS } from "../charts/frame.js";
import { type GridCell, gridChart } from "../charts/grid.js";
import { type Block, paragraph, section, table } from "../report.js";
import { plainText, shortened } from "../text.js";

type ArmLabel = (row: TrialRow) => string;

/** The task × arm grid. Of too many tasks, it keeps those on which the arms differ most. */
export function taskGridSection(rows: readonly TrialRow[], arms: string[], labelOf: ArmLabel): Block[] {
  const columns = arms.slice(0, MAX_CHART_ROWS);
  const columnOf = new Map(columns.map((arm, column) => [arm, column]));
  const cellsOf = (trials: TrialRow[], row: number): GridCell[] =>
    Array.from(
      groupBy(trials, (trial) => columnOf.get(labelOf(trial)) ?? null),
      ([column, ofArm]) => {
        const graded = countOf(ofArm, (trial) => trial.passed !== null);
        const passed = countOf(ofArm, (trial) => trial.passed === true);
        return { row, column, shade: graded ? passed / graded : null, text: graded ? `${passed}/${graded}` : "?" };
      },
    );
  const tasks = Array.from(
    groupBy(rows, (row) => row.task),
    ([task, trials]) => {
      const shades = cellsOf(trials, 0).flatMap((cell) => cell.shade ?? []);
      const rate = shades.reduce((total, shade) => total + shade, 0) / (shades.length || 1);
      return { task, trials, rate, spread: shades.length ? Math.max(...shades) - Math.min(...shades) : 0 };
    },
  );
  const shown = tasks
    .sort((a, b) => b.spread - a.spread || inNaturalOrder(a.task, b.task))
    .slice(0, MAX_CHART_ROWS)
    .sort((a, b) => b.rate - a.rate || inNaturalOrder(a.task, b.task));
  const cells = shown.flatMap(({ trials }, row) => cellsOf(trials, row));
  const subtitle = [
    "Passes out of graded trials, easiest task first.",
    cells.some((cell) => cell.shade === null) ? "? means that no trial was graded." : "",
    tasks.length > shown.length ? `Of ${whole(tasks.length)} tasks, the ${shown.length} where arms differ most.` : "",
    arms.length > columns.length ? `The first ${columns.length} of ${whole(arms.length)} arms.` : "",
  ];
  return section(
    "Tasks",
    gridChart(
      { name: "tasks", title: "Each task in each arm", subtitle: subtitle.filter(Boolean).join(" ") },
      { rows: shown.map(({ task }) => task), columns, cells, key: ["none passed", "half", "all passed"] },
    ),
  );
}

/** The trials that have a reason, by that reason, the most frequent first. */
function reasonTable(
  rows: readonly TrialRow[],
  labelOf: ArmLabel,
  reasonOf: (row: TrialRow) => string | null,
): Block[] {
  const few = (names: string[]): string => listed([...new Set(names)].sort(inNaturalOrder), 3);
  const lines = [...groupBy(rows, reasonOf)]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([reason, trials]) => [
      shortened(plainText(reason), 300),
      whole(trials.length),
      few(trials.map(labelOf)),
      few(trials.map((trial) => trial.task)),
    ]);
  return table(["Reason", "Trials", "Arms", "Tasks"], lines);
}

export function ungradedSection(rows: readonly TrialRow[], labelOf: ArmLabel): Block[] {
  const reasons = reasonTable(rows, labelOf, (row) =>
    row.passed === null ? (row.error ?? "No reason was recorded") : null,
  );
  if (reasons.length === 0) return [];
  return section("Ungraded trials", [
    paragraph("These trials got no grade. They count neither as passes nor as failures."),
    ...reasons,
  ]);
}

export function failedWithErrorSection(rows: readonly TrialRow[], labelOf: ArmLabel): Block[] {
  const reasons = reasonTable(rows, labelOf, (row) => (row.passed === false ? row.error : null));
  return section("Trials that failed with an error", reasons);
}
