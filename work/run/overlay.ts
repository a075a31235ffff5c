import { existsSync, lstatSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { z } from "zod";
import { filesOf } from "../../harness/cli-agents/workspace-files.js";
import type { HarnessContent } from "../../harness/config/harness.js";
import type { SandboxKind } from "../../harness/sandboxes/registry.js";
import { SANDBOXES } from "../../harness/sandboxes/registry.js";
import type { Mount } from "../../harness/sandboxes/sandbox.js";
import { InputError } from "../../lib/errors.js";
import { isWithin } from "../../lib/paths.js";
import { pathPrefixes, readStored, realPath, refuseLinks, stateFolder, writeJson } from "../folder.js";
import { inSandbox } from "./open-sandbox.js";

const listPath = (directory: string): string => join(stateFolder(directory), "mount-points.json");

/** Removes the empty files and folders that were made to be mounted over. No sandbox may be open. */
export function clearOverlay(directory: string): void {
  for (const path of (readStored(listPath(directory), z.array(z.string())) ?? []).toReversed()) {
    const place = join(directory, path);
    if (!existsSync(place) || realPath(place) !== place) continue;
    const stats = lstatSync(place);
    if (stats.isFile() && stats.size === 0) rmSync(place);
    if (stats.isDirectory() && readdirSync(place).length === 0) rmdirSync(place);
  }
  for (const ours of [listPath(directory), join(stateFolder(directory), "overlay")])
    rmSync(ours, { recursive: true, force: true });
}

/**
 * Shows an agent its harness's instruction files and skills by mounting them, so the project's own are never moved
 * or written. An instruction file that both have shows the project's text, and then the harness's.
 */
export function createOverlay(
  directory: string,
  content: HarnessContent,
  kind: SandboxKind,
): { mounts: Mount[]; made: string[] } {
  const files = filesOf(content);
  if (files.length === 0) return { mounts: [], made: [] };
  if (!SANDBOXES[kind].isolates)
    throw new InputError("The harness's instructions and skills are mounted, which takes Docker or bubblewrap.");
  // CLAUDE.md is often a link to AGENTS.md.
  const placed = files.map((file) => {
    const real = realPath(join(directory, file.path));
    const path = isWithin(real, directory) ? real.slice(directory.length + 1) : file.path;
    refuseLinks(directory, path);
    return { ...file, path, isInstruction: file.path in (content.instructions ?? {}) };
  });
  const missing = [...new Set(placed.flatMap(({ path }) => pathPrefixes(path)))].filter(
    (path) => !existsSync(join(directory, path)),
  );
  writeJson(listPath(directory), missing);
  const made = placed.map(({ path }) => path).filter((path) => missing.includes(path));
  const mounts = new Map<string, Mount>();
  for (const { path, bytes, executable, isInstruction } of placed) {
    const projectFile = join(directory, path);
    const source = join(stateFolder(directory), "overlay", path);
    for (const file of [projectFile, source]) mkdirSync(dirname(file), { recursive: true });
    if (!existsSync(projectFile)) writeFileSync(projectFile, "", { flag: "wx" });
    const before = isInstruction ? readFileSync(mounts.has(path) ? source : projectFile) : Buffer.alloc(0);
    const joined = before.length > 0 && !before.equals(bytes) ? [before, Buffer.from("\n"), bytes] : [bytes];
    writeFileSync(source, Buffer.concat(joined), { mode: executable ? 0o755 : 0o644 });
    mounts.set(path, { source, target: inSandbox(path), writable: false });
  }
  return { mounts: [...mounts.values()], made };
}
