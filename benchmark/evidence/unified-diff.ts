import { isUtf8 } from "node:buffer";
import { structuredPatch } from "diff";
import { LIMITS } from "../../lib/input/limits.js";
import type { StoredFile } from "./manifest.js";

/** A file or link before or after the change. `bytes` is missing if it was too large or could not be read. */
export interface Version extends Pick<StoredFile, "kind" | "mode"> {
  bytes: Buffer | undefined;
}

export interface FilePair {
  path: string;
  before: Version | null;
  after: Version | null;
}

/** The search takes time with the square of this. A file with more changed lines is shown as replaced whole. */
const MAX_EDITED_LINES = 2000;

/** Quotes a name as git does, so that no name can pass for a line of the diff. */
function quoted(name: string): string {
  const octal = (character: string): string => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const escaped = name.replace(/["\\]/g, "\\$&").replace(/[^ -~\u0080-\uffff]/g, octal);
  return escaped === name ? name : `"${escaped}"`;
}

function gitMode({ kind, mode }: Version): string {
  if (kind === "link") return "120000";
  return mode & 0o100 ? "100755" : "100644";
}

function modeLines({ before, after }: FilePair): string[] {
  if (!before) return after ? [`new file mode ${gitMode(after)}`] : [];
  if (!after) return [`deleted file mode ${gitMode(before)}`];
  return gitMode(before) === gitMode(after) ? [] : [`old mode ${gitMode(before)}`, `new mode ${gitMode(after)}`];
}

function hunksOf(before: string, after: string, maxEditLength: number) {
  return structuredPatch("", "", before, after, undefined, undefined, { context: 3, maxEditLength })?.hunks;
}

function wholeSide(sign: string, text: string): { count: number; lines: string[] } {
  const lines = text === "" ? [] : text.replace(/\n$/, "").split("\n");
  const ending = text === "" || text.endsWith("\n") ? [] : ["\\ No newline at end of file"];
  return { count: lines.length, lines: [...lines.map((line) => sign + line), ...ending] };
}

function hunkLines(before: string, after: string): string[] {
  const range = (start: number, count: number): string => `${count === 0 ? start - 1 : start},${count}`;
  const hunks = before !== "" && after !== "" ? hunksOf(before, after, MAX_EDITED_LINES) : undefined;
  if (hunks) {
    return hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
      `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`,
      ...lines,
    ]);
  }
  const removed = wholeSide("-", before);
  const added = wholeSide("+", after);
  return [`@@ -${range(1, removed.count)} +${range(1, added.count)} @@`, ...removed.lines, ...added.lines];
}

const isBinary = (bytes: Buffer): boolean => bytes.includes(0) || !isUtf8(bytes);

/** The lines after a file's header, or null if they are unknown or need more than `room` bytes. */
function bodyOf({ path, before, after }: FilePair, room: number): string[] | null {
  const oldBytes = before ? before.bytes : Buffer.alloc(0);
  const newBytes = after ? after.bytes : Buffer.alloc(0);
  const oldName = before ? quoted(`a/${path}`) : "/dev/null";
  const newName = after ? quoted(`b/${path}`) : "/dev/null";
  if (oldBytes && newBytes?.equals(oldBytes)) return [];
  if ([oldBytes, newBytes].some((bytes) => bytes && isBinary(bytes))) {
    return [`Binary files ${oldName} and ${newName} differ`];
  }
  if (!oldBytes || !newBytes || Math.abs(newBytes.length - oldBytes.length) > room) return null;
  const lines = [`--- ${oldName}`, `+++ ${newName}`, ...hunkLines(oldBytes.toString(), newBytes.toString())];
  return Buffer.byteLength(lines.join("\n")) > room ? null : lines;
}

/** A diff in git's format, within the limit. `omitted` names the files whose lines it lacks. */
export function unifiedDiff(pairs: readonly FilePair[]): { text: string; omitted: string[] } {
  const parts: string[] = [];
  const omitted: string[] = [];
  let room: number = LIMITS.diffBytes;
  for (const pair of pairs) {
    const header = [`diff --git ${quoted(`a/${pair.path}`)} ${quoted(`b/${pair.path}`)}`, ...modeLines(pair)].join(
      "\n",
    );
    const roomForBody = room - Buffer.byteLength(header) - 2;
    const body = roomForBody > 0 ? bodyOf(pair, roomForBody) : null;
    if (!body) omitted.push(pair.path);
    const part = `${[header, ...(body ?? ["[... this file's lines are left out ...]"])].join("\n")}\n`;
    if (Buffer.byteLength(part) > room) continue;
    parts.push(part);
    room -= Buffer.byteLength(part);
  }
  return { text: parts.join(""), omitted };
}
