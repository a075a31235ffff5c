import { readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { codeOf } from "../../lib/errors.js";
import { hashBytes } from "../../lib/hash.js";

/** Process ids mean something only on one machine and in one process namespace. */
function processTable(): string {
  let namespace = "";
  try {
    namespace = readlinkSync("/proc/self/ns/pid");
  } catch {
    // Only Linux has namespaces.
  }
  return hashBytes(hostname() + namespace).slice(0, 8);
}

/** Marks what this process makes, so that a later one can tell what was left by a process that died. */
export function ownerTag(): string {
  return `${processTable()}-${process.pid}`;
}

/** An owner on another machine is `unknown`, and its resources must never be removed from here. */
export function ownerState(tag: string): "alive" | "dead" | "unknown" {
  const [table, pid] = tag.split("-");
  if (table !== processTable() || !/^[1-9]\d*$/.test(pid ?? "")) return "unknown";
  try {
    process.kill(Number(pid), 0);
    return "alive";
  } catch (error) {
    return codeOf(error) === "ESRCH" ? "dead" : "alive";
  }
}
