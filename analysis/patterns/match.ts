import type { PatternMatch, PatternName } from "./diagnosis.js";
import type { Timeline } from "./timeline.js";

const MAX_PART_LENGTH = 120;

function oneLine(text: string): string {
  const line = text
    .trim()
    .slice(0, 10 * MAX_PART_LENGTH)
    .replace(/\s+/g, " ");
  if (line.length <= MAX_PART_LENGTH) return line;
  // Drop the whole of a word that was cut: half of an API key could no longer be recognised and redacted.
  const kept = line.slice(0, MAX_PART_LENGTH).replace(/[!#-&(-~]+$|.$/, "");
  return `${(kept || line.slice(0, 8)).toWellFormed()}…`;
}

/** The excerpt's parts are what was done, and then what came of it. */
export function patternMatch(name: PatternName, step: number, tokens: number | null, ...parts: string[]): PatternMatch {
  const excerpt = parts
    .map(oneLine)
    .filter((part) => part !== "")
    .join(" → ");
  return { name, step, excerpt, tokens: tokens && Math.round(tokens) };
}

/** A pattern of failure shows once in a trial. If the trial failed, all of its tokens bought nothing. */
export function failure(name: PatternName, { row }: Timeline, step: number, ...parts: string[]): PatternMatch[] {
  let lost: number | null = null;
  if (row.passed !== null && row.tokens !== null) lost = row.passed ? 0 : row.tokens;
  return [patternMatch(name, step, lost, ...parts)];
}
