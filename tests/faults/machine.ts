import { execFileSync, spawnSync } from "node:child_process";
import { closeSync, mkdirSync, openSync, readdirSync, readFileSync, rmSync, writeSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../../lib/errors.js";

/** This machine cannot stage the fault. */
export class Unavailable extends Error {}

/** Polls for progress. The deadline only turns a hang into a message. */
export async function until(what: string, isSo: () => unknown, timeoutMs = 120_000): Promise<void> {
  for (const deadline = Date.now() + timeoutMs; !(await isSo()); await sleep(10)) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting until ${what}.`);
  }
}

/** Processes whose arguments or environment name a folder that only this case knows. */
export function processesNaming(folder: string): { pid: number; command: string }[] {
  return readdirSync("/proc").flatMap((name) => {
    try {
      if (!/^\d+$/.test(name)) return [];
      const [command, env] = ["cmdline", "environ"].map((file) => readFileSync(`/proc/${name}/${file}`, "latin1"));
      const isOurs = `${command}${env}`.includes(`${folder}/`);
      return isOurs ? [{ pid: Number(name), command: command.replaceAll("\0", " ").slice(0, 80) }] : [];
    } catch {
      return [];
    }
  });
}

export function kill(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch (error) {
    if (codeOf(error) !== "ESRCH") throw error;
  }
}

export function mountSmallDisk(folder: string): void {
  mkdirSync(folder, { recursive: true });
  const { status, stderr, error } = spawnSync("mount", ["-t", "tmpfs", "-o", "size=48m,nr_inodes=2k", "tmpfs", folder]);
  if (status !== 0) throw new Unavailable(`a tmpfs cannot be mounted: ${error?.message ?? String(stderr).trim()}`);
}

export function unmountBelow(folder: string): void {
  const points = readFileSync("/proc/self/mounts", "utf8")
    .split("\n")
    .map((line) => line.split(" ")[1] ?? "");
  for (const point of points.filter((path) => path.startsWith(`${folder}/`)).reverse()) {
    execFileSync("umount", ["--lazy", point]);
  }
}

/** Takes all the bytes, or all the inodes, of a disk from `mountSmallDisk`. Returns what gives them back. */
export function fill(disk: string, what: "bytes" | "inodes"): () => void {
  const ballast = join(disk, "ballast");
  mkdirSync(ballast);
  const file = openSync(join(ballast, "bytes"), "w");
  const block = Buffer.alloc(2 ** 20);
  try {
    // The bounds keep a mistake from filling a real disk.
    if (what === "bytes") for (let count = 0; count < 64; count++) writeSync(file, block);
    else for (let count = 0; count < 4096; count++) closeSync(openSync(join(ballast, String(count)), "w"));
    throw new Error(`${disk} is not a small disk.`);
  } catch (error) {
    if (codeOf(error) !== "ENOSPC") throw error;
  } finally {
    closeSync(file);
  }
  return () => rmSync(ballast, { recursive: true, force: true });
}
