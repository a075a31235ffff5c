import { hashBytes } from "../../../lib/hash.js";
import { appendBlock, firstLine, insertLines, quoted } from "./markdown.js";
import { type Backlog, type Entry, isListed, isOurs, openItems, parseBacklog, partsOf, type Section } from "./parse.js";

const TITLE_CHARACTERS = 100;

const offsetOf = ({ lines }: Backlog, line: number): number => lines[line]?.start ?? lines.at(-1)?.end ?? 0;

/** `marks` are in the order of the file. */
export function setMarks(text: string, marks: readonly [Entry, string][]): string {
  return marks.reduceRight((edited, [{ mark }, to]) => edited.slice(0, mark[0]) + to + edited.slice(mark[1]), text);
}

/** Ticks an item and the checkboxes nested in it. */
export function tick(text: string, id: string): string {
  const backlog = parseBacklog(text);
  const item = backlog.entries.find((entry) => entry.id === id);
  if (!item || item.priority === "icebox") return text;
  const open = [item, ...partsOf(backlog, item)].filter(({ done }) => !done);
  return setMarks(
    text,
    open.map((entry) => [entry, "x"]),
  );
}

/** Marks the item that a prompt became, so that it is added only once. */
export const requestMark = (prompt: string): string => `<!-- request ${hashBytes(prompt.trim()).slice(0, 8)} -->`;

/** Puts a prompt first under High. Unless it is one plain line, it is quoted in full beneath its title. */
export function addRequest(text: string, prompt: string): string {
  const title = firstLine(prompt, TITLE_CHARACTERS).replace(/<!--|-->|~~|`/g, "") || "The request";
  const quotation = title.replace(/\s+/g, " ") === prompt.trim() ? "" : `\n${quoted(prompt, "  ")}`;
  const item = `- [ ] ${title} ${requestMark(prompt)}${quotation}`;
  const backlog = parseBacklog(text);
  const high = backlog.sections.find(({ priority }) => priority === "high");
  if (high) {
    const limit = backlog.sections.find(({ line }) => line > high.line)?.line ?? high.end;
    const own = backlog.lines.slice(high.body, limit);
    const first = own.find(({ kind, shown }) => kind === "fence" || isListed(shown));
    if (first) {
      // With less indentation than what follows, the new item would swallow it.
      const indented = item.replace(/^/gm, /^\s*/.exec(first.raw)?.[0] ?? "");
      return insertLines(text, first.start, first.kind === "fence" ? `${indented}\n` : indented);
    }
    const last = own.findLast(({ raw }) => raw.trim() !== "");
    return insertLines(text, last?.end ?? offsetOf(backlog, high.body), `\n${item}`);
  }
  const top = backlog.sections.find(({ named }) => named !== null);
  const section = `${"#".repeat(Math.min(top?.level ?? 2, 6))} High\n\n${item}`;
  if (top) return insertLines(text, offsetOf(backlog, top.line), `${section}\n`);
  const appended = appendBlock(text, section);
  if (openItems(parseBacklog(appended)).length > 0) return appended;
  // The file ends inside a block of code.
  return insertLines(text, offsetOf(backlog, 0), `${section}\n\n## Unsorted\n`);
}

export interface Finished {
  title: string;
  /** As it stood, with its heading. */
  text: string;
}

function isFinished({ entries, sections, unboxed }: Backlog, section: Section): boolean {
  const holds = (line: number): boolean => line >= section.line && line < section.end;
  const own = entries.filter(({ line }) => holds(line));
  const inner = sections.filter(({ line }) => holds(line));
  if (own.length === 0 || own.some(({ done }) => !done) || unboxed.some(holds)) return false;
  if (inner.some(({ priority }) => priority === "icebox")) return false;
  // Keep a section that contains the only High and Medium headings, such as the title. One sprint among several can be
  // archived.
  const isQueue = ({ named }: Section): boolean => isOurs(named ?? "other");
  return !inner.slice(1).some(isQueue) || sections.some((other) => !holds(other.line) && isQueue(other));
}

/** Cuts out each section whose checkboxes are all ticked. High, Medium and the title keep their heading and preamble. */
export function cutFinished(text: string): { rest: string; finished: Finished[] } {
  const backlog = parseBacklog(text);
  const finished: Finished[] = [];
  let rest = "";
  let copied = 0;
  for (const [at, section] of backlog.sections.entries()) {
    const start = offsetOf(backlog, section.line);
    const end = offsetOf(backlog, section.end);
    if (start < copied || !isFinished(backlog, section)) continue;
    const stays = isOurs(section.named ?? "other") || (at === 0 && section.level === 1);
    const below = backlog.lines.slice(section.body, section.end);
    const firstBullet = below.find(({ kind, shown }) => kind === "text" && isListed(shown))?.start ?? end;
    const from = stays
      ? Math.min(firstBullet, offsetOf(backlog, backlog.sections[at + 1]?.line ?? section.end))
      : start;
    finished.push({ title: section.title, text: text.slice(start, end) });
    rest += text.slice(copied, from);
    copied = end;
  }
  return { rest: rest + text.slice(copied), finished };
}
