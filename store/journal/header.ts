import { closeSync, openSync, readSync } from "node:fs";
import { InputError } from "../../lib/errors.js";
import { JOURNAL_VERSION, type RunRecord } from "./records.js";

const HEADER_BYTES = 16_384;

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
  const { version = 0, release } = headerOf(path) ?? {};
  if (version > JOURNAL_VERSION)
    throw new InputError(`${path} was written by a newer harness-lab (${release}). Upgrade to read it.`);
}
