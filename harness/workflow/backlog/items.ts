import { clip } from "../../../lib/text/clip.js";
import { criteriaOf, type Item, makeItem } from "../items/item.js";
import { firstLine } from "./markdown.js";
import { type Backlog, type Entry, partsOf } from "./parse.js";

const OBJECTIVE_CHARACTERS = 8000;
const MAX_CRITERIA = 20;

/** What is written beneath an item's first line, without the indentation that all of it shares. */
function detailOf({ lines }: Backlog, { line, end }: Entry): string[] {
  const held = lines.slice(line + 1, end).map(({ raw, shown }) => (/^\s*>/.test(raw) ? raw : shown.trimEnd()));
  const indent = held.reduce((least, one) => (one ? Math.min(least, one.search(/\S/)) : least), 80);
  return held.map((one) => one.slice(indent));
}

/** An item's objective. For an item made from a prompt, this is the exact prompt, recovered from its block quote. */
function objectiveOf(backlog: Backlog, entry: Entry): string {
  const detail = detailOf(backlog, entry);
  const isRequest = /<!-- request \w+ -->/.test(backlog.lines[entry.line]?.raw ?? "");
  if (isRequest && detail[0]?.startsWith(">")) return detail.map((line) => line.replace(/^> ?/, "")).join("\n");
  const { section } = entry;
  const place = section && section.named === null ? [`(Listed under "${section.title}".)`] : [];
  return clip([entry.title, ...detail, ...place].join("\n"), OBJECTIVE_CHARACTERS);
}

/** The checkboxes nested in an entry are its criteria. `stated` are those of the briefs, if they are about it. */
export function itemOf(backlog: Backlog, entry: Entry, verify: string | null, stated: readonly string[]): Item {
  const parts = partsOf(backlog, entry).filter(({ done }) => !done);
  const own = parts.slice(0, MAX_CRITERIA - 1).map(({ title }) => firstLine(title, 300));
  const whole = own.length === 0 || own.length < parts.length ? ["All that the item asks for is done."] : [];
  return makeItem({
    id: entry.id,
    title: firstLine(entry.title, 72),
    objective: objectiveOf(backlog, entry),
    criteria: criteriaOf(entry.id, stated.length > 0 ? stated : [...own, ...whole]),
    validation: verify ? [{ command: verify, exitCode: 0, timeoutSeconds: null }] : [],
  });
}
