import type { Block } from "../report.js";
import { type Caption, chart, type Layer, layOutRows, literal, type PlacedText, textLayer } from "./frame.js";
import { textWidth, wrapLabel } from "./labels.js";
import { INK, LINE_HEIGHT } from "./theme.js";

export interface GridCell {
  row: number;
  column: number;
  /** From 0 (bad) through 0.5 (neutral) to 1 (good). Null leaves the cell unpainted. */
  shade: number | null;
  text: string;
}

export interface Grid {
  rows: string[];
  columns: string[];
  cells: GridCell[];
  /** What shades 0, 0.5 and 1 stand for. */
  key: [string, string, string];
}

/** Opaque and light, so that one dark ink reads on all of them. Orange and teal stay apart in colour blindness. */
const SHADES = ["#ee9a6c", "#dddcd5", "#55b5b0"];
const CELL_INK = "#1c2127";
const GRID_WIDTH = 620;
const WIDEST_CELL = 130;
const NARROWEST_HEADED_CELL = 76;
const MAX_HEADER_LINES = 12;
const SHORTEST_UPRIGHT = 280;
const LONGEST_UPRIGHT = 560;
const KEY_STEP = 18;

/** A heat map. With many columns their labels stand upright, and with very many the cells carry no text. */
export function gridChart(caption: Caption, { rows, columns, cells, key }: Grid): Block[] {
  if (cells.length === 0) return [];
  const room = Math.floor(Math.min(WIDEST_CELL, GRID_WIDTH / columns.length));
  const upright =
    room < NARROWEST_HEADED_CELL || columns.some((column) => wrapLabel(column, room - 8).length > MAX_HEADER_LINES);
  // Upright labels take as many lines as their column has room for, which keeps them short.
  const length = Math.max(SHORTEST_UPRIGHT, LONGEST_UPRIGHT / Math.max(1, Math.floor(room / LINE_HEIGHT) - 1));
  const headers = columns.map((column) => wrapLabel(column, upright ? length : room - 8));
  const tallest = Math.max(...headers.map((lines) => lines.length));
  const cellWidth = upright ? Math.max(room, tallest * LINE_HEIGHT + (tallest > 1 ? 10 : 1)) : room;
  const { height, heightOf, middle, labels } = layOutRows(rows, rows.length > 12 ? 20 : 30);
  const centre = (column: number): number => (column + 0.5) * cellWidth;
  const written = cells.every((cell) => textWidth(cell.text, 11) < cellWidth - 4);
  const place = (cell: GridCell): PlacedText => ({ x: centre(cell.column), y: middle(cell.row), lines: [cell.text] });
  const painted = cells.filter((cell) => cell.shade !== null);
  // Equal cells all have the middle shade, and there is no scale to explain.
  const swatches = (key[0] === key[2] ? [] : key).map((label, at) => ({
    label,
    shade: at / 2,
    height: 12,
    x: key.slice(0, at).reduce((x, earlier) => x + textWidth(earlier) + 2 * KEY_STEP, 7),
    y: height + KEY_STEP,
  }));
  const layer: Layer[] = [
    tiles(
      painted.map(({ row, column, shade }) => ({
        x: centre(column),
        y: middle(row),
        height: heightOf(row) - 2,
        shade,
      })),
      cellWidth - 2,
    ),
    textLayer(written ? painted.map(place) : [], { align: "center", color: CELL_INK, fontSize: 11 }),
    textLayer(cells.filter((cell) => cell.shade === null).map(place), { align: "center", color: INK, fontSize: 11 }),
    labels,
    upright ? uprightHeaders(headers, centre) : levelHeaders(headers, centre),
    tiles(swatches, 12),
    textLayer(
      swatches.map(({ x, y, label }) => ({ x: x + 11, y, lines: [label] })),
      { align: "left" },
    ),
  ];
  return [chart(caption, { width: columns.length * cellWidth, height, layer })];
}

function tiles(places: { x: number; y: number; height: number; shade: number | null }[], width: number): Layer {
  const values = places.map(({ x, y, height, shade }) => ({
    left: x - width / 2,
    right: x + width / 2,
    top: y - height / 2,
    bottom: y + height / 2,
    shade,
  }));
  return {
    data: { values },
    mark: { type: "rect" },
    encoding: {
      x: literal("left"),
      x2: { field: "right" },
      y: literal("top"),
      y2: { field: "bottom" },
      color: {
        field: "shade",
        type: "quantitative",
        scale: { domain: [0, 0.5, 1], range: SHADES, interpolate: "lab", clamp: true },
        legend: null,
      },
    },
  };
}

function levelHeaders(headers: string[][], centre: (column: number) => number): Layer {
  return textLayer(
    headers.map((lines, at) => ({ x: centre(at), y: -4 - (lines.length * LINE_HEIGHT) / 2, lines })),
    { align: "center" },
  );
}

function uprightHeaders(headers: string[][], centre: (column: number) => number): Layer {
  const texts = headers.flatMap((lines, at) =>
    lines.map((line, order) => ({
      x: centre(at) + (order - (lines.length - 1) / 2) * LINE_HEIGHT,
      y: -6,
      lines: [line],
    })),
  );
  return textLayer(texts, { align: "left", angle: 270 });
}
