import type { Matrix } from "./matrix.js";

/** In pixels. Every row is as high as the next and every column as wide, so what is in sight is plain arithmetic. */
export interface Layout {
  label: number;
  column: number;
  row: number;
  mark: number;
  perLine: number;
}

export const MARK_GAP = 3;
const PADDING = 16;
const MOST_PER_LINE = 10;
/** The part that is drawn moves in steps of this many, with as many to spare on each side. */
const STRIDE = 4;

export function layoutOf({ columns, rows, repeats }: Matrix, width: number): Layout {
  const isNarrow = width < 700;
  const longest = rows.reduce((most, { name }) => Math.max(most, name.length), 0);
  const label = isNarrow ? 132 : Math.min(340, Math.max(200, longest * 7.2 + 76));
  const share = Math.floor((width - label) / columns.length);
  const mark = share >= repeats * (22 + MARK_GAP) + PADDING ? 22 : 17;
  const perLine = Math.min(repeats, isNarrow ? MOST_PER_LINE / 2 : MOST_PER_LINE);
  const column = Math.max(perLine * (mark + MARK_GAP) + PADDING, 104, Math.min(share, 260));
  const row = Math.max(isNarrow ? 40 : 0, Math.ceil(repeats / perLine) * (mark + MARK_GAP) + 9);
  return { label, column, row, mark, perLine };
}

export function firstDrawn(scroll: number, size: number): number {
  return Math.max(0, (Math.floor(scroll / size / STRIDE) - 1) * STRIDE);
}

/** The places to draw: those in sight or near it, and the cursor's, so that scrolling never takes the focus away. */
export function drawn(first: number, inSight: number, count: number, cursor: number | undefined): number[] {
  const near = Array.from({ length: Math.ceil(inSight) + 3 * STRIDE }, (_, at) => first + at);
  return [...new Set([...near, cursor ?? first])].filter((at) => at < count).sort((a, b) => a - b);
}
