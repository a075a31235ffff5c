import { clip } from "../../../lib/text/clip.js";
import { FileError, type Sandbox } from "../../sandboxes/sandbox.js";
import { type Edit, readEdits } from "./edits.js";
import { foldersOf, listFiles } from "./listing.js";
import { type Changes, digestIn } from "./snapshot.js";
import { TEXT_BYTES } from "./texts.js";

const MAX_DIFFS = 40;
/** Limits the diff's work by line count, because a timeout could give sibling trials different results. */
const MAX_EDITED_LINES = 1500;
const SMALLEST_DIFF = 300;
/** What `clip` adds, and the line break between pieces. */
const NOTICE = 40;
const GENERATED = /(^|\/)(dist|build|coverage|vendor)\/|[.-]lock(\.json|\.yaml)?$|\.(min\.js|map|log)$/;
const EXPLAINING = [
  /^readme(\.\w+)?$/i,
  /^(agents|claude|contributing)\.md$/i,
  /^(package\.json|pyproject\.toml|Cargo\.toml|go\.mod|Makefile)$/,
];

const shownPath = (path: string): string => (/\p{Cc}/u.test(path) ? JSON.stringify(path) : path);

/** As many whole lines as fit, and a count of the rest. */
function linesWithin(lines: readonly string[], characters: number): string {
  let used = NOTICE;
  const fitting = lines.filter((line) => {
    used += line.length + 1;
    return used <= characters;
  });
  const rest = lines.length - fitting.length;
  return [...fitting, ...(rest > 0 ? [`[and ${rest} more]`] : [])].join("\n");
}

/** Short texts stay whole, and the long ones share what is left. */
export function shareRoom(texts: readonly string[], characters: number): string[] {
  let room = characters;
  let waiting = texts.length;
  for (const length of texts.map((text) => text.length + NOTICE).sort((a, b) => a - b)) {
    if (length * waiting > room) break;
    room -= length;
    waiting--;
  }
  return texts.map((text) => (waiting === 0 ? text : clip(text, Math.max(0, Math.floor(room / waiting) - NOTICE))));
}

async function startOf(sandbox: Sandbox, path: string, characters: number): Promise<string[]> {
  try {
    const text = Buffer.from(await sandbox.readFile(path, 4 * TEXT_BYTES)).toString();
    return text.includes("\0") ? [] : [`The start of ${path}:\n${text.trim()}`.slice(0, characters)];
  } catch (error) {
    if (error instanceof FileError) return [];
    throw error;
  }
}

/** A short account of the project for a role that has no tools: its files, and the start of those that explain it. */
export async function describeTree(sandbox: Sandbox, characters: number): Promise<string> {
  const paths = (await listFiles(sandbox)).map(({ path }) => path);
  if (paths.length === 0) return "The project has no files yet.";
  const shallowFirst = paths.map((path) => ({ path, depth: foldersOf(path).length })).sort((a, b) => a.depth - b.depth);
  const explaining = EXPLAINING.flatMap((name) => paths.find((path) => name.test(path)) ?? []);
  const names = shallowFirst.map(({ path }) => shownPath(path));
  const list = `Files:\n${linesWithin(names, explaining.length > 0 ? characters / 2 : characters)}`;
  const share = Math.max(0, Math.floor((characters - list.length) / explaining.length) - 2);
  const pieces = [list];
  for (const path of explaining) pieces.push(...(await startOf(sandbox, path, share)));
  return pieces.join("\n\n").slice(0, characters).toWellFormed();
}

async function diffOf({ path, before, after }: Edit): Promise<string> {
  const name = shownPath(path);
  const marks = (after ?? before)?.marks ?? [];
  if (marks.includes("folder")) return `${name}: too many files to compare one by one`;
  if (marks.includes("link")) return `${name}: a symbolic link`;
  if (before?.binary || after?.binary) return `${name}: a binary file`;
  const executable = after?.marks.includes("executable") ?? false;
  const flipped = after && executable !== (before?.marks.includes("executable") ?? false);
  const mode = flipped ? [`${name}: ${executable ? "now" : "no longer"} executable`] : [];
  if (before?.hash === after?.hash) return mode.join("");
  if ((after ?? before)?.text === null) return [...mode, `${name}: its content cannot be shown`].join("\n");
  const whole = (why: string): string => [...mode, `${name}: ${why}. It now reads:`, after?.text ?? ""].join("\n");
  if (before?.text === null) return whole("its earlier content is not known");
  const { structuredPatch } = await import("diff");
  const limit = before && after ? MAX_EDITED_LINES : TEXT_BYTES;
  const options = { context: 3, maxEditLength: limit };
  const patch = structuredPatch(name, name, before?.text ?? "", after?.text ?? "", "", "", options);
  if (!patch) return whole("rewritten");
  const range = (start: number, lines: number): string => `${lines === 0 ? start - 1 : start},${lines}`;
  const hunks = patch.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`,
    ...lines,
  ]);
  const heading = [`--- ${before ? `a/${name}` : "/dev/null"}`, `+++ ${after ? `b/${name}` : "/dev/null"}`];
  return [...mode, ...heading, ...hunks].join("\n");
}

/** The changed files and their unified diff, within `characters`. */
export async function describeChanges(sandbox: Sandbox, changes: Changes, characters: number): Promise<string> {
  if (changes.paths.length === 0) return "No file changed.";
  const paths = changes.paths.toSorted((a, b) => Number(GENERATED.test(a)) - Number(GENERATED.test(b)));
  const verb = (path: string): string => {
    if (!digestIn(changes.before, path)) return "added";
    return digestIn(changes.after, path) ? "edited" : "removed";
  };
  const lines = paths.map((path) => `${verb(path)} ${shownPath(path)}`);
  const list = `Changed files:\n${linesWithin(lines, characters / 4)}`;
  const room = characters - list.length - 2 * NOTICE;
  const shown = paths.slice(0, Math.max(1, Math.min(MAX_DIFFS, Math.floor(room / SMALLEST_DIFF))));
  const diffs = await Promise.all((await readEdits(sandbox, changes, shown)).map(diffOf));
  const rest = paths.length > shown.length ? [`[no diff is shown for ${paths.length - shown.length} more files]`] : [];
  return [list, ...shareRoom(diffs, room), ...rest].join("\n\n").slice(0, characters).toWellFormed();
}
