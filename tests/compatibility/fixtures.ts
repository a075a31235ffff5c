import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { type Script, startEndpoint } from "../support/endpoint.js";
import { tempFolder } from "../support/files.js";

const FOLDER = fileURLToPath(new URL("fixtures", import.meta.url));

/** Oldest first. */
export function fixturesOf(kind: "store" | "work"): string[] {
  const names = readdirSync(FOLDER).filter((name) => name.startsWith(kind));
  return names.sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
}

/** A copy for this test, and what the code that wrote it read back. */
export function unpack(name: string) {
  const folder = tempFolder();
  execFileSync("tar", ["-xzf", join(FOLDER, name), "--no-same-owner", "-C", folder]);
  const expected = JSON.parse(readFileSync(join(folder, "expected.json"), "utf8"));
  return { folder, store: join(folder, "store"), project: join(folder, "project"), expected };
}

export async function serve(script: Script) {
  const endpoint = await startEndpoint(script);
  onTestFinished(() => endpoint.close());
  return endpoint;
}

/** Each file's hash, and each folder, by path. */
export function contentsOf(folder: string): Record<string, string> {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).map((entry) => {
    const path = join(entry.parentPath, entry.name);
    return [
      relative(folder, path),
      entry.isFile() ? createHash("sha256").update(readFileSync(path)).digest("hex") : "",
    ];
  });
  return Object.fromEntries(entries);
}
