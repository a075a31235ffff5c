/** A markdown text whose sections can each be taken from one of two versions. */
export interface Sectioned {
  /** The titles of the sections in which the versions differ. */
  differing: string[];
  /** The text with these sections as the new version has them, and the rest as the old one does. */
  mix(titles: readonly string[]): string;
}

const OPENING = "(opening)";

/** Splits at headings that are not inside a code fence. A repeated title is numbered. */
function sectionsOf(text: string): Map<string, string> {
  const sections = new Map<string, string>();
  const counts = new Map<string, number>();
  const lines = text.split(/(?<=\n)/);
  let title = OPENING;
  let fence: string | null = null;
  for (const [index, line] of lines.entries()) {
    const marker = /^ {0,3}(`{3,}|~{3,})/.exec(line)?.[1];
    if (marker) {
      if (fence === null) fence = marker;
      else if (marker.startsWith(fence)) fence = null;
    }
    const underlined = /^ {0,3}(=+|-{3,})\s*$/.test(lines[index + 1] ?? "") && (lines[index - 1] ?? "").trim() === "";
    const heading =
      /^ {0,3}#{1,6}[ \t]+(.*)/
        .exec(line)?.[1]
        ?.trimEnd()
        .replace(/(?<![ \t])[ \t]+#+$/, "") ?? (underlined && !marker ? line.trim() : "");
    if (heading && fence === null) {
      title = heading;
      let count = counts.get(heading) ?? 1;
      while (sections.has(title)) title = `${heading} (${++count})`;
      counts.set(heading, count);
    }
    sections.set(title, (sections.get(title) ?? "") + line);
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
