import type { TopLevelSpec } from "vega-lite";
import { InputError } from "../../lib/errors.js";
import { isObject } from "../../lib/is-object.js";
import { UNKNOWN } from "../../lib/text/wording.js";
import { INK, THEME } from "../charts/theme.js";
import type { Answer } from "../publish.js";
import { type Block, paragraph, reproduction, table } from "../report.js";

/** `markdown` is the author's own, and is not escaped. */
export type Output = Block | { kind: "markdown"; text: string } | { kind: "quote" | "strong"; text: string };

function cellText(value: unknown): string {
  if (value === null || value === undefined || Number.isNaN(value)) return UNKNOWN;
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "number") {
    const digits = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
    return value.toLocaleString("en-US", { ...digits, useGrouping: Math.abs(value) >= 10_000 });
  }
  if (value instanceof Date) return value.toJSON() ?? UNKNOWN;
  if (Array.isArray(value)) return value.map(cellText).join(", ");
  if (typeof value !== "object") return String(value);
  return JSON.stringify(value, (_, item) => (typeof item === "bigint" ? Number(item) : item));
}

/** A column for each key that any row has. */
export function rowsTable(rows: readonly object[]): Block[] {
  if (rows.length === 0) return [paragraph("No rows.")];
  const headers = [...new Set(rows.flatMap((row) => Object.keys(row)))];
  return table(
    headers,
    rows.map((row) => headers.map((header) => cellText(Reflect.get(row, header)))),
  );
}

function merged(base: unknown, over: unknown): unknown {
  if (!isObject(base) || !isObject(over)) return over === undefined ? base : over;
  return Object.fromEntries(Object.keys({ ...base, ...over }).map((key) => [key, merged(base[key], over[key])]));
}

/** A user's spec in the reports' theme, which its own `config` overrides. */
export function themedChart(title: string, spec: TopLevelSpec, colours: string[]): Block {
  const [color] = colours;
  const { labelColor, labelFontSize, titleColor, titleFontSize } = THEME.axis ?? {};
  const guide = { labelColor, labelFontSize, titleColor, titleFontSize, titleFontWeight: "normal", labelLimit: 0 };
  const extras = {
    mark: { color },
    rule: { color: INK },
    range: { category: colours },
    axis: { labelLimit: 0 },
    legend: guide,
    header: guide,
  };
  const config = merged(merged(extras, THEME), spec.config) as TopLevelSpec["config"];
  // A copy, since the cell may go on to change its data, and Vega marks the rows that it is given.
  return { kind: "chart", name: title, description: title, spec: structuredClone({ title, ...spec, config }) };
}

function partsOf({ report, context }: Answer<unknown>): Map<string, Output[]> {
  const parts = new Map<string, Output[]>([
    ["answer", [{ kind: "strong", text: report.answer }, ...(report.verdict ? [paragraph(report.verdict)] : [])]],
    ["chart", report.blocks.filter((block) => block.kind === "chart").slice(0, 1)],
    ["summary", [{ kind: "table", ...report.summary }]],
    ["notes", report.notes.map((text) => ({ kind: "quote", text }))],
    ["provenance", reproduction(context)],
  ]);
  let section: Output[] = [];
  for (const block of report.blocks) {
    if (block.kind === "heading") {
      section = [];
      parts.set(block.text, section);
    } else section.push(block);
    if (block.kind === "chart") parts.set(`${block.name}.svg`, [block]);
  }
  return parts;
}

/** The named parts of a report, or all of it. A name that ends in ? may be absent, as some parts depend on the data. */
export function reportOutputs(answer: Answer<unknown>, names: readonly string[]): Output[] {
  const parts = partsOf(answer);
  if (names.length === 0) return [...reportOutputs(answer, ["answer", "summary", "notes"]), ...answer.report.blocks];
  return names.flatMap((name) => {
    const found = parts.get(name) ?? (name.endsWith("?") ? (parts.get(name.slice(0, -1)) ?? []) : undefined);
    if (found) return found;
    throw new InputError(
      `This report has no part "${name}". Its parts: ${[...parts.keys()].join(", ")}. Write "${name}?" if it may be absent.`,
    );
  });
}
