import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { lstat, mkdir, mkdtemp, readdir, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { InfrastructureError, messageOf } from "../../../lib/errors.js";
import { freeSpaceAt, NO_SPACE, requireFreeSpace } from "../disk.js";
import { ownerState, ownerTag } from "../owner.js";

const run = promisify(execFile);
const SCRATCH_NAME = /^harness-lab-([0-9a-f]{8}-\d+)-\w{6}$/;

/** The host sandbox writes this path into commands, where it cannot know how to quote a space. */
async function scratchParent(): Promise<string> {
  const tempFolder = await realpath(tmpdir());
  return /^[\w/.+-]+$/.test(tempFolder) ? tempFolder : realpath("/tmp");
}

/** A temporary folder for one local sandbox, named for the process that owns it, with `folders` inside. */
export async function makeScratch(folders: readonly string[] = []): Promise<string> {
  const parent = await scratchParent();
  let scratch: string | undefined;
  try {
    scratch = await mkdtemp(join(parent, `harness-lab-${ownerTag()}-`));
    for (const folder of folders) await mkdir(join(scratch, folder), { recursive: true });
    return scratch;
  } catch (error) {
    if (scratch) await removeScratch(scratch);
    // Node's recursive mkdir reports a full disk as a missing folder.
    requireFreeSpace(freeSpaceAt(parent), NO_SPACE.test(messageOf(error)), parent);
    throw new InfrastructureError("sandbox", `Cannot make a sandbox in ${parent}: ${messageOf(error)}`);
  }
}

export async function removeScratch(folder: string): Promise<void> {
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true, maxRetries: 3 });
  // The agent may have made folders read-only.
  await remove().catch(() => run("chmod", ["-R", "u+rwX", folder]).then(remove, remove));
}

/** Processes started by a host sandbox's commands. All inherit VERIFIER_DIR, whatever group or session they move to. */
export async function processesOf(scratch: string): Promise<number[]> {
  const mark = `VERIFIER_DIR=${scratch}/`;
  if (process.platform !== "linux") {
    const { stdout } = await run("ps", ["-axEww", "-o", "pid=,command="], { maxBuffer: 2 ** 26 });
    return stdout
      .split("\n")
      .filter((line) => line.includes(mark))
      .map((line) => Number.parseInt(line, 10));
  }
  return readdirSync("/proc").flatMap((name) => {
    try {
      return /^\d+$/.test(name) && readFileSync(`/proc/${name}/environ`).includes(mark) ? [Number(name)] : [];
    } catch {
      return [];
    }
  });
}

/** Repeats, because a process can fork between the listing and the kill. */
export async function killProcessesOf(scratch: string): Promise<void> {
  for (let round = 0; round < 20; round++) {
    const pids = await processesOf(scratch);
    if (pids.length === 0) return;
    for (const target of pids.flatMap((pid) => [-pid, pid])) {
      try {
        process.kill(target, "SIGKILL");
      } catch {
        // It has ended, or it leads no group.
      }
    }
  }
}

/** The folders of this user's local sandboxes. One is `orphaned` if its owner was killed. */
export async function scratchFolders(): Promise<{ folder: string; orphaned: boolean }[]> {
  const parent = await scratchParent();
  const found = [];
  for (const name of await readdir(parent)) {
    const tag = SCRATCH_NAME.exec(name)?.[1];
    if (!tag) continue;
    const folder = join(parent, name);
    const stats = await lstat(folder).catch(() => null);
    if (stats?.isDirectory() && stats.uid === process.getuid?.())
      found.push({ folder, orphaned: ownerState(tag) === "dead" });
  }
  return found;
}

/** Removes the folders and processes of local sandboxes whose owner was killed. */
export async function sweepScratch(): Promise<void> {
  for (const { folder } of (await scratchFolders()).filter(({ orphaned }) => orphaned)) {
    await killProcessesOf(folder);
    await removeScratch(folder);
  }
}
