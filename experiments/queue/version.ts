import { readdirSync, readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { hashJson } from "../../harness/hash.js";
import { packagePath, packageVersion } from "../../harness/package-files.js";
import { PROTOCOL } from "./protocol.js";

function hashFiles(folders: readonly string[], wanted: (path: string) => boolean): string {
  const texts = folders.flatMap((folder) =>
    readdirSync(folder, { recursive: true, encoding: "utf8" })
      .filter(wanted)
      .sort()
      .map((path) => readFileSync(join(folder, path), "utf8").replaceAll("\r\n", "\n")),
  );
  return hashJson(texts).slice(0, 8);
}

/** What both sides must agree on. Two checkouts can share a number and differ in the prompts that models are shown. */
export function ownVersion(): string {
  const prompts = hashFiles([packagePath("harness/prompts")], (path) => path.endsWith(".md"));
  return `${packageVersion()} (protocol ${PROTOCOL}, prompts ${prompts})`;
}

/** A clone runs TypeScript and a package runs what was compiled from it, so only builds of one form can be compared. */
export function ownBuild(): string {
  const form = extname(import.meta.url);
  const folders = ["harness", "benchmark"].map((name) => fileURLToPath(new URL(`../../${name}`, import.meta.url)));
  return hashFiles(folders, (path) => path.endsWith(form) && !/^tasks[\\/]/.test(path)) + form;
}

export const buildsDiffer = (one: string, other: string): boolean => extname(one) === extname(other) && one !== other;
