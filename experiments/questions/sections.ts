import { fromMarkdown } from "mdast-util-from-markdown";

/** A markdown text whose sections can each be taken from one of two versions. */
export interface Sectioned {
  /** The titles of the sections in which the versions differ. */
  differing: string[];
  /** The text with these sections as the new version has them, and the rest as the old one does. */
  mix(titles: readonly string[]): string;
}

const OPENING = "(opening)";

/** Prompts put headings inside XML tags and indent them under list items, so neither may enclose one. */
const SYNTAX = { extensions: [{ disable: { null: ["htmlFlow", "list"] } }] };

/** Stricter than markdown, in which the last lines of front matter are an underlined heading too. */
function isUnderlinedTitle(text: string, start: number, end: number | undefined): boolean {
  const lineBefore = text.slice(text.lastIndexOf("\n", start - 2) + 1, start);
  return lineBefore.trim() === "" && /^.*\r?\n {0,3}(=|---)/.test(text.slice(start, end));
}

/** Each heading's title as it is written, its level, and the offset of its line. */
export function headingsOf(text: string): { title: string; depth: number; start: number }[] {
  // The parser's offsets would not count a byte order mark.
  return fromMarkdown(text.replace(/^\uFEFF/, " "), SYNTAX).children.flatMap((node) => {
    if (node.type !== "heading" || !node.position || node.children.length === 0) return [];
    const { start, end } = node.position;
    const lineStart = (start.offset ?? 0) - (start.column - 1);
    if (end.line > start.line && !isUnderlinedTitle(text, lineStart, end.offset)) return [];
    const title = text.slice(node.children[0]?.position?.start.offset, node.children.at(-1)?.position?.end.offset);
    return [{ title, depth: node.depth, start: lineStart }];
  });
}

/** Splits at headings. A repeated title is numbered. */
function sectionsOf(text: string): Map<string, string> {
  const headings = headingsOf(text);
  const opening = text.slice(0, headings[0]?.start);
  const sections = new Map<string, string>(opening ? [[OPENING, opening]] : []);
  const counts = new Map<string, number>();
  for (const [index, { title, start }] of headings.entries()) {
    let numbered = title;
    let count = counts.get(title) ?? 1;
    while (sections.has(numbered)) numbered = `${title} (${++count})`;
    counts.set(title, count);
    sections.set(numbered, text.slice(start, headings[index + 1]?.start));
  }
  return sections;
}

/** A title above subsections says nothing by itself, so it is no component. */
function isBare(title: string, section: string | undefined): boolean {
  const body = title === OPENING ? section : section?.replace(/^.*\n?( {0,3}(=+|-{3,})[ \t]*(\n|$))?/, "");
  return (body ?? "").trim() === "";
}

export function sectioned(oldText: string, newText: string): Sectioned {
  const before = sectionsOf(oldText);
  const after = sectionsOf(newText);
  // A section that the new version dropped keeps its place after the one that it followed.
  const followers = new Map<string, string[]>([
    ["", []],
    ...[...after.keys()].map((title): [string, string[]] => [title, []]),
  ]);
  let kept = "";
  for (const title of before.keys()) {
    if (after.has(title)) kept = title;
    else followers.get(kept)?.push(title);
  }
  const order = [...followers].flat(2).slice(1);
  const bare = (title: string): boolean => isBare(title, before.get(title)) && isBare(title, after.get(title));
  const differing = order.filter((title) => !bare(title) && before.get(title)?.trim() !== after.get(title)?.trim());
  return {
    differing,
    mix(titles) {
      if (titles.length === 0) return oldText;
      if (titles.length === differing.length) return newText;
      const chosen = order.map((title) => (titles.includes(title) || bare(title) ? after : before).get(title) ?? "");
      return chosen.map((section) => (section === "" || section.endsWith("\n") ? section : `${section}\n\n`)).join("");
    },
  };
}
