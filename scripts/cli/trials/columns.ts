// Lays out lines of a trial's text in the terminal, in one column or in two.

import stringWidth from "string-width";
import { chalk } from "zx/core";
import { harmless } from "../../../reports/dashboard/trajectory/harmless.js";
import { WHOLE_TEXT } from "../../../reports/trials/shown-trial.js";

type Tone = "plain" | "bold" | "dim" | "good" | "bad" | "warning";

const TONES: Record<Tone, (text: string) => string> = {
  plain: (text) => text,
  bold: chalk.bold,
  dim: chalk.dim,
  good: chalk.green,
  bad: chalk.red,
  warning: chalk.yellow,
};

export interface Line {
  text: string;
  tone: Tone;
  /** Only headings of ours start at the margin, so a trial's text cannot pass for one. */
  indent: number;
}

const DIVIDER = " │ ";
const MIN_COLUMN_WIDTH = 20;
const graphemes = new Intl.Segmenter();

/** Removes terminal escapes, and makes every other control character visible. */
export function printable(text: string): string {
  return harmless(text, WHOLE_TEXT).replaceAll("\t", "    ");
}

const oneLine = (text: string): string => printable(text).replaceAll("\n", " ");

export function oneColumn(lines: readonly Line[]): string {
  return lines.map(({ text, tone, indent }) => " ".repeat(text ? indent : 0) + TONES[tone](oneLine(text))).join("\n");
}

/** The rows that a line takes in a column, each padded to its width. */
function wrapped({ text, tone, indent }: Line, width: number): string[] {
  const rows: string[] = [];
  let row = "";
  let used = indent;
  const endRow = (): void => {
    rows.push(" ".repeat(indent) + TONES[tone](row) + " ".repeat(width - used));
    row = "";
    used = indent;
  };
  for (const { segment } of graphemes.segment(oneLine(text))) {
    const cells = Math.min(stringWidth(segment), width - indent);
    if (used + cells > width) endRow();
    row += segment;
    used += cells;
  }
  endRow();
  return rows;
}

export function twoColumns(left: readonly Line[], right: readonly Line[], columns: number): string {
  const width = Math.max(MIN_COLUMN_WIDTH, Math.floor((columns - DIVIDER.length) / 2));
  const leftRows = left.flatMap((line) => wrapped(line, width));
  const rightRows = right.flatMap((line) => wrapped(line, width));
  return Array.from({ length: Math.max(leftRows.length, rightRows.length) }, (_, at) =>
    `${leftRows[at] ?? " ".repeat(width)}${DIVIDER}${rightRows[at] ?? ""}`.trimEnd(),
  ).join("\n");
}
