import type { History, HistoryPoint } from "../../experiments/across-runs/history.js";
import { listed, percent, plural, UNKNOWN, whole } from "../../lib/text/wording.js";
import { type IntervalRow, intervalChart } from "../charts/intervals.js";
import { armColours } from "../charts/theme.js";
import { type Block, paragraph, section, table } from "../report.js";

/** Such as "2026-03-01 14:05". */
function timeOf({ startedAt }: HistoryPoint): string {
  return startedAt?.slice(0, 16).replace("T", " ") ?? UNKNOWN;
}

function changeText({ changed }: HistoryPoint): string {
  const parts = changed.components.length > 0 ? ` (${listed(changed.components, 2)})` : "";
  return [changed.harness ? `harness changed${parts}` : "", changed.model ? "model changed" : ""]
    .filter(Boolean)
    .join(", ");
}

function rateText({ passRate }: HistoryPoint): string {
  return passRate ? `${percent(passRate.rate)} (${percent(passRate.low, 0)} to ${percent(passRate.high, 0)})` : UNKNOWN;
}

function historyChart({ harness, points }: History, name: string): Block[] {
  const colourOf = armColours(points.map(({ harnessHash }) => ({ harness: harnessHash ?? "", model: "" })));
  const rows = points.flatMap((point): IntervalRow[] => {
    const { run, startedAt, passRate, harnessHash } = point;
    if (!passRate) return [];
    const label = startedAt ? `${run}, ${startedAt.slice(0, 10)}` : run;
    const figures = { value: passRate.rate, low: passRate.low, high: passRate.high, text: rateText(point) };
    return [{ label, ...figures, colour: colourOf(harnessHash ?? ""), remark: changeText(point) }];
  });
  const order = points.every(({ startedAt }) => startedAt) ? "Oldest first" : "In the order given";
  const marks = points.every(({ harnessHash }) => harnessHash)
    ? "Each change of hash is marked."
    : "Not every run records the harness's hash, so a change may be unmarked.";
  const subtitle = `${order}, with 95% intervals on similar tasks. ${marks}`;
  return intervalChart({ name, title: `${harness} over its runs`, subtitle }, rows, {
    scale: "rate",
    title: "Pass rate",
  });
}

/** A chart and a table for each harness that several runs hold. */
export function historySections(histories: readonly History[] = []): Block[] {
  return histories.flatMap((history, at) =>
    section(`${history.harness} over ${plural(history.points.length, "run")}`, [
      ...historyChart(history, at === 0 ? "history" : `history-${at + 1}`),
      ...table(
        [
          "Run",
          "Began (UTC)",
          "Model",
          "Harness hash",
          "Change",
          "Tasks",
          "Trials",
          "Ungraded",
          "Pass rate (95% interval)",
        ],
        history.points.map((point) => [
          point.run,
          timeOf(point),
          point.model,
          point.harnessHash?.slice(0, 8) ?? UNKNOWN,
          changeText(point),
          whole(point.tasks),
          whole(point.trials),
          point.ungraded > 0 ? whole(point.ungraded) : "",
          rateText(point),
        ]),
      ),
      ...history.notices.map(paragraph),
    ]),
  );
}

/** The headline of an answer about arms from different runs says so. */
export function markProvisional(answer: string, findings: readonly { provisional?: true }[]): string {
  return findings.some(({ provisional }) => provisional)
    ? `${answer} This is provisional, as the arms come from different runs.`
    : answer;
}
