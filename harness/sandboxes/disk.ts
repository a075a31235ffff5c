import { execFile } from "node:child_process";
import { statfsSync } from "node:fs";
import { InfrastructureError } from "../../lib/errors.js";
import type { ShellPool } from "./shell/shell-pool.js";

export interface Room {
  bytes: number;
  files: number;
}

export interface Disk {
  free: Room;
  size: Room;
}

const NO_ROOM: Room = { bytes: 2 ** 20, files: 16 };
/** A program that met a full disk often removes what it had written before it exits. */
const LITTLE_ROOM: Room = { bytes: 256 * 2 ** 20, files: 4096 };
/** A disk that had less than this free, and less than half its size, was too full for honest work. */
const FAIR_ROOM: Room = { bytes: 2 ** 30, files: 100_000 };

export const NO_SPACE = /No space left on device|ENOSPC|Disk quota exceeded|disk is full/i;

/** The words alone prove nothing: a test may print them, and so may an agent. */
export function requireRoom(room: Room, complained: boolean, place: string): void {
  const least = complained ? LITTLE_ROOM : NO_ROOM;
  if (room.bytes < least.bytes || room.files < least.files) throw fullDisk(place);
}

function fullDisk(place: string): InfrastructureError {
  return new InfrastructureError(
    "sandbox",
    `The sandboxes' disk is full (${place}). Free some space, and resume the run.`,
  );
}

/** Some file systems count no inodes, or no blocks, and say 0 of 0. */
function left(total: number, free: number): number {
  return total > 0 && free >= 0 ? free : Number.POSITIVE_INFINITY;
}

export function diskAt(folder: string): Disk {
  const { blocks, bavail, bsize, files, ffree } = statfsSync(folder);
  return {
    free: { bytes: left(blocks, bavail) * bsize, files: left(files, ffree) },
    size: { bytes: blocks * bsize, files },
  };
}

export function roomAt(folder: string): Room {
  return diskAt(folder).free;
}

/** Of a container's own layer. A small mount inside it is the task's design, and an image may have no `df`. */
export async function diskInside(pool: ShellPool): Promise<Disk> {
  const { stdout } = await pool.run("df -Pk /; df -Pi /", { timeoutMs: 30_000 });
  const figures = [...stdout.text().matchAll(/ (\d+) +\d+ +(\d+) +\S+ +\/$/gm)];
  const unknown = { size: 0, free: Number.POSITIVE_INFINITY };
  const [kilobytes = unknown, files = unknown] = figures.map(([, size, free]) => ({
    size: Number(size),
    free: left(Number(size), Number(free)),
  }));
  return {
    free: { bytes: kilobytes.free * 1024, files: files.free },
    size: { bytes: kilobytes.size * 1024, files: files.size },
  };
}

/** What a local sandbox's files take up. A folder that cannot be read is left out. */
export function heldIn(folder: string): Promise<Room> {
  return new Promise((resolve) => {
    execFile("sh", ["-c", 'du -skx "$0" | cut -f1; find "$0" -xdev | wc -l', folder], (_, stdout) => {
      const [kilobytes = 0, files = 0] = stdout.trim().split(/\s+/).map(Number);
      resolve({ bytes: kilobytes * 1024, files });
    });
  });
}

/** Whether a sandbox that began with fair room holds most of that room itself. */
export function tookTheRoom(held: Room, { free, size }: Disk): boolean {
  return (["bytes", "files"] as const).some(
    (unit) => free[unit] >= Math.min(FAIR_ROOM[unit], size[unit] / 2) && held[unit] > free[unit] / 2,
  );
}
