import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { codeOf } from "../../lib/errors.js";
import { writeAtomically } from "../../lib/files/write-atomically.js";
import { listed } from "../../lib/text/wording.js";
import { pathPrefixes, readStored, stateFolder } from "../folder.js";
import { fromByteString } from "../git/repository.js";
import { rawPath } from "./walk.js";

/** Files by their paths, which are bytes held as Latin-1. */
type Files = ReadonlyMap<string, fs.BigIntStats>;

const manifestSchema = z.object({
  /** Whether a sandbox has been opened since the copies were last compared with the folder. */
  opened: z.boolean(),
  /** Each copied path, with the identity that its file had. */
  files: z.array(z.tuple([z.string(), z.string()])),
});

const backupFolder = (directory: string): string => join(stateFolder(directory), "ignored");
const mirrorFolder = (directory: string): string => join(backupFolder(directory), "latest");
const manifestPath = (directory: string): string => join(stateFolder(directory), "backups.json");

function writeManifest(directory: string, opened: boolean, files: ReadonlyMap<string, string>): void {
  writeAtomically(manifestPath(directory), JSON.stringify({ opened, files: [...files] }));
}

/** No program can write to a file and keep its ctime, so an equal identity means equal content. */
const identityOf = ({ size, mtimeNs, ctimeNs, ino }: fs.BigIntStats): string => `${size} ${mtimeNs} ${ctimeNs} ${ino}`;

function statsAt(place: Buffer): fs.BigIntStats | null {
  try {
    return fs.lstatSync(place, { bigint: true });
  } catch {
    return null;
  }
}

async function digestOf(place: Buffer, stats: fs.BigIntStats): Promise<string> {
  if (stats.isSymbolicLink()) return `link ${fs.readlinkSync(place, "latin1")}`;
  const hash = createHash("sha256");
  for await (const chunk of fs.createReadStream(place, { highWaterMark: 2 ** 20 })) hash.update(chunk);
  return hash.digest("hex");
}

async function hasSameContent(file: Buffer, copy: Buffer): Promise<boolean> {
  const ofFile = statsAt(file);
  const ofCopy = statsAt(copy);
  if (!ofFile || !ofCopy || ofFile.size !== ofCopy.size || !(ofFile.isFile() || ofFile.isSymbolicLink())) return false;
  return (await digestOf(file, ofFile).catch(() => null)) === (await digestOf(copy, ofCopy));
}

/** A killed command can leave the copy of a link where a folder now belongs, and nothing may be written through it. */
function makeFolderFor(root: string, path: string): void {
  fs.mkdirSync(root, { recursive: true, mode: 0o700 });
  for (const step of pathPrefixes(path).slice(0, -1)) {
    const place = rawPath(root, step);
    if (fs.lstatSync(place, { throwIfNoEntry: false })?.isDirectory()) continue;
    fs.rmSync(place, { force: true });
    fs.mkdirSync(place);
  }
}

/**
 * Moves the backup of each file that changed while a sandbox was open into a folder that is never overwritten. If the
 * process is killed first, the next command does it. No sandbox may be open.
 */
export async function keepOriginals(directory: string, warn: (message: string) => void): Promise<void> {
  const manifest = readStored(manifestPath(directory), manifestSchema);
  if (!manifest?.opened) return;
  const originalsFolder = join(backupFolder(directory), `before-${new Date().toISOString().replace(/[:.]/g, "-")}`);
  const intact = new Map<string, string>();
  const changed: string[] = [];
  for (const [path, identity] of manifest.files) {
    const file = rawPath(directory, path);
    const copy = rawPath(mirrorFolder(directory), path);
    const stats = statsAt(file);
    if (stats && (identityOf(stats) === identity || (await hasSameContent(file, copy)))) {
      intact.set(path, identityOf(stats));
    } else if (statsAt(copy)) {
      makeFolderFor(originalsFolder, path);
      fs.renameSync(copy, rawPath(originalsFolder, path));
      changed.push(fromByteString(path));
    }
  }
  writeManifest(directory, false, intact);
  if (changed.length > 0)
    warn(
      `Files that git does not hold were changed or removed: ${listed(changed, 5)}. The originals are in ${originalsFolder}.`,
    );
}

async function copyOne(directory: string, path: string, stats: fs.BigIntStats): Promise<void> {
  const file = rawPath(directory, path);
  const copy = rawPath(mirrorFolder(directory), path);
  makeFolderFor(mirrorFolder(directory), path);
  fs.rmSync(copy, { recursive: true, force: true });
  if (stats.isSymbolicLink()) return fs.symlinkSync(fs.readlinkSync(file, "buffer"), copy);
  await copyFile(file, copy, fs.constants.COPYFILE_FICLONE);
  fs.utimesSync(copy, stats.atime, stats.mtime);
}

/** The smallest files first, as far as they fit in half of the free space. The work needs the rest. */
function filesThatFit(directory: string, files: Files): Set<string> {
  const { bavail, bsize } = fs.statfsSync(stateFolder(directory));
  let room = (bavail * bsize) / 2;
  const paths = new Set<string>();
  for (const [path, { size }] of [...files].sort(([, a], [, b]) => Number(a.size - b.size))) {
    room -= Number(size);
    if (room >= 0) paths.add(path);
  }
  return paths;
}

/**
 * Brings the copies of these files up to date, and reads only those that have changed. Returns the files of which no
 * copy could be made. No sandbox may be open: a file could turn into a link meanwhile.
 */
export async function backUp(directory: string, files: Files, signal?: AbortSignal): Promise<string[]> {
  const mirror = mirrorFolder(directory);
  const copied = new Map(readStored(manifestPath(directory), manifestSchema)?.files);
  // `keepOriginals` has already handled every file that a sandbox changed, so these differences are the user's own
  // edits.
  for (const [path, identity] of copied) {
    const stats = files.get(path);
    const copy = rawPath(mirror, path);
    if (stats && identityOf(stats) === identity && statsAt(copy)) continue;
    if (stats && (await hasSameContent(rawPath(directory, path), copy))) copied.set(path, identityOf(stats));
    else {
      if (statsAt(copy)) fs.rmSync(copy, { recursive: true });
      copied.delete(path);
    }
  }
  const missing = new Map([...files].filter(([path]) => !copied.has(path)));
  const fitting = filesThatFit(directory, missing);
  try {
    for (const [path, stats] of missing) {
      signal?.throwIfAborted();
      if (!fitting.has(path)) continue;
      try {
        await copyOne(directory, path, stats);
        copied.set(path, identityOf(stats));
      } catch (error) {
        if (codeOf(error) === undefined) throw error;
        // A full disk leaves part of a copy.
        if (statsAt(rawPath(mirror, path))) fs.rmSync(rawPath(mirror, path));
      }
    }
  } finally {
    writeManifest(directory, true, copied);
  }
  return [...missing.keys()].filter((path) => !copied.has(path) && statsAt(rawPath(directory, path)));
}
