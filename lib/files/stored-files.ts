// What every file that harness-lab writes and reads back shares: append-only logs, and the refusal of a newer format.
import { closeSync, existsSync, fstatSync, fsyncSync, ftruncateSync, openSync, readSync, writeSync } from "node:fs";
import { InputError } from "../errors.js";

export class NewerFormat extends InputError {}

/** Throws if a file's `version` is above `latest`. `release` is the harness-lab that wrote it, where the file says. */
export function refuseNewerFormat(path: string, version: unknown, latest: number, release?: string): void {
  const isNewer = (typeof version === "number" || typeof version === "string") && Number(version) > latest;
  if (!isNewer) return;
  throw new NewerFormat(
    `${path} has format ${version}, and this harness-lab reads up to ${latest}. ` +
      `A newer one${release ? ` (${release})` : ""} wrote it. Upgrade to read it. The file is unchanged.`,
  );
}

export interface LogWriter {
  /** Adds whole lines in one write, and returns how many bytes that took. They are in the file when it returns. */
  append(lines: readonly string[]): number;
  flush(): void;
  close(): void;
}

const NEWLINE = 10;
const BLOCK_BYTES = 65_536;

function endsInsideLine(descriptor: number): boolean {
  const { size } = fstatSync(descriptor);
  const last = Buffer.alloc(1);
  return size > 0 && readSync(descriptor, last, 0, 1, size - 1) === 1 && last[0] !== NEWLINE;
}

/**
 * Opens a log of lines for appending. Its only writer may pass `keptBytes` to drop what lies beyond them. Otherwise
 * nothing is dropped, and a last line with no newline is ended first, so that it cannot spoil the next.
 */
export function openLog(path: string, keptBytes?: number): LogWriter {
  const descriptor = openSync(path, "a+");
  if (keptBytes !== undefined) ftruncateSync(descriptor, keptBytes);
  let separator = keptBytes === undefined && endsInsideLine(descriptor) ? "\n" : "";
  return {
    append(lines) {
      const bytes = Buffer.from(separator + lines.map((line) => `${line}\n`).join(""));
      for (let written = 0; written < bytes.length; ) written += writeSync(descriptor, bytes, written);
      separator = "";
      return bytes.length;
    },
    flush: () => fsyncSync(descriptor),
    close: () => closeSync(descriptor),
  };
}

/** Appends to a log that is not held open. Several processes may share it. With `flush`, it waits for the disk. */
export function appendToLog(path: string, lines: readonly string[], { flush = false } = {}): void {
  if (lines.length === 0) return;
  const log = openLog(path);
  try {
    log.append(lines);
    if (flush) log.flush();
  } finally {
    log.close();
  }
}

/** Drops a partial last line that a killed process left. Only a log's one writer may do so. */
export function dropTornLine(path: string): void {
  if (!existsSync(path)) return;
  const descriptor = openSync(path, "r+");
  try {
    const stats = fstatSync(descriptor);
    if (!stats.isFile()) throw new InputError(`Cannot read ${path}: it is a pipe or a device. Remove it.`);
    const block = Buffer.alloc(BLOCK_BYTES);
    let end = stats.size;
    for (let at = -1; at < 0 && end > 0; ) {
      const start = Math.max(0, end - BLOCK_BYTES);
      at = block.subarray(0, readSync(descriptor, block, 0, end - start, start)).lastIndexOf(NEWLINE);
      end = start + at + 1;
    }
    if (end < stats.size) ftruncateSync(descriptor, end);
  } finally {
    closeSync(descriptor);
  }
}
