import type { Column, Matrix } from "./matrix.js";

/** In pixels. Sizes are worked out and not measured, so what is in sight is known without drawing the rest. */
export interface Layout {
  label: number;
  columns: { column: Column; left: number; width: number }[];
  width: number;
  row: number;
  mark: number;
  /** How many lines an arm's name may take. */
  nameLines: number;
}

export const MARK_GAP = 3;
export const LEAST_COLUMN = 116;
const WIDEST_SHARE = 220;
const WIDEST_FOR_NAME = 160;
const PADDING = 16;
const CHARACTER = 8.5;
/** The part that is drawn moves in steps of this many, with as many to spare on each side. */
const STRIDE = 2;

function most<Item>(items: Item[], size: (item: Item) => number): number {
  return items.reduce((largest, item) => Math.max(largest, size(item)), 1);
}

export function layoutOf(matrix: Matrix, room: number): Layout {
  const isNarrow = room < 700;
  const label = isNarrow ? 124 : Math.min(360, Math.max(200, most(matrix.rows, ({ name }) => name.length) * 7 + 76));
  const share = Math.min(WIDEST_SHARE, Math.floor((room - label) / matrix.columns.length));
  const repeats = most(matrix.columns, (column) => column.repeats);
  const perLine = Math.min(repeats, isNarrow ? 5 : 10);
  const mark = share >= perLine * (22 + MARK_GAP) + PADDING ? 22 : 17;
  let width = label;
  const columns = matrix.columns.map((column) => {
    const left = width;
    const name = isNarrow ? 0 : Math.max(column.harness.length * CHARACTER, column.model.length * (CHARACTER - 1.5));
    width += Math.max(
      Math.min(name + PADDING, WIDEST_FOR_NAME),
      Math.min(column.repeats, perLine) * (mark + MARK_GAP) + PADDING,
      LEAST_COLUMN,
      share,
    );
    return { column, left, width: width - left };
  });
  const row = Math.max(isNarrow ? 40 : 0, Math.ceil(repeats / perLine) * (mark + MARK_GAP) + 9);
  const lines = most(columns, (each) => Math.ceil((each.column.harness.length * CHARACTER) / (each.width - PADDING)));
  return { label, columns, width, row, mark, nameLines: Math.min(3, lines) };
}

/** Where drawing starts, given the first place in sight. */
export function firstDrawn(first: number): number {
  return Math.max(0, (Math.floor(first / STRIDE) - 1) * STRIDE);
}

/** The places to draw: those in sight or near it, and the cursor's, so that scrolling never takes the focus away. */
export function drawn(first: number, inSight: number, cursor: number | undefined): number[] {
  const near = Array.from({ length: Math.ceil(inSight) + 3 * STRIDE }, (_, at) => first + at);
  return [...new Set([...near, cursor ?? first])].sort((a, b) => a - b);
}
