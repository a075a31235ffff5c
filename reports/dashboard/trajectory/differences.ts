import { diffArrays, diffLines, diffWordsWithSpace } from "diff";
import type { Entry } from "./steps.js";

export interface Span {
  text: string;
  /** `line`: in a line that differs. `word`: the part of it that does. */
  change: "none" | "line" | "word";
}

/** Beyond these, texts have too little in common for a finer view to help, and finding it would hold up the page. */
const MAX_LINE_EDITS = 400;
const MAX_WORD_EDITS = 40;

function refined(left: string, right: string): [Span[], Span[]] {
  const words = left && right ? diffWordsWithSpace(left, right, { maxEditLength: MAX_WORD_EDITS }) : undefined;
  if (!words) return [[{ text: left, change: "line" }], [{ text: right, change: "line" }]];
  const side = (other: "added" | "removed"): Span[] =>
    words
      .filter((part) => !part[other])
      .map((part) => ({ text: part.value, change: part.added || part.removed ? "word" : "line" }));
  return [side("added"), side("removed")];
}

/** Both texts, each ending in a line break, in spans that say what the other lacks. */
export function differences(left: string, right: string): [Span[], Span[]] {
  const before = left && `${left}\n`;
  const after = right && `${right}\n`;
  const lines = diffLines(before, after, { maxEditLength: MAX_LINE_EDITS });
  const sides: [Span[], Span[]] = [[], []];
  let removed = lines ? "" : before;
  let added = lines ? "" : after;
  const flush = (): void => {
    for (const [side, spans] of refined(removed, added).entries())
      sides[side]?.push(...spans.filter(({ text }) => text));
    removed = "";
    added = "";
  };
  for (const part of lines ?? []) {
    if (part.removed) removed += part.value;
    else if (part.added) added += part.value;
    else {
      flush();
      for (const side of sides) side.push({ text: part.value, change: "none" });
    }
  }
  flush();
  return sides;
}

/** For each entry, the one of the same kind and name in the other list. */
export function counterparts(left: Entry[], right: Entry[]): Map<Entry, Entry> {
  const keys = (entries: Entry[]): string[] => entries.map(({ kind, name }) => `${kind} ${name}`);
  const pairs = new Map<Entry, Entry>();
  let from = 0;
  let to = 0;
  for (const { added, removed, count } of diffArrays(keys(left), keys(right), { maxEditLength: MAX_LINE_EDITS }) ??
    []) {
    for (let at = 0; at < count && !added && !removed; at++) {
      const a = left[from + at];
      const b = right[to + at];
      if (a && b) pairs.set(a, b).set(b, a);
    }
    if (!added) from += count;
    if (!removed) to += count;
  }
  return pairs;
}
