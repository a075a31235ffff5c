import { appendFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { readBytes } from "../../lib/input/read-bytes.js";
import { DROP_REASONS, type Drop } from "./screen.js";

export interface Ledger {
  recall(commit: string): Drop | undefined;
  record(commit: string, drop: Drop): void;
}

const LEDGER_FILE = ".dropped.jsonl";
/** Verdicts on the commit itself. The others may be the network's or the model's doing, and deserve another try. */
const LASTING: readonly Drop["reason"][] = ["fails-after", "passes-before", "flaky", "unverifiable"];
const lineSchema = z.object({ commit: z.string(), key: z.string(), reason: z.enum(DROP_REASONS), detail: z.string() });

function parseLine(line: string): z.output<typeof lineSchema>[] {
  try {
    return [lineSchema.parse(JSON.parse(line))];
  } catch {
    return [];
  }
}

/** What the sandbox has dropped under the settings that `key` stands for. A flaky commit gets no second chance. */
export function openLedger(out: string, key: string): Ledger {
  const path = join(out, LEDGER_FILE);
  const lines = existsSync(path)
    ? readBytes(path, { limit: "documentBytes" }).toString().split("\n").flatMap(parseLine)
    : [];
  const known = new Map(
    lines.filter((line) => line.key === key).map(({ commit, reason, detail }) => [commit, { reason, detail }]),
  );
  return {
    recall: (commit) => known.get(commit),
    record(commit, drop) {
      if (LASTING.includes(drop.reason)) appendFileSync(path, `${JSON.stringify({ commit, key, ...drop })}\n`);
    },
  };
}
