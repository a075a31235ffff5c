import type { Matrix, Row } from "./matrix.js";

/** The one trial that Tab stops at. */
export interface Cursor {
  row: number;
  column: number;
  /** Its place in the cell. */
  mark: number;
}

const ROW_STEPS: Record<string, number> = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10 };

function marksIn({ rows, columns }: Matrix, row: number, column: number): number {
  return rows[row]?.cells[columns[column]?.at ?? -1]?.length ?? 0;
}

function along(matrix: Matrix, row: number): Cursor[] {
  return matrix.columns.flatMap((_, column) =>
    Array.from({ length: marksIn(matrix, row, column) }, (_, mark) => ({ row, column, mark })),
  );
}

export function trialAt({ rows, columns }: Matrix, { row, column, mark }: Cursor): string | undefined {
  return rows[row]?.cells[columns[column]?.at ?? -1]?.[mark]?.[4];
}

/** Where a trial is now, as rows and marks move while a run goes on. If it is not shown, the first trial. */
export function cursorOn(matrix: Matrix, trial: string | undefined): Cursor | undefined {
  const holdsTrial = ({ cells }: Row): boolean => cells.some((cell) => cell.some(([, , , , id]) => id === trial));
  const row = trial === undefined ? -1 : matrix.rows.findIndex(holdsTrial);
  const found = along(matrix, row).find((cursor) => trialAt(matrix, cursor) === trial);
  const firstRow = matrix.rows.findIndex((_, at) => along(matrix, at).length > 0);
  return found ?? along(matrix, firstRow)[0];
}

/** Where a key leads, over any empty cells. Undefined for a key that is not the grid's. */
export function moved(matrix: Matrix, cursor: Cursor, key: string): Cursor | undefined {
  const step = ROW_STEPS[key];
  if (step) {
    const { column } = cursor;
    const filled = [...matrix.rows.keys()].filter((row) => marksIn(matrix, row, column) > 0);
    const row = filled[Math.max(0, Math.min(filled.length - 1, filled.indexOf(cursor.row) + step))] ?? cursor.row;
    return { row, column, mark: Math.min(cursor.mark, marksIn(matrix, row, column) - 1) };
  }
  const line = along(matrix, cursor.row);
  const at = line.findIndex(({ column, mark }) => column === cursor.column && mark === cursor.mark);
  const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: line.length - 1 }[key];
  return to === undefined ? undefined : (line[to] ?? cursor);
}
