/** One line of a markdown file. `start` and `end` are offsets, and `end` lies after the line's break. */
export interface Line {
  start: number;
  end: number;
  /** Without its break. */
  raw: string;
  /** The line with HTML comments replaced by spaces, so columns match those of `raw`. */
  shown: string;
  /** `fence` is a line that opens or closes a block of code. */
  kind: "text" | "fence" | "code";
}

export interface Heading {
  title: string;
  /** 1 to 6 as in markdown, and beyond that for a line that only looks like a heading. */
  level: number;
  /** Indices of lines: its own, the first beneath it, and the first of the next section that is not part of it. */
  line: number;
  body: number;
  end: number;
}

export const BULLET = /^(\s*)(?:[-*+•–]|\d{1,9}[.)])(?:\s+|(?=\[)|$)/;
const FENCE = /^\s*(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}(?!.*`)|~{3,}(?!.*~))/;
const NAMED_LEVEL = 7;
const BOLD_LEVEL = 8;

const blank = (text: string): string => " ".repeat(text.length);

export function linesOf(text: string): Line[] {
  const lines: Line[] = [];
  const bom = text.startsWith("\uFEFF") ? 1 : 0;
  let fence = "";
  let hiddenUntil = 0;
  const lastClosing = text.lastIndexOf("-->");
  for (const match of text.slice(bom).matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g)) {
    if (match[0] === "") break;
    const start = match.index + bom;
    const raw = match[1] ?? "";
    const place = { start, end: start + match[0].length, raw };
    const mark = start < hiddenUntil ? undefined : FENCE.exec(raw)?.[1];
    if (fence || mark) {
      const closes = fence !== "" && mark === raw.trim() && mark.startsWith(fence);
      lines.push({ ...place, shown: raw, kind: closes || !fence ? "fence" : "code" });
      fence = closes ? "" : fence || (mark ?? "");
      continue;
    }
    const hidden = raw.slice(0, Math.max(0, hiddenUntil - start));
    const rest = raw
      .slice(hidden.length)
      .replace(/`[^`]*`|<!--.*?(?:-->|$)/gs, (one) => (one.endsWith("-->") ? blank(one) : one));
    // As in markdown, only a comment that starts a line runs on. One that is never closed hides nothing.
    const closing = /^\s*<!--/.test(rest) && start < lastClosing ? text.indexOf("-->", start + raw.length) : -1;
    if (closing >= 0) hiddenUntil = closing + 3;
    lines.push({ ...place, shown: closing >= 0 ? blank(raw) : blank(hidden) + rest, kind: "text" });
  }
  return lines;
}

type Opening = Pick<Heading, "title" | "level"> & { lines: number };

function headingAt(line: Line, next: Line | undefined, isName: (label: string) => boolean): Opening | null {
  const { shown, kind } = line;
  const title = shown.trim();
  if (kind !== "text" || !/\p{L}|\p{N}|^#/u.test(title) || /^>|\[.{0,3}\](?!\()/.test(title.replace(/^#.*/, "")))
    return null;
  const [, hashes = "", gap, rest = ""] = /^ {0,3}(#{1,6})(?!#)(\s*)(.*)/.exec(shown) ?? [];
  if (hashes && (gap || isName(rest) || /^\p{L}/u.test(rest)))
    return { title: rest.trim().replace(/\s#+$/, "").trim(), level: hashes.length, lines: 1 };
  if (/^\s{2}|^\t/.test(shown)) return null;
  const underline = next?.kind === "text" && /^ {0,3}(={2,}|-{2,})\s*$/.exec(next.shown)?.[1];
  if (underline && !BULLET.test(shown)) return { title, level: underline[0] === "=" ? 1 : 2, lines: 2 };
  if (isName(title)) return { title, level: NAMED_LEVEL, lines: 1 };
  const isBold = !BULLET.test(shown) && /^[^\p{L}\p{N}*_]*(\*\*|__)[^*_]+\1[^\p{L}\p{N}]*$/u.test(title);
  return isBold ? { title, level: BOLD_LEVEL, lines: 1 } : null;
}

/** Besides markdown's own, a line in bold is a heading, and so is a bare label that `isName` knows. */
export function headingsOf(lines: readonly Line[], isName: (label: string) => boolean): Heading[] {
  const headings: Heading[] = [];
  const open: Heading[] = [];
  for (const [at, line] of lines.entries()) {
    const found = headingAt(line, lines[at + 1], isName);
    if (!found) continue;
    while ((open.at(-1)?.level ?? 0) >= found.level) (open.pop() as Heading).end = at;
    const heading = { title: found.title, level: found.level, line: at, body: at + found.lines, end: lines.length };
    open.push(heading);
    headings.push(heading);
  }
  return headings;
}

/** A title's words in lower case, without emphasis, emoji, numbering or a remark in brackets. */
export function wordsOf(title: string): string {
  const words = title.toLowerCase().replace(/\(.{0,500}?\)|:\w+:/g, " ");
  return (words.match(/\p{L}[\p{L}\p{N}]*/gu) ?? []).join(" ");
}

const breakOf = (text: string): string => /\r\n?|\n/.exec(text)?.[0] ?? "\n";

/** Adds whole lines at an offset, with the file's own kind of line break. */
export function insertLines(text: string, at: number, lines: string): string {
  const before = text.slice(0, at);
  const added = `${/(^\uFEFF?|[\r\n])$/.test(before) ? "" : "\n"}${lines}\n`;
  return before + added.replace(/\r\n?|\n/g, breakOf(text)) + text.slice(at);
}

/** Adds a paragraph at the end. */
export function appendBlock(text: string, block: string): string {
  return insertLines(text, text.length, /(^|\n\r?\n)$/.test(text) ? block : `\n${block}`);
}

/** As a quotation, no line of it can be taken for a heading, a checkbox or a setting. */
export function quoted(text: string, indent = ""): string {
  const lines = text.trim().split(/\r\n?|\n/);
  return lines.map((line) => `${indent}>${line && ` ${line}`}`).join("\n");
}

/** What a reader would see: no comments, and no heading with nothing beneath it. */
export function substanceOf(text: string): string {
  const lines = linesOf(text);
  const headings = headingsOf(lines, () => false).filter(({ level }) => level < NAMED_LEVEL);
  const isTitle = new Set(headings.flatMap(({ line, body }) => [line, body - 1]));
  const isEmpty = ({ body, end }: Heading): boolean =>
    lines.slice(body, end).every(({ shown }, at) => isTitle.has(body + at) || shown.trim() === "");
  const dropped = new Set(headings.filter(isEmpty).flatMap(({ line, body }) => [line, body - 1]));
  const kept = lines.filter((_, at) => !dropped.has(at)).map(({ shown }) => shown.trimEnd());
  return kept
    .join("\n")
    .replace(/\n{3,}/g, "\n\n")
    .trim();
}

export function firstLine(text: string, characters: number): string {
  const line = (text.trim().split(/[\r\n\u2028\u2029]/)[0] ?? "").replace(/^#+\s*/, "").trim();
  return line.length <= characters ? line : `${line.slice(0, characters - 1).toWellFormed()}…`;
}
