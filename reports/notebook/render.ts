import { blockMarkdown, escapeMarkdown } from "../markdown.js";
import type { Cell } from "./cells.js";
import type { Output } from "./outputs.js";

export interface Page {
  cells: Cell[];
  /** By cell. */
  outputs: Output[][];
  /** The cell that threw. Those after it did not run. */
  failed: number | null;
}

/** Prose, code and outputs in the order of the cells. Prose after a failure would speak of results that are missing. */
export function pageOutputs({ cells, outputs, failed }: Page, withCode: boolean): Output[] {
  const ran = cells.slice(0, failed === null ? undefined : failed + 1).flatMap(({ kind, title, prose, code }, at) => {
    const own: Output[] = [];
    if (kind === "markdown" && title) own.push({ kind: "markdown", text: /^#+ /.test(title) ? title : `## ${title}` });
    if (prose) own.push({ kind: "markdown", text: prose });
    if (withCode && code) own.push({ kind: "code", language: "ts", text: code });
    return [...own, ...(outputs[at] ?? [])];
  });
  const skipped = failed !== null && failed < cells.length - 1;
  return skipped ? [...ran, { kind: "paragraph", text: "The rest of the notebook is not shown." }] : ran;
}

function outputMarkdown(output: Output): string {
  switch (output.kind) {
    case "markdown":
      return output.text;
    case "strong":
      return `**${escapeMarkdown(output.text)}**`;
    case "quote":
      return `> ${blockMarkdown({ kind: "paragraph", text: output.text })}`;
    default:
      return blockMarkdown(output);
  }
}

export function outputsMarkdown(outputs: readonly Output[]): string {
  const parts = outputs.map(outputMarkdown).filter((part) => part !== "");
  // Notes that follow one another make one quotation.
  const separated = parts.map((part, at) => {
    if (at === 0) return part;
    const continuesQuote = part.startsWith("> ") && parts[at - 1]?.startsWith("> ");
    return `${continuesQuote ? "\n>\n" : "\n\n"}${part}`;
  });
  return `${separated.join("")}\n`;
}
