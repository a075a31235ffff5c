import { UNKNOWN } from "../../lib/text/wording.js";
import type { Block } from "../report.js";
import {
  type Caption,
  chart,
  type Layer,
  layOutRows,
  literal,
  MAX_CHART_ROWS,
  textLayer,
  withRowCount,
} from "./frame.js";
import { textWidth } from "./labels.js";

export interface BarPanel {
  title: string;
  /** One for each row. */
  values: (number | null)[];
  format: (value: number) => string;
}

const PANELS_WIDTH = 560;
const WIDEST_PANEL = 280;
const VALUE_ROOM = 66;

/** Side-by-side bar panels over the same rows, each on its own scale. Panels with no known value are left out. */
export function barChart(
  caption: Caption,
  allRows: { label: string; colour: string }[],
  allPanels: BarPanel[],
): Block[] {
  const rows = allRows.slice(0, MAX_CHART_ROWS);
  const panels = allPanels
    .map((panel) => ({ ...panel, values: panel.values.slice(0, rows.length) }))
    .filter((panel) => panel.values.some((value) => value !== null));
  if (panels.length === 0) return [];
  const { height, middle, labels } = layOutRows(
    rows.map((row) => row.label),
    rows.length > 20 ? 20 : 26,
  );
  const panelWidth = Math.min(WIDEST_PANEL, PANELS_WIDTH / panels.length);
  const bars = panels.flatMap(({ values, format }, panel) => {
    const largest = Math.max(...values.map((value) => value ?? 0)) || 1;
    const texts = values.map((value) => (value === null ? UNKNOWN : format(value)));
    const valueRoom = Math.max(VALUE_ROOM, ...texts.map((text) => textWidth(text) + 24));
    return values.map((value, row) => ({
      start: panel * panelWidth,
      end: panel * panelWidth + (Math.max(0, value ?? 0) / largest) * (panelWidth - valueRoom),
      y: middle(row),
      colour: rows[row]?.colour,
      text: texts[row] ?? UNKNOWN,
    }));
  });
  const layer: Layer[] = [
    {
      data: { values: bars },
      mark: { type: "rule", strokeWidth: 13 },
      encoding: {
        x: literal("start"),
        x2: { field: "end" },
        y: literal("y"),
        color: { field: "colour", type: "nominal", scale: null },
      },
    },
    labels,
    textLayer(
      bars.map(({ start, end, y, text }) => ({ x: end > start ? end + 6 : start, y, lines: [text] })),
      { align: "left" },
    ),
    textLayer(
      panels.map(({ title }, panel) => ({ x: panel * panelWidth, y: -10, lines: [title] })),
      { align: "left", fontWeight: "bold" },
    ),
  ];
  return [chart(withRowCount(caption, allRows.length), { width: panels.length * panelWidth, height, layer })];
}
