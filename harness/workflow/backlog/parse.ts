import { hashBytes } from "../../../lib/hash.js";
import { BULLET, firstLine, type Heading, headingsOf, type Line, linesOf, wordsOf } from "./markdown.js";

/** Items with the priority `other` are never worked on, but are always reported to the user. */
export type Priority = "high" | "medium" | "icebox" | "other";

export interface Section extends Heading {
  /** What its own title says. Null for a sub-heading or a title. */
  named: Priority | null;
  priority: Priority;
}

export interface Entry {
  /** A hash of the title, so the id survives ticks, moves and edits to other items. */
  id: string;
  title: string;
  done: boolean;
  priority: Priority;
  section: Section | null;
  /** The checkbox that it is nested in. */
  parent: Entry | null;
  /** Indices of lines: its own, and the first after all that is nested in it. */
  line: number;
  end: number;
  /** The offsets of what stands between its brackets. */
  mark: [number, number];
}

export interface Backlog {
  lines: Line[];
  sections: Section[];
  entries: Entry[];
  /** Lines under High or Medium that look like work, do not start with a checkbox, and are no part of an item. */
  unboxed: number[];
}

const CHECKBOX = /^(\s*(?:(?:[-*+•–]|\d{1,9}[.)])\s*)?(?:\*\*)?)\[(\s*(?:[xX✓✔✅/~-]\uFE0F?\s*)?)\](?!\()(.*)$/su;
const STRAY_BOX = /(?<![\w`])\[ \]|☐/;
const FILLER = /\b(priority|priorities|prio|pri|items?|tasks?|backlog|p\d|humans?|only)\b/g;
const NAMES: [RegExp, Priority][] = [
  [/^high(est)?$/, "high"],
  [/^(medium|med|mid)$/, "medium"],
  [/^ice ?box$/, "icebox"],
  [/^(low(est)?|later|someday|done|completed?|blocked|on hold)$/, "other"],
];
const MAX_MENTIONS = 10;

function exactPriority(label: string): Priority | null {
  const words = wordsOf(label).replace(FILLER, "").trim();
  return NAMES.find(([name]) => name.test(words))?.[1] ?? null;
}

/** "High: this week" is High, and "High scores" is not. */
function priorityOf(title: string): Priority | null {
  const words = wordsOf(title);
  if (/\bice ?box\b/.test(words) && !/\b(high|medium)\b/.test(words)) return "icebox";
  const leads = [title, title.split(/[:,—–|/]| - /)[0] ?? "", /^\w+ priority\b/.exec(words)?.[0] ?? ""];
  return leads.map(exactPriority).find(Boolean) ?? null;
}

function sectionsOf(lines: readonly Line[]): Section[] {
  const sections: Section[] = [];
  const above: Section[] = [];
  for (const heading of headingsOf(lines, (label) => exactPriority(label) !== null)) {
    while ((above.at(-1)?.end ?? Number.POSITIVE_INFINITY) <= heading.line) above.pop();
    const named = priorityOf(heading.title);
    const inherited = above.at(-1)?.priority ?? "other";
    // Everything under the Icebox stays in the Icebox, whatever its own heading says.
    const section = { ...heading, named, priority: inherited === "icebox" ? inherited : (named ?? inherited) };
    above.push(section);
    sections.push(section);
  }
  return sections;
}

const indentOf = (text: string): number => (/^\s*/.exec(text)?.[0] ?? "").replaceAll("\t", "    ").length;

export const isListed = (line: string): boolean => BULLET.test(line) || CHECKBOX.test(line);

export const isOurs = (priority: Priority): boolean => priority === "high" || priority === "medium";

/** A bullet holds what is indented beneath it, and text that follows it with no blank line between. */
function endOf(lines: readonly Line[], at: number, limit: number): number {
  const indent = indentOf(lines[at]?.shown ?? "");
  let end = at + 1;
  let inCode = false;
  for (let next = end; next < limit; next++) {
    const { shown, kind } = lines[next] as Line;
    if (shown.trim() === "") continue;
    const isBullet = kind === "text" && isListed(shown);
    // One stray space does not nest a bullet.
    const isNested = indentOf(shown) > indent + (isBullet ? 1 : 0);
    const runsOn = next === end && !isBullet && !/^\s*([-*_=])\1{2,}\s*$/.test(shown);
    if (!inCode && !isNested && !runsOn) break;
    if (kind === "fence") inCode = !inCode;
    end = next + 1;
  }
  return end;
}

export function parseBacklog(text: string): Backlog {
  const lines = linesOf(text);
  const sections = sectionsOf(lines);
  const entries: Entry[] = [];
  const unboxed: number[] = [];
  const seen = new Map<string, number>();
  let following = 0;
  for (const [line, { shown, start, kind }] of lines.entries()) {
    if (sections[following]?.line === line) following++;
    const section = sections[following - 1] ?? null;
    const priority = section?.priority ?? "other";
    if (kind !== "text" || (line < (section?.body ?? 0) && !STRAY_BOX.test(shown))) continue;
    let parent = entries.at(-1) ?? null;
    while (parent && parent.end <= line) parent = parent.parent;
    const [box, lead = "", mark = "", rest = ""] = CHECKBOX.exec(shown) ?? [];
    if (!box && (parent || !(BULLET.test(shown) || STRAY_BOX.test(shown)) || !isOurs(priority))) continue;
    const end = endOf(lines, line, sections[following]?.line ?? lines.length);
    const held = lines.slice(line + 1, end).map((one) => one.shown);
    if (!box) {
      const isGroup = held.some((one) => CHECKBOX.test(one));
      if ((!isGroup || STRAY_BOX.test(shown)) && /\p{L}/u.test(shown)) unboxed.push(line);
      continue;
    }
    const title = rest.replace(/\s+/g, " ").trim() || firstLine(held.join("\n"), 200);
    if (title === "") continue;
    const base = `B-${hashBytes(`${parent?.id ?? ""}${title}`).slice(0, 6)}`;
    const copy = (seen.get(base) ?? 0) + 1;
    seen.set(base, copy);
    const from = start + lead.length + 1;
    entries.push({
      id: copy > 1 ? `${base}-${copy}` : base,
      title,
      priority,
      section,
      parent,
      line,
      end,
      done: /[xX✓✔✅-]/u.test(mark) || /^~~[^~]+~~$/.test(title),
      mark: [from, from + mark.length],
    });
  }
  return { lines, sections, entries, unboxed };
}

function isItem(entry: Entry): boolean {
  for (let above = entry.parent; above; above = above.parent) if (!above.done) return false;
  return !entry.done;
}

/** High and then Medium, each from the top. A checkbox nested in an open one is part of that item. */
export function openItems({ entries }: Backlog): Entry[] {
  const items = entries.filter(isItem);
  return ["high", "medium"].flatMap((wanted) => items.filter(({ priority }) => priority === wanted));
}

export function partsOf({ entries }: Backlog, item: Entry): Entry[] {
  return entries.filter(({ line }) => line > item.line && line < item.end);
}

/** What looks like work and will not be taken, in sentences for a person. */
export function passedOver({ lines, entries, unboxed }: Backlog): string[] {
  const misplaced = ({ priority, section }: Entry): boolean =>
    priority === "other" || (priority === "icebox" && isOurs(section?.named ?? "other"));
  const unknown = entries.filter((entry) => isItem(entry) && misplaced(entry));
  const mentions = [
    ...unknown.map(({ title, section, line, priority }) => {
      const place = section ? `under "${firstLine(section.title, 40)}"` : "under no heading";
      const cause = priority === "icebox" ? "which is nested in the Icebox" : "not High or Medium";
      return `Line ${line + 1}, "${firstLine(title, 60)}", is ${place}, ${cause}.`;
    }),
    ...unboxed.map(
      (line) => `Line ${line + 1}, "${firstLine(lines[line]?.shown ?? "", 60)}", does not start with a checkbox.`,
    ),
  ];
  const fences = lines.flatMap(({ kind }, at) => (kind === "fence" ? [at] : []));
  if (fences.length % 2 === 1)
    mentions.unshift(`Line ${(fences.at(-1) ?? 0) + 1} opens a block of code that is never closed.`);
  const more = mentions.length - MAX_MENTIONS;
  return more > 0 ? [...mentions.slice(0, MAX_MENTIONS), `There are ${more} more.`] : mentions;
}
