import { atif } from "./atif/read.js";
import type { Content } from "./content.js";
import type { Format } from "./format.js";
import { outcomeTable } from "./tables/outcome-table.js";
import { claudeCode } from "./tools/claude-code.js";
import { harbor } from "./tools/harbor.js";
import { inspect } from "./tools/inspect.js";
import { miniSweAgent } from "./tools/mini-swe-agent.js";
import { promptfoo } from "./tools/promptfoo.js";
import { sweAgent } from "./tools/swe-agent.js";
import { sweBench } from "./tools/swe-bench.js";
import { sweBenchSubmission } from "./tools/swe-bench-submission.js";
import { terminalBench } from "./tools/terminal-bench.js";

/** A file belongs to the first format that recognises it. The outcome table takes almost anything, so it is last. */
export const FORMATS: readonly Format[] = [
  atif,
  miniSweAgent,
  sweAgent,
  claudeCode,
  inspect,
  promptfoo,
  terminalBench,
  sweBench,
  sweBenchSubmission,
  harbor,
  outcomeTable,
];

/** Null for an archive that only holds other files. */
export async function formatOf(content: Content): Promise<Format | null> {
  for (const format of FORMATS) if (await format.recognises(content)) return format;
  return null;
}

/** Whether a file in a folder or an archive is worth opening. */
export function mayHoldResults(path: string): boolean {
  const name = path.replace(/\.gz$/i, "");
  return /\.(json|jsonl|ndjson|csv|tsv|parquet)$/i.test(name) || FORMATS.some(({ fileNames }) => fileNames?.test(name));
}

export function isSideFile(path: string): boolean {
  return FORMATS.some(({ sideFiles }) => sideFiles?.test(path));
}
