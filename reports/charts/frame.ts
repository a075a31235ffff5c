import type { TopLevelSpec } from "vega-lite";
import type { Block } from "../report.js";
import { wrapLabel } from "./labels.js";
import { LINE_HEIGHT, THEME } from "./theme.js";

export type Layer = Extract<TopLevelSpec, { layer: unknown }>["layer"][number];

export interface Caption {
  /** The file's name, unique within a report. */
  name: string;
  title: string;
  subtitle: string;
}

export const MAX_CHART_ROWS = 100;
const LABEL_WIDTH = 280;
const CAPTION_WIDTH = 620;

export function chart(caption: Caption, body: { width: number; height: number; layer: Layer[] }): Block {
  const title = {
    text: wrapLabel(caption.title, CAPTION_WIDTH, 15),
    subtitle: wrapLabel(caption.subtitle, CAPTION_WIDTH),
  };
  return { kind: "chart", name: caption.name, description: caption.title, spec: { ...body, title, config: THEME } };
}

/** A channel whose field already holds pixels or a colour. */
export function literal(field: string): { field: string; type: "quantitative"; scale: null } {
  return { field, type: "quantitative", scale: null };
}

export interface PlacedText {
  x: number;
  /** The middle of the text, however many lines it has. */
  y: number;
  lines: string[];
}

/** Labels are marks of their own, not an axis: an axis would cut long ones short and merge equal ones. */
export function textLayer(
  texts: readonly PlacedText[],
  style: { align: "left" | "center" | "right"; color?: string; fontSize?: number; fontWeight?: "bold"; angle?: number },
): Layer {
  const values = texts.map(({ x, y, lines }) => ({ x, y: y - ((lines.length - 1) * LINE_HEIGHT) / 2, lines }));
  return {
    data: { values },
    mark: { type: "text", baseline: "middle", ...style },
    encoding: { x: literal("x"), y: literal("y"), text: { field: "lines" } },
  };
}

export interface RowLayout {
  height: number;
  heightOf: (row: number) => number;
  middle: (row: number) => number;
  labels: Layer;
}

/** Rows that are each tall enough for their label, with the labels to the left of the plot. */
export function layOutRows(labels: readonly string[], leastStep: number): RowLayout {
  const wrapped = labels.map((label) => wrapLabel(label, LABEL_WIDTH));
  const tops = [0];
  for (const lines of wrapped) tops.push((tops.at(-1) ?? 0) + Math.max(leastStep, lines.length * LINE_HEIGHT + 8));
  const heightOf = (row: number): number => (tops[row + 1] ?? 0) - (tops[row] ?? 0);
  const middle = (row: number): number => (tops[row] ?? 0) + heightOf(row) / 2;
  const texts = wrapped.map((lines, row) => ({ x: -12, y: middle(row), lines }));
  return { height: tops.at(-1) ?? 0, heightOf, middle, labels: textLayer(texts, { align: "right" }) };
}

export function withRowCount(caption: Caption, total: number): Caption {
  if (total <= MAX_CHART_ROWS) return caption;
  return { ...caption, subtitle: `${caption.subtitle} The first ${MAX_CHART_ROWS} of ${total} rows.` };
}
