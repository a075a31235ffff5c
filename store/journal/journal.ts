import { closeSync, createReadStream, mkdirSync, openSync, readSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname } from "node:path";
import { InfrastructureError, InputError, messageOf } from "../../lib/errors.js";
import { openLog, refuseNewerFormat } from "../../lib/files/stored-files.js";
import { LIMITS, shownLimit } from "../../lib/input/limits.js";
import { writeEvidence } from "../evidence.js";
import { fullStore } from "../full-disk.js";
import { JOURNAL_VERSION, type JournalRecord, type RunRecord } from "./records.js";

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

/** A line without its newline, and the bytes of the file that it lies in. */
export interface JournalLine {
  bytes: Buffer;
  start: number;
  end: number;
}

const NEWLINE = 10;
const HEADER_BYTES = 16_384;
const CHUNK_BYTES = 2 ** 20;

export function journalSize(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

/** Flushes the journal to disk, whichever process wrote it. If the file system cannot do so, the error is ignored. */
export async function syncJournal(path: string): Promise<void> {
  const file = await open(path);
  await file.datasync().catch(() => {});
  await file.close();
}

function headerOf(path: string): Partial<RunRecord> | null {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(path, "r");
    const bytes = Buffer.alloc(HEADER_BYTES);
    const [line = ""] = bytes.toString("utf8", 0, readSync(descriptor, bytes)).split("\n");
    return JSON.parse(line);
  } catch {
    // Whoever reads the journal says what is wrong with it.
    return null;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

/** Checks the version in the first line. A reader that resumes from the database's offset would never see that line. */
export function refuseNewerJournal(path: string): void {
  const header = headerOf(path);
  refuseNewerFormat(path, header?.version, JOURNAL_VERSION, header?.release);
}

export function parseLine({ bytes, start }: JournalLine, path: string): JournalRecord {
  let record: JournalRecord;
  try {
    record = JSON.parse(bytes.toString());
    if (typeof record.type !== "string") throw new Error("no type");
  } catch {
    throw new InputError(
      `${path} is damaged at byte ${start}. Remove that line, or move the run's folder out of the store.`,
    );
  }
  if (record.type === "run") refuseNewerFormat(path, record.version, JOURNAL_VERSION, record.release);
  return record;
}

/** Throws if an unfinished line is already too long. `pieces` are what has been read of it, from the offset `start`. */
export function checkOpenLine(pieces: readonly Buffer[], path: string, start: number): void {
  if (pieces.reduce((sum, { length }) => sum + length, 0) <= LIMITS.documentBytes) return;
  throw new InputError(
    `${path} has a line over the limit of ${shownLimit("documentBytes")}, at byte ${start}. Cut the file there, or move the run's folder out of the store.`,
  );
}

/**
 * The whole lines between two offsets. A last line with no newline is torn, or still being written, and is left. They
 * come in batches, so that a reader which skips most lines does not await each.
 */
export async function* readLines(path: string, from: number, to: number): AsyncGenerator<JournalLine[]> {
  if (to <= from) return;
  let start = from;
  let pieces: Buffer[] = [];
  const stream = createReadStream(path, { start: from, end: to - 1, highWaterMark: CHUNK_BYTES });
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    const lines: JournalLine[] = [];
    let offset = 0;
    for (let at = chunk.indexOf(NEWLINE); at >= 0; at = chunk.indexOf(NEWLINE, offset)) {
      const tail = chunk.subarray(offset, at);
      const bytes = pieces.length > 0 ? Buffer.concat([...pieces, tail]) : tail;
      const end = start + bytes.length + 1;
      lines.push({ bytes, start, end });
      start = end;
      pieces = [];
      offset = at + 1;
    }
    yield lines;
    pieces.push(chunk.subarray(offset));
    checkOpenLine(pieces, path, start);
  }
}

/** The records of the whole lines between two offsets. */
export async function* readJournal(path: string, from = 0, to = journalSize(path)): AsyncGenerator<JournalEntry> {
  for await (const lines of readLines(path, from, to)) {
    for (const line of lines) yield { record: parseLine(line, path), start: line.start, end: line.end };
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
  const log = openLog(path, length);
  let end = length;
  let broken: Error | undefined;
  return {
    append(record) {
      if (broken) throw broken;
      const line = serialise(record.type === "result" ? { ...record, evidence: undefined } : record);
      const start = end;
      try {
        if (record.type === "result") writeEvidence(dirname(path), record.trial, record.evidence);
        end += log.append([line]);
      } catch (error) {
        // Half a line may be there now, and nothing may follow it.
        broken =
          fullStore(path, error) ?? new InfrastructureError("store", `Cannot write ${path}: ${messageOf(error)}`);
        throw broken;
      }
      return { record, start, end };
    },
    close() {
      broken = new InfrastructureError("store", `${path} is closed.`);
      log.close();
    },
  };
}
