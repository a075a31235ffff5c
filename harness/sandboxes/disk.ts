import { statfsSync } from "node:fs";
import { InfrastructureError } from "../errors.js";
import type { ShellPool } from "./shell-pool.js";

export interface Room {
  bytes: number;
  files: number;
}

const NO_ROOM: Room = { bytes: 2 ** 20, files: 16 };
/** A program that met a full disk often removes what it had written before it exits. */
const LITTLE_ROOM: Room = { bytes: 256 * 2 ** 20, files: 4096 };

export const NO_SPACE = /No space left on device|ENOSPC|Disk quota exceeded|disk is full/i;

/** The words alone prove nothing: a test may print them, and so may an agent. */
export function demandRoom(room: Room, complained: boolean, place: string): void {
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

export function roomAt(folder: string): Room {
  const { blocks, bavail, bsize, files, ffree } = statfsSync(folder);
  return { bytes: left(blocks, bavail) * bsize, files: left(files, ffree) };
}

/** Of a container's own layer. A small mount inside it is the task's design, and an image may have no `df`. */
export async function roomInside(pool: ShellPool): Promise<Room> {
  const { stdout } = await pool.run("df -Pk /; df -Pi /", { timeoutMs: 30_000 });
  const figures = [...stdout.text().matchAll(/ (\d+) +\d+ +(\d+) +\S+ +\/$/gm)];
  const [kilobytes, files] = figures.map(([, total, free]) => left(Number(total), Number(free)));
  return { bytes: (kilobytes ?? Number.POSITIVE_INFINITY) * 1024, files: files ?? Number.POSITIVE_INFINITY };
}
