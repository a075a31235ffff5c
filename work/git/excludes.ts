import { appendFileSync, existsSync, lstatSync, mkdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { runGit } from "../../lib/git.js";
import { PRIVATE_FOLDER, pathPrefixes } from "../folder.js";

export const LIST_IGNORED = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];

/** The rule that matches this path and no other. */
export const excludeLine = (path: string): string => `/${path.replace(/[\\*?[ ]/g, "\\$&").replace(/[\r\n]/g, "?")}`;

/** Adds rules, as bytes held as Latin-1, to the ignore file that is private to a repository. */
export function addExcludes(gitFolder: string, lines: readonly string[]): void {
  const path = join(gitFolder, "info", "exclude");
  const text = existsSync(path) ? readFileSync(path, "latin1") : "";
  const present = new Set(text.split("\n"));
  const missing = lines.filter((line) => !present.has(line));
  if (missing.length === 0) return;
  mkdirSync(join(gitFolder, "info"), { recursive: true });
  appendFileSync(path, `${/[^\n]$/.test(text) ? "\n" : ""}${missing.join("\n")}\n`, "latin1");
}

/** Keeps the deepest entries. Git also lists a folder whose files are all ignored, just before those files. */
export function innermost(entries: readonly string[]): string[] {
  const paths = entries.map((entry) => entry.replace(/\/$/, ""));
  return paths.filter(
    (path, at) => path !== "." && path.split("/")[0] !== PRIVATE_FOLDER && !paths[at + 1]?.startsWith(`${path}/`),
  );
}

/** The rules by which a repository around the folder ignores files in it, rewritten for a repository of its own. */
export async function inheritedExcludes(directory: string, outer: string): Promise<string[]> {
  const gitOutput = (args: string[]): Promise<string> =>
    runGit(directory, args).then(
      (output) => output.toString("latin1"),
      () => "",
    );
  const above = ["", ...pathPrefixes(relative(outer, directory)).slice(0, -1)];
  const files = [join(outer, ".git/info/exclude"), ...above.map((folder) => join(outer, folder, ".gitignore"))];
  const rules = files
    .filter((file) => existsSync(file) && lstatSync(file).isFile())
    .flatMap((file) => readFileSync(file, "latin1").split(/\r?\n/));
  // A rule with no slash inside it holds at any depth. One that ignores everything would leave nothing to commit.
  const general = rules.filter((rule) => /^!?(\*\*\/.+|[^#/]+\/?)$/.test(rule) && !/^[*/\s]+$/.test(rule));
  const ignored = innermost((await gitOutput(LIST_IGNORED)).split("\0").slice(0, -1));
  return [...general, ...ignored.map(excludeLine)];
}
