import { pipeline } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type Docker from "dockerode";
import type { TreeFile } from "../../../lib/files/tree.js";
import { LIMITS } from "../../../lib/input/limits.js";
import { FileError } from "../sandbox.js";
import { statusOf } from "./engine.js";
import type { Spool } from "./spool.js";

const POLL_MS = 50;

/**
 * A file or folder of a container, with paths that start at its own name; nothing if it is absent. The engine reads it,
 * so the container needs no shell and may have ended. Devices and pipes are left out.
 */
export async function download(
  container: Docker.Container,
  path: string,
  wanted: (path: string) => boolean,
  spool: Spool,
): Promise<TreeFile[]> {
  const archive = await container.getArchive({ path }).catch(async (error: unknown) => {
    // A container that is gone gives a 404 as well, and then this throws.
    await container.inspect();
    if (statusOf(error) === 404 || String(error).includes("not a directory")) return null;
    throw error;
  });
  if (!archive) return [];
  const entries = (await import("tar-stream")).extract();
  pipeline(archive, entries, () => {});
  const files = new Map<string, TreeFile>();
  let total = 0;
  for await (const entry of entries) {
    const { name, type, linkname, mode = 0, size = 0 } = entry.header;
    const common = { path: name.replace(/\/$/, ""), executable: (mode & 0o100) !== 0 };
    if (!wanted(common.path)) {
      entry.resume();
      continue;
    }
    total += size;
    if (total > LIMITS.artifactBytes) throw new FileError(`${path}: larger than ${LIMITS.artifactBytes} bytes`);
    if (type === "file") {
      files.set(common.path, { ...common, kind: type, ...(await spool(entry as AsyncIterable<Buffer>, size)) });
      continue;
    }
    entry.resume();
    const hardLinkTarget = type === "link" && files.get(linkname ?? "");
    if (hardLinkTarget) files.set(common.path, { ...hardLinkTarget, ...common });
    if (type === "directory") files.set(common.path, { ...common, kind: type, bytes: Buffer.alloc(0) });
    if (type === "symlink") files.set(common.path, { ...common, kind: "link", bytes: Buffer.from(linkname ?? "") });
  }
  return [...files.values()];
}

/** Runs a command with sh, which is all that a side service's image may have, and waits for it up to a time limit. */
export async function runIn(
  container: Docker.Container,
  { command, user, timeoutMs }: { command: string; user: string | undefined; timeoutMs: number },
  signal: AbortSignal,
): Promise<void> {
  const exec = await container.exec({ Cmd: ["sh", "-c", command], User: user });
  (await exec.start({ Detach: true })).resume();
  const deadline = performance.now() + timeoutMs;
  while ((await exec.inspect()).ExitCode === null && performance.now() < deadline) {
    await sleep(POLL_MS, undefined, { signal });
  }
}
