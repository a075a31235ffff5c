import { closeSync, createReadStream, ftruncateSync, mkdirSync, openSync, statSync, writeSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname } from "node:path";
import { InfrastructureError, InputError, messageOf } from "../../lib/errors.js";
import { LIMITS, shownLimit } from "../../lib/input/limits.js";
import { fullStore } from "../full-disk.js";
import { JOURNAL_VERSION, type JournalRecord } from "./records.js";

/** A record, and the bytes of the file that it lies in. */
export interface JournalEntry {
  record: JournalRecord;
  start: number;
  end: number;
}

export interface JournalWriter {
  append(record: JournalRecord): JournalEntry;
  close(): void;
}

const NEWLINE = 10;

export function journalSize(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

/** Flushes the journal to disk, whichever process wrote it. If the file system cannot do so, the error is ignored. */
export async function syncJournal(path: string): Promise<void> {
  const file = await open(path);
  await file.datasync().catch(() => {});
  await file.close();
}

export function parseLine(line: Buffer, path: string, start: number): JournalRecord {
  let record: JournalRecord;
  try {
    record = JSON.parse(line.toString());
    if (typeof record.type !== "string") throw new Error("no type");
  } catch {
    throw new InputError(
      `${path} is damaged at byte ${start}. Remove that line, or move the run's folder out of the store.`,
    );
  }
  if (record.type === "run" && record.version > JOURNAL_VERSION) {
    throw new InputError(`${path} was written by a newer harness-lab (${record.release}). Upgrade to read it.`);
  }
  return record;
}

/** Throws if an unfinished line is already too long. `pieces` are what has been read of it, from the offset `start`. */
export function checkOpenLine(pieces: readonly Buffer[], path: string, start: number): void {
  if (pieces.reduce((sum, { length }) => sum + length, 0) <= LIMITS.documentBytes) return;
  throw new InputError(
    `${path} has a line over the limit of ${shownLimit("documentBytes")}, at byte ${start}. Cut the file there, or move the run's folder out of the store.`,
  );
}

/** The whole lines between two offsets. A last line with no newline is torn, or still being written, and is left. */
export async function* readJournal(path: string, from = 0, to = journalSize(path)): AsyncGenerator<JournalEntry> {
  if (to <= from) return;
  let start = from;
  let pieces: Buffer[] = [];
  for await (const chunk of createReadStream(path, { start: from, end: to - 1 }) as AsyncIterable<Buffer>) {
    let rest = chunk;
    for (let at = rest.indexOf(NEWLINE); at >= 0; at = rest.indexOf(NEWLINE)) {
      const line = Buffer.concat([...pieces, rest.subarray(0, at)]);
      const end = start + line.length + 1;
      yield { record: parseLine(line, path, start), start, end };
      start = end;
      pieces = [];
      rest = rest.subarray(at + 1);
    }
    pieces.push(rest);
    checkOpenLine(pieces, path, start);
  }
}

/** DuckDB takes only well-formed text, and a model can write half of a surrogate pair. */
function serialise(record: JournalRecord): string {
  const line = JSON.stringify(record);
  if (!/\\ud[89a-f]/.test(line)) return line;
  return JSON.stringify(record, (_key, value: unknown) => (typeof value === "string" ? value.toWellFormed() : value));
}

/** Appends after `length` bytes, dropping a torn line beyond them. Each record is in the file when `append` returns. */
export function openJournal(path: string, length: number): JournalWriter {
  mkdirSync(dirname(path), { recursive: true });
  const descriptor = openSync(path, "a");
  ftruncateSync(descriptor, length);
  let end = length;
  let broken: Error | undefined;
  return {
    append(record) {
      if (broken) throw broken;
      const bytes = Buffer.from(`${serialise(record)}\n`);
      try {
        for (let written = 0; written < bytes.length; ) written += writeSync(descriptor, bytes, written);
      } catch (error) {
        // Half a line may be there now, and nothing may follow it.
        broken =
          fullStore(path, error) ?? new InfrastructureError("store", `Cannot write ${path}: ${messageOf(error)}`);
        throw broken;
      }
      end += bytes.length;
      return { record, start: end - bytes.length, end };
    },
    close() {
      broken = new InfrastructureError("store", `${path} is closed.`);
      closeSync(descriptor);
    },
  };
}
