import type { PatternMatch, PatternName } from "./diagnosis.js";
import type { Timeline } from "./timeline.js";

const LONGEST_PART = 120;

function oneLine(text: string): string {
  const line = text
    .trim()
    .slice(0, 10 * LONGEST_PART)
    .replace(/\s+/g, " ");
  if (line.length <= LONGEST_PART) return line;
  // A word that is cut goes whole: half of a key could no longer be recognised and removed from a report.
  const kept = line.slice(0, LONGEST_PART).replace(/[!#-&(-~]+$|.$/, "");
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
  const lost = row.passed === null || row.tokens === null ? null : row.passed ? 0 : row.tokens;
  return [patternMatch(name, step, lost, ...parts)];
}
