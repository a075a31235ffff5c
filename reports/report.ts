import type { TopLevelSpec } from "vega-lite";
import { plural, UNKNOWN } from "../lib/text/wording.js";
import { plainText } from "./text.js";

export interface Table {
  headers: string[];
  rows: string[][];
}

/** Every string is plain text. Whatever shows a block escapes it for its own medium. */
export type Block =
  | { kind: "heading"; text: string }
  | { kind: "paragraph"; text: string }
  | { kind: "list"; items: string[] }
  | ({ kind: "table" } & Table)
  | { kind: "chart"; name: string; description: string; spec: TopLevelSpec }
  | { kind: "code"; text: string; language: string };

/**
 * A report as plain data. `title`, `answer`, `summary` and `notes` hold no control characters, so a terminal can print
 * them.
 */
export interface Report {
  title: string;
  /** A sentence or two. */
  answer: string;
  /** For a benchmark of several harnesses, the paired comparison's sentence. */
  verdict?: string;
  /** Small enough for a terminal. */
  summary: Table;
  /** Caveats that a reader needs before acting on the answer. */
  notes: string[];
  /** The main chart, if there is one; then the details, the method and how to reproduce it, under headings. */
  blocks: Block[];
}

export interface ReportContext {
  /** The run or the file that the rows came from. */
  source: string;
  /** Caveats to show first. */
  notices: string[];
  /** What it takes to reproduce the result: command, seed, hashes, image, versions. */
  facts: [name: string, value: string][];
  /** All of the source's arms in its own order, which fixes their colours. */
  arms?: { harness: string; model: string }[];
}

/** `blocks` are the details. The first chart among them becomes the main one. */
export interface Draft extends Report {
  /** How the answer was reached, in plain words. Empty strings are left out. */
  method: string[];
}

export const METHOD = "Method";
export const MAX_SUMMARY_ROWS = 12;
const MAX_TABLE_ROWS = 100;

/** Adds what every report takes from its context, and makes the parts that a terminal shows safe and short. */
export function finishReport(draft: Draft, context: ReportContext): Report {
  const { headers, rows } = draft.summary;
  const shown = rows.slice(0, MAX_SUMMARY_ROWS);
  if (rows.length > shown.length) shown.push(headers.map((_, at) => (at ? "" : `${rows.length - shown.length} more`)));
  return {
    title: plainText(draft.title),
    answer: plainText(draft.answer),
    verdict: draft.verdict && plainText(draft.verdict),
    summary: { headers: headers.map(plainText), rows: shown.map((row) => row.map(plainText)) },
    notes: [...new Set([...context.notices, ...draft.notes])].map(plainText),
    blocks: [
      ...withChartFirst(draft.blocks),
      ...section(METHOD, [{ kind: "list", items: draft.method.filter(Boolean) }]),
      ...section("Reproduce", reproduction(context)),
    ],
  };
}

function withChartFirst(blocks: Block[]): Block[] {
  const main = blocks.find((block) => block.kind === "chart");
  const rest = blocks.filter((block) => block !== main);
  const filled = rest.filter(
    (block, at) => block.kind !== "heading" || (rest[at + 1]?.kind ?? "heading") !== "heading",
  );
  return main ? [main, ...filled] : filled;
}

/** Redaction leaves `~` and `$TMPDIR` where a path began, and a shell expands them only outside quotes. */
function runnable(command: string): string {
  return command.replace(
    / ('?)(?:(--[\w-]+)=)?(~|\$TMPDIR)\//g,
    (_, quote, flag, folder) => ` ${flag ? `${flag} ` : ""}${folder}/${quote}`,
  );
}

export function reproduction({ source, facts }: ReportContext): Block[] {
  const commands = facts.filter(([name]) => name === "Command");
  const rows = [["Source", source], ...facts.filter((fact) => !commands.includes(fact))];
  return [
    ...commands.map(([, command]): Block => ({ kind: "code", language: "sh", text: runnable(command) })),
    { kind: "table", headers: ["Fact", "Value"], rows },
  ];
}

/** A heading over its blocks, or nothing when there are none. */
export function section(heading: string, blocks: Block[]): Block[] {
  return blocks.length === 0 ? [] : [{ kind: "heading", text: heading }, ...blocks];
}

export function paragraph(text: string): Block {
  return { kind: "paragraph", text };
}

/** A table of bounded length that says what it leaves out, or nothing when there are no rows. */
export function table(headers: string[], rows: string[][]): Block[] {
  if (rows.length === 0) return [];
  const block: Block = { kind: "table", ...withoutEmptyColumns({ headers, rows: rows.slice(0, MAX_TABLE_ROWS) }) };
  const hidden = rows.length - MAX_TABLE_ROWS;
  return hidden > 0 ? [block, paragraph(`Not shown: ${plural(hidden, "more row")}.`)] : [block];
}

export function withoutEmptyColumns({ headers, rows }: Table): Table {
  const filled = headers.map((_, at) => at === 0 || rows.some((row) => row[at] !== "" && row[at] !== UNKNOWN));
  const keep = (cells: string[]): string[] => cells.filter((_, at) => filled[at]);
  return { headers: keep(headers), rows: rows.map(keep) };
}
