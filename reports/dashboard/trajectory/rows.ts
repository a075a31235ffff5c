import type { Alignment } from "./align.js";
import type { TrialPage } from "./page.js";
import { hasError, type Step, textsOf } from "./steps.js";

/** One line of the view. `single` has one cell. The others have one for each trial, undefined once it has ended. */
export interface Row {
  kind: "single" | "fork" | "pair";
  number: number;
  cells: (Cell | undefined)[];
}

export interface Cell extends Step {
  /** In a shared step, the checks and patterns that only one trial has, and which. */
  onlyIn?: Map<object, 0 | 1>;
  /** The step began in the row above. */
  continued?: boolean;
}

export interface Filter {
  search: RegExp | null;
  only: string | undefined;
  role: string | undefined;
}

export function rowsAlone({ steps }: TrialPage): Row[] {
  return steps.flatMap((step, number) => (step.entries.length > 0 ? [{ kind: "single", number, cells: [step] }] : []));
}

/** A check that says nothing to the model forks nothing, and a pattern can depend on what came later. Both are shown. */
function merged(a: Step, b: Step): Cell {
  const onlyIn = new Map<object, 0 | 1>();
  function union<Item extends object>(left: Item[], right: Item[], keyOf: (item: Item) => string | null): Item[] {
    const lacking = (own: Item[], other: Item[]): Item[] =>
      own.filter((item) => keyOf(item) !== null && !other.some((one) => keyOf(one) === keyOf(item)));
    const added = lacking(right, left);
    for (const item of lacking(left, right)) onlyIn.set(item, 0);
    for (const item of added) onlyIn.set(item, 1);
    return [...left, ...added];
  }
  const entries = union(a.entries, b.entries, ({ kind, digest }) => (kind === "check" ? digest : null));
  return { ...a, entries, patterns: union(a.patterns, b.patterns, ({ name }) => name), shared: false, onlyIn };
}

export function rowsBeside(a: TrialPage, b: TrialPage, { split }: Alignment): Row[] {
  const rows: Row[] = [];
  for (let number = 0; number < Math.max(a.steps.length, b.steps.length); number++) {
    const cells = [a.steps[number], b.steps[number]];
    const [left, right] = cells;
    if (number > split.step) rows.push({ kind: "pair", number, cells });
    else if (number < split.step && left && right) rows.push({ kind: "single", number, cells: [merged(left, right)] });
    else {
      const continued = split.entries > 0;
      if (left && continued) {
        const head = { ...left, entries: left.entries.slice(0, split.entries), patterns: [], shared: false };
        rows.push({ kind: "single", number, cells: [head] });
      }
      const rest = cells.map((step) => step && { ...step, entries: step.entries.slice(split.entries), continued });
      rows.push({ kind: "fork", number, cells: rest });
    }
  }
  return rows.filter(({ kind, cells }) => kind !== "single" || cells[0]?.entries.length);
}

/** For two trials that cannot be aligned. */
export function rowsUnaligned(a: TrialPage, b: TrialPage): Row[] {
  const longer = a.steps.length > b.steps.length ? a : b;
  return longer.steps.map((_, number) => ({ kind: "pair", number, cells: [a.steps[number], b.steps[number]] }));
}

/** Between two words there may be any white space, and after a line break the sign of a diff's line. */
const BETWEEN_WORDS = String.raw`\s+(?:(?<=\n)[+-]\s*)?`;

/** What was typed is literal text. The one group lets `split` keep the matches. */
export function searchFor(text: string | undefined): RegExp | null {
  if (!text?.trim()) return null;
  const literal = text
    .trim()
    .slice(0, 500)
    .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return new RegExp(`(${literal.split(/\s+/).join(BETWEEN_WORDS)})`, "i");
}

/** Whether the texts, read one after another, hold what is searched for. With no search, all texts do. */
export function isFoundIn(search: RegExp | null, ...texts: (string | null | undefined)[]): boolean {
  return search?.test(texts.filter(Boolean).join("\n")) ?? true;
}

export function rolesOf({ role, entries }: Step): string[] {
  return [role, ...entries.flatMap((entry) => entry.role ?? [])];
}

function cellMatches(cell: Cell, { search, only, role }: Filter): boolean {
  const { entries, patterns } = cell;
  if (role && !rolesOf(cell).includes(role)) return false;
  if (only === "errors" && !hasError(cell)) return false;
  if (only === "checks" && !entries.some(({ kind }) => kind === "check")) return false;
  if (only === "patterns" && patterns.length === 0) return false;
  if (!search) return true;
  const findings = patterns.flatMap(({ name, meaning }) => [name, meaning]);
  // The usual role is not shown.
  return isFoundIn(search, cell.role === "agent" ? null : cell.role, ...entries.flatMap(textsOf), ...findings);
}

export function rowMatches({ cells }: Row, filter: Filter): boolean {
  return cells.some((cell) => cell && cellMatches(cell, filter));
}
