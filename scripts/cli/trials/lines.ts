import { plural } from "../../../lib/text/wording.js";
import { shortened } from "../../../reports/text.js";
import { type Line, printable } from "./columns.js";

const MAX_LINE_LENGTH = 400;

export const line = (indent: number, tone: Line["tone"], text: string): Line => ({ text, tone, indent });
export const heading = (text: string): Line[] => [line(0, "plain", ""), line(0, "bold", text)];
export const joined = (parts: unknown[]): string => parts.filter(Boolean).join(", ");

export function linesOf(text: string, indent: number, tone: Line["tone"]): Line[] {
  return printable(text)
    .split("\n")
    .map((one) => line(indent, tone, one));
}

export function gapLine(indent: number, count: number): Line {
  return line(indent, "warning", `[${plural(count, "more line")}: add --full]`);
}

/** The first and the last lines, with a count of those between. With `full`, nothing is cut. */
export function excerpt(lines: Line[], most: number, full: boolean): Line[] {
  if (full) return lines;
  const half = Math.floor(most / 2);
  const gap = gapLine(lines[0]?.indent ?? 0, lines.length - 2 * half);
  const kept = lines.length <= most + 1 ? lines : [...lines.slice(0, half), gap, ...lines.slice(-half)];
  return kept.map((one) => ({ ...one, text: shortened(one.text, MAX_LINE_LENGTH) }));
}
