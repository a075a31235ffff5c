import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { CANDIDATE_FILES } from "../candidates/candidate.js";
import { MANIFEST_VERSION } from "../candidates/manifest.js";
import { NewerFormat, refuseNewerFormat } from "../lib/files/stored-files.js";
import { queryReadOnly } from "./database/read-only.js";
import { refuseNewerJournal } from "./journal/journal.js";
import { campaignsFolder, candidatePlaces, runsFolder } from "./paths.js";

/** The format of the files in `campaigns/`. */
export const CAMPAIGN_VERSION = 1;

function pathsIn(folder: string): string[] {
  const isFolder = existsSync(folder) && statSync(folder).isDirectory();
  return isFolder ? readdirSync(folder).map((name) => join(folder, name)) : [];
}

function refuseNewerFile(path: string, latest: number): void {
  let version: unknown;
  try {
    version = JSON.parse(readFileSync(path, "utf8")).version;
  } catch {
    return;
  }
  refuseNewerFormat(path, version, latest);
}

/**
 * Throws if any part of the store is in a later format, before anything can be written beside it. A part that is
 * damaged or locked is left to its own reader, which checks the format again.
 */
export async function refuseNewerStore(store: string): Promise<void> {
  for (const run of pathsIn(runsFolder(store))) refuseNewerJournal(join(run, "journal.jsonl"));
  for (const folder of pathsIn(candidatePlaces(store).candidates)) {
    for (const file of [CANDIDATE_FILES.manifest, CANDIDATE_FILES.acceptance])
      refuseNewerFile(join(folder, file), MANIFEST_VERSION);
  }
  for (const path of pathsIn(campaignsFolder(store))) refuseNewerFile(path, CAMPAIGN_VERSION);
  await queryReadOnly(store, async () => null, 0).catch((error: unknown) => {
    if (error instanceof NewerFormat) throw error;
  });
}
