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
import { INK } from "./theme.js";

export interface IntervalRow {
  label: string;
  value: number;
  low: number;
  high: number;
  colour: string;
  /** The figures, written to the right of the plot. */
  text: string;
  /** A word or two in a further column. */
  remark?: string;
  /** An open point marks an estimate that supports no verdict. */
  open?: boolean;
}

export interface IntervalAxis {
  scale: "rate" | "points" | "difference" | "ratio";
  title: string;
  /** The shaded stretch within which an effect is too small to matter. */
  band?: [number, number];
}

const WIDTH = 320;

/** A forest plot: one estimate with its interval on each row. Nothing when there are no rows. */
export function intervalChart(caption: Caption, allRows: readonly IntervalRow[], axis: IntervalAxis): Block[] {
  const rows = allRows.slice(0, MAX_CHART_ROWS);
  if (rows.length === 0) return [];
  const { height, middle, labels } = layOutRows(
    rows.map((row) => row.label),
    rows.length > 20 ? 20 : 28,
  );
  const values = rows.map(({ value, low, high, colour, open }, at) => ({
    value,
    low,
    high,
    colour,
    open,
    y: middle(at),
  }));
  const x = { type: "quantitative", ...horizontalScale(rows, axis) } as const;
  const color = { field: "colour", type: "nominal", scale: null } as const;
  const pointsThatAre = (open: boolean): Layer => ({
    data: { values: values.filter((row) => Boolean(row.open) === open) },
    mark: { type: "point", filled: !open, size: open ? 70 : 95, opacity: 1, strokeWidth: 1.5 },
    encoding: { x: { ...x, field: "value" }, y: literal("y"), color },
  });
  const remarksAt = WIDTH + 30 + Math.max(...rows.map((row) => textWidth(row.text)));
  const layer: Layer[] = [];
  if (axis.band) {
    layer.push({
      data: { values: [{ low: axis.band[0], high: axis.band[1] }] },
      mark: { type: "rect", color: INK, opacity: 0.13 },
      encoding: { x: { ...x, field: "low" }, x2: { field: "high" } },
    });
  }
  if (axis.scale !== "rate") {
    layer.push({
      data: { values: [{ value: axis.scale === "ratio" ? 1 : 0 }] },
      mark: { type: "rule", color: INK },
      encoding: { x: { ...x, field: "value" } },
    });
  }
  layer.push(
    {
      data: { values },
      mark: { type: "rule", strokeWidth: 2, strokeCap: "round" },
      encoding: { x: { ...x, field: "low" }, x2: { field: "high" }, y: literal("y"), color },
    },
    pointsThatAre(false),
    pointsThatAre(true),
    labels,
    textLayer(
      rows.map((row, at) => ({ x: WIDTH + 16, y: middle(at), lines: [row.text] })),
      { align: "left" },
    ),
    textLayer(
      rows.flatMap(({ remark }, at) => (remark ? { x: remarksAt, y: middle(at), lines: [remark] } : [])),
      { align: "left" },
    ),
  );
  return [chart(withRowCount(caption, allRows.length), { width: WIDTH, height, layer })];
}

function horizontalScale(rows: readonly IntervalRow[], { scale, title, band }: IntervalAxis) {
  const ends = [...rows.flatMap((row) => [row.low, row.value, row.high]), ...(band ?? [])];
  if (scale === "rate") return { scale: { domain: [0, 1] }, axis: { title, format: ".0%", tickCount: 5 } };
  if (scale === "ratio") {
    const octaves = Math.max(1, ...ends.map((end) => Math.ceil(Math.abs(Math.log2(end)))));
    const values = [-1, -0.5, 0, 0.5, 1].map((share) => 2 ** (share * (octaves > 1 ? octaves + (octaves % 2) : 1)));
    const domain = [Math.min(...values), Math.max(...values)];
    return {
      scale: { type: "log" as const, domain, nice: false },
      axis: { title, values, labelExpr: "format(datum.value, datum.value < 1 ? '.2~r' : ',.3~r') + '×'" },
    };
  }
  const label = `format(datum.value * ${scale === "points" ? 100 : 1}, '+~r')`;
  return {
    scale: { domain: [Math.min(0, ...ends), Math.max(0, ...ends)], nice: true },
    axis: { title, tickCount: 6, labelExpr: `datum.value === 0 ? '0' : ${label}` },
  };
}
