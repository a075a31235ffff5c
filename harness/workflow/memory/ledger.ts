import { z } from "zod";
import type { Closed } from "../items/progress.js";
import { definePart, type LedgerRenderer } from "../parts.js";

/** Room for a heading, the counts and one title. */
const MIN_CHARACTERS = 400;
const size = z.union([z.literal(0), z.int().min(MIN_CHARACTERS)]);

const ledgerSettings = z.strictObject({
  runCharacters: size.default(4000).describe("The most that this run's ledger may take: 400 or more, or 0 for none"),
  projectCharacters: size
    .default(2000)
    .describe("The most that the ledger of earlier runs may take: 400 or more, or 0 for none"),
});

const OUTCOMES = { accepted: "accepted", compromise: "accepted with a compromise", failed: "failed" };
const SEPARATOR = "\n\n";

function short(text: string, characters: number): string {
  const line = text.replace(/\s+/g, " ").trim();
  return (line.length > characters ? `${line.slice(0, characters - 1)}…` : line).toWellFormed();
}

function titleOf({ item, outcome }: Closed): string {
  return `- ${short(`${item.id}: ${item.title}`, 100)}${outcome === "accepted" ? "" : ` [${OUTCOMES[outcome]}]`}`;
}

/** The worker's report and the reviewer's advice are left out: they are a handoff, which is used once. */
function entryOf(closed: Closed): string {
  const { item, attempts, files, remarks } = closed;
  const details = Object.entries({ Scope: item.scope, Files: files, Remarks: remarks })
    .filter(([, list]) => list.length > 0)
    .map(([name, list]) => `  ${name}: ${short(list.join("; "), 240)}`);
  return [`${titleOf(closed)} (${attempts} ${attempts === 1 ? "attempt" : "attempts"})`, ...details].join("\n");
}

/**
 * Lists closed items within `characters`: the latest in full in up to half the space, then titles, then a count of the
 * oldest.
 */
function fold(heading: string, closed: readonly Closed[], characters: number): string {
  if (closed.length === 0 || characters === 0) return "";
  const counts = Object.entries(OUTCOMES).flatMap(([name, words]) => {
    const count = closed.filter(({ outcome }) => outcome === name).length;
    return count > 0 ? [`${count} ${words}`] : [];
  });
  const head = `${heading}: ${counts.join(", ")}.`;
  const unlisted = (count: number): string => `- ${count} older, not listed`;
  const room = characters - SEPARATOR.length - `${head}\n${unlisted(closed.length)}`.length;
  const lines: string[] = [];
  let used = 0;
  let inFull = true;
  for (const one of closed.toReversed()) {
    inFull &&= used + entryOf(one).length < room / 2;
    const line = inFull ? entryOf(one) : titleOf(one);
    used += line.length + 1;
    if (used > room) break;
    lines.unshift(line);
  }
  const older = closed.length - lines.length;
  return [head, ...(older > 0 ? [unlisted(older)] : []), ...lines].join("\n");
}

/** What has been closed, in this run and in the project before it, within a fixed size however much that is. */
export const ledgerMemory = definePart(
  ledgerSettings,
  ({ runCharacters, projectCharacters }): LedgerRenderer =>
    ({ closed }, earlierRuns) =>
      [
        fold("The project's ledger, of earlier runs", earlierRuns, projectCharacters),
        fold("This run's ledger", closed, runCharacters),
      ]
        .filter(Boolean)
        .join(SEPARATOR),
);
