import { execFile } from "node:child_process";
import { statfsSync } from "node:fs";
import { InfrastructureError } from "../../lib/errors.js";
import type { ShellPool } from "./shell/shell-pool.js";

export interface DiskSpace {
  bytes: number;
  files: number;
}

export interface Disk {
  free: DiskSpace;
  size: DiskSpace;
}

const FULL_BELOW: DiskSpace = { bytes: 2 ** 20, files: 16 };
/**
 * The threshold is higher after a "no space" error, because the program often removes what it wrote before it exits.
 */
const FULL_AFTER_ERROR_BELOW: DiskSpace = { bytes: 256 * 2 ** 20, files: 4096 };
/** A disk that began with less than this free, and less than half its size, was already too full to blame the agent. */
const ENOUGH_TO_WORK: DiskSpace = { bytes: 2 ** 30, files: 100_000 };

export const NO_SPACE = /No space left on device|ENOSPC|Disk quota exceeded|disk is full/i;

/** Throws if the disk is full. A "no space" message alone proves nothing, because a test or an agent can print one. */
export function requireFreeSpace(available: DiskSpace, sawNoSpaceError: boolean, location: string): void {
  const minimum = sawNoSpaceError ? FULL_AFTER_ERROR_BELOW : FULL_BELOW;
  if (available.bytes < minimum.bytes || available.files < minimum.files) throw fullDisk(location);
}

function fullDisk(location: string): InfrastructureError {
  return new InfrastructureError(
    "sandbox",
    `The sandboxes' disk is full (${location}). Free some space, and resume the run.`,
  );
}

/** Some file systems do not count inodes or blocks, and report 0 free of 0. That is treated as unlimited. */
function freeOrUnlimited(total: number, free: number): number {
  return total > 0 && free >= 0 ? free : Number.POSITIVE_INFINITY;
}

export function diskAt(folder: string): Disk {
  const { blocks, bavail, bsize, files, ffree } = statfsSync(folder);
  return {
    free: { bytes: freeOrUnlimited(blocks, bavail) * bsize, files: freeOrUnlimited(files, ffree) },
    size: { bytes: blocks * bsize, files },
  };
}

export function freeSpaceAt(folder: string): DiskSpace {
  return diskAt(folder).free;
}

/**
 * Measures a container's root file system. Other mounts are ignored, since a task may make one small on purpose. If the
 * image has no `df`, the free space is taken as unlimited.
 */
export async function diskInside(pool: ShellPool): Promise<Disk> {
  const { stdout } = await pool.run("df -Pk /; df -Pi /", { timeoutMs: 30_000 });
  const figures = [...stdout.text().matchAll(/ (\d+) +\d+ +(\d+) +\S+ +\/$/gm)];
  const unknown = { size: 0, free: Number.POSITIVE_INFINITY };
  const [kilobytes = unknown, files = unknown] = figures.map(([, size, free]) => ({
    size: Number(size),
    free: freeOrUnlimited(Number(size), Number(free)),
  }));
  return {
    free: { bytes: kilobytes.free * 1024, files: files.free },
    size: { bytes: kilobytes.size * 1024, files: files.size },
  };
}

/** What a local sandbox's files take up. A folder that cannot be read is left out. */
export function diskUsageOf(folder: string): Promise<DiskSpace> {
  return new Promise((resolve) => {
    execFile("sh", ["-c", 'du -skx "$0" | cut -f1; find "$0" -xdev | wc -l', folder], (_, stdout) => {
      const [kilobytes = 0, files = 0] = stdout.trim().split(/\s+/).map(Number);
      resolve({ bytes: kilobytes * 1024, files });
    });
  });
}

/** Whether the sandbox filled the disk itself: it began with enough free space, and its files now use most of that. */
export function filledTheDisk(used: DiskSpace, { free, size }: Disk): boolean {
  return (["bytes", "files"] as const).some(
    (unit) => free[unit] >= Math.min(ENOUGH_TO_WORK[unit], size[unit] / 2) && used[unit] > free[unit] / 2,
  );
}
