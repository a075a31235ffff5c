import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { appendToLog } from "../../lib/files/stored-files.js";
import { readBytes } from "../../lib/input/read-bytes.js";
import { DROP_REASONS, type Drop } from "./screen.js";

export interface DropLog {
  recall(commit: string): Drop | undefined;
  record(commit: string, drop: Drop): void;
}

const DROP_LOG_FILE = ".dropped.jsonl";
/**
 * These reasons lie in the commit itself. The others may be caused by the network or the model, so they are retried.
 */
const PERMANENT_REASONS: readonly Drop["reason"][] = ["fails-after", "passes-before", "flaky", "unverifiable"];
const lineSchema = z.object({ commit: z.string(), key: z.string(), reason: z.enum(DROP_REASONS), detail: z.string() });

function parseLine(line: string): z.output<typeof lineSchema>[] {
  try {
    return [lineSchema.parse(JSON.parse(line))];
  } catch {
    return [];
  }
}

/**
 * Remembers the commits that were tried and dropped under the settings that `key` identifies, so that they are not
 * tried again. That includes flaky ones.
 */
export function openDropLog(out: string, key: string): DropLog {
  const path = join(out, DROP_LOG_FILE);
  const lines = existsSync(path)
    ? readBytes(path, { limit: "documentBytes" }).toString().split("\n").flatMap(parseLine)
    : [];
  const known = new Map(
    lines.filter((line) => line.key === key).map(({ commit, reason, detail }) => [commit, { reason, detail }]),
  );
  return {
    recall: (commit) => known.get(commit),
    record(commit, drop) {
      if (PERMANENT_REASONS.includes(drop.reason)) appendToLog(path, [JSON.stringify({ commit, key, ...drop })]);
    },
  };
}
