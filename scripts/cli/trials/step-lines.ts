import { plural } from "../../../lib/text/wording.js";
import { type Entry, hasError, LABELS, type Passage, type Step } from "../../../reports/dashboard/trajectory/steps.js";
import { shortened } from "../../../reports/text.js";
import type { Line } from "./columns.js";
import { excerpt, heading, joined, line, linesOf } from "./lines.js";

export interface StepStyle {
  /** `brief` is one line, and `excerpt` cuts each long text. */
  detail: "brief" | "excerpt" | "full";
  /** Words for the step's heading. */
  remark?: string;
}

const MAX_PASSAGE_LINES = 8;
const MAX_BRIEF_LENGTH = 140;
const ENTRY_LABELS = { ...LABELS, text: "Reply", call: "Call" };
const PASSAGE_LOOKS: Record<Passage["style"], { mark: string; tone: Line["tone"] }> = {
  prose: { mark: "", tone: "plain" },
  output: { mark: "", tone: "dim" },
  command: { mark: "$ ", tone: "plain" },
  removed: { mark: "- ", tone: "bad" },
  added: { mark: "+ ", tone: "good" },
};

function entryLines({ kind, name, subject, role, note, failed, passages, images }: Entry, full: boolean): Line[] {
  const title = [ENTRY_LABELS[kind], kind !== "result" && name, subject].filter(Boolean).join(" ");
  const remarks = joined([role, note, images && plural(images.length, "image")]);
  const body = passages.flatMap(({ style, text }) => {
    const { mark, tone } = PASSAGE_LOOKS[style];
    const lines = linesOf(text, 4, tone).map((one) => ({ ...one, text: mark + one.text }));
    return excerpt(lines, MAX_PASSAGE_LINES, full);
  });
  return [line(2, failed ? "bad" : "bold", remarks ? `${title} (${remarks})` : title), ...body];
}

/** A step's calls and how they went, or else what the model said. */
function summaryOf({ entries }: Step): string {
  const words = entries.map(({ kind, name, subject, note, failed, passages }) => {
    const command = passages.find(({ style }) => style === "command")?.text;
    if (kind === "call") return [name, subject ?? (command && shortened(command, 60))].filter(Boolean).join(" ");
    if (kind === "check") return `${name} ${note}`;
    return failed ? (note ?? ENTRY_LABELS[kind]) : "";
  });
  return joined(words) || (entries[0]?.passages[0]?.text ?? "");
}

export function stepLines(step: Step | null | undefined, number: number, { detail, remark }: StepStyle): Line[] {
  if (!step || step.entries.length === 0) return [];
  const { role, entries, patterns } = step;
  const remarks = joined([remark, role !== "agent" && role, ...patterns.map(({ name }) => name)]);
  const title = (number === 0 ? "Prompts" : `Step ${number}`) + (remarks && ` (${remarks})`);
  if (detail === "brief")
    return [line(0, hasError(step) ? "plain" : "dim", `${title}: ${shortened(summaryOf(step), MAX_BRIEF_LENGTH)}`)];
  return [...heading(title), ...entries.flatMap((entry) => entryLines(entry, detail === "full"))];
}
