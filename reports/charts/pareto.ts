import type { Block } from "../report.js";
import { type Caption, chart, type Layer, literal, type PlacedText, textLayer } from "./frame.js";
import { textWidth, wrapLabel } from "./labels.js";
import { INK, LINE_HEIGHT } from "./theme.js";

export interface ParetoPoint {
  label: string;
  /** Stands in for the label where that has no room. */
  rank: number;
  cost: number;
  rate: number;
  onFront: boolean;
  colour: string;
}

interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

const WIDTH = 560;
const HEIGHT = 340;
const POINT = 12;
/** Two labels side by side must not read as one. */
const LABEL_GAP = 4;

/** Pass rate against cost. The scales are worked out here because labels are placed by pixel. */
export function paretoChart(caption: Caption, points: readonly ParetoPoint[], unit: "usd" | "tokens"): Block[] {
  if (points.length < 2) return [];
  const costs = points.map((point) => point.cost);
  const rates = points.map((point) => point.rate);
  const least = Math.min(...costs);
  const most = Math.max(...costs);
  const isLog = least > 0 && most / least > 20;
  const left = isLog ? least / 1.5 : 0;
  const right = isLog ? most * 1.5 : most * 1.12 || 1;
  const bottom = Math.max(0, Math.floor(Math.min(...rates) * 10 - 0.3) / 10);
  const top = Math.min(1, Math.ceil(Math.max(...rates) * 10 + 0.3) / 10);
  const placed = points.map((point) => ({
    ...point,
    x: WIDTH * (isLog ? Math.log(point.cost / left) / Math.log(right / left) : point.cost / right),
    y: (HEIGHT * (top - point.rate)) / (top - bottom),
  }));
  const title = `${unit === "usd" ? "Cost" : "Tokens"} per trial${isLog ? " (log scale)" : ""}`;
  const axes: Layer = {
    data: { values: [{ cost: right, rate: top }] },
    mark: { type: "point", opacity: 0 },
    encoding: {
      x: {
        field: "cost",
        type: "quantitative",
        scale: { type: isLog ? "log" : "linear", domain: [left, right], nice: false },
        axis: { title, labelExpr: `format(datum.value, '${unit === "usd" ? "$~r" : "~s"}')`, tickCount: isLog ? 3 : 6 },
      },
      y: {
        field: "rate",
        type: "quantitative",
        scale: { domain: [bottom, top], nice: false },
        axis: { title: "Pass rate", format: ".0%", tickCount: 5 },
      },
    },
  };
  const position = { x: literal("x"), y: literal("y") };
  const dots = (onFront: boolean): Layer => ({
    data: { values: placed.filter((point) => point.onFront === onFront) },
    mark: { type: "point", filled: onFront, size: onFront ? 110 : 70, opacity: 1, strokeWidth: 1.5 },
    encoding: { ...position, color: { field: "colour", type: "nominal", scale: null } },
  });
  const front: Layer = {
    data: { values: placed.filter((point) => point.onFront) },
    mark: { type: "line", interpolate: "step-after", color: INK, strokeWidth: 1, strokeDash: [3, 3] },
    encoding: position,
  };
  const layer = [axes, front, dots(false), dots(true), textLayer(placeLabels(placed), { align: "center" })];
  return [chart(caption, { width: WIDTH, height: HEIGHT, layer })];
}

/** Each label takes the first side of its point that is clear of points, labels and the line, the front's labels first. */
function placeLabels(points: readonly (ParetoPoint & { x: number; y: number })[]): PlacedText[] {
  const taken: Box[] = points.map(({ x, y }) => ({ x, y, width: POINT, height: POINT }));
  const front = points.filter((point) => point.onFront).sort((a, b) => a.x - b.x);
  for (const [at, to] of front.entries()) {
    const from = front[at - 1] ?? to;
    taken.push({ x: (from.x + to.x) / 2, y: from.y, width: to.x - from.x, height: 1 });
    taken.push({ x: to.x, y: (from.y + to.y) / 2, width: 1, height: from.y - to.y });
  }
  const isFree = (box: Box): boolean =>
    box.x > box.width / 2 &&
    box.y + box.height / 2 < HEIGHT &&
    taken.every(
      (other) =>
        Math.abs(box.x - other.x) * 2 >= box.width + other.width ||
        Math.abs(box.y - other.y) * 2 >= box.height + other.height,
    );
  return points
    .toSorted((a, b) => Number(b.onFront) - Number(a.onFront))
    .flatMap(({ x, y, label, rank, onFront }) => {
      const names = onFront || points.length <= 20 ? [wrapLabel(label, 180)] : [];
      const choices = [...names, [`#${rank}`]].flatMap((lines) => {
        const width = Math.max(...lines.map((line) => textWidth(line))) + LABEL_GAP;
        const size = { width, height: lines.length * LINE_HEIGHT };
        const across = (width + POINT) / 2 + 1;
        const up = (size.height + POINT) / 2 + 1;
        const sides = [
          { x, y: y - up },
          { x: x + across, y },
          { x: x - across, y },
          { x, y: y + up },
          { x: x + across, y: y + up },
          { x: x - across, y: y - up },
        ];
        return sides.map((side) => ({ ...side, ...size, lines }));
      });
      const choice = choices.find(isFree);
      if (choice) taken.push(choice);
      return choice ?? [];
    });
}
