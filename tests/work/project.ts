import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { shell } from "../harness/workflow/studio.js";
import { type Script, startEndpoint } from "../support/endpoint.js";
import { type Files, tempFolder, writeFiles } from "../support/files.js";

const AS_USER = ["user.name=Ann", "user.email=ann@example.com", "commit.gpgsign=false", "safe.directory=*"];

/** The user's own git. */
export function git(folder: string, ...words: string[]): string {
  const settings = AS_USER.flatMap((setting) => ["-c", setting]);
  return execFileSync("git", ["-C", folder, ...settings, ...words], { stdio: "pipe" })
    .toString()
    .trimEnd();
}

export const subjects = (folder: string): string[] => git(folder, "log", "--reverse", "--format=%s").split("\n");
export const read = (...path: string[]): string => readFileSync(join(...path), "utf8");

/** Every object of a repository, whether or not anything names it. */
export const allObjects = (folder: string): string => git(folder, "cat-file", "--batch-all-objects", "--batch");

/** The folders that hold what was there before a sandbox changed it, oldest first. */
export function originalFolders(folder: string): string[] {
  const backups = join(folder, ".harness-lab/work/ignored");
  const names = readdirSync(backups).filter((name) => name.startsWith("before-"));
  return names.sort().map((name) => join(backups, name));
}

export function originals(folder: string): Record<string, string> {
  const files = originalFolders(folder).flatMap((kept) =>
    readdirSync(kept, { recursive: true, encoding: "utf8" })
      .filter((path) => statSync(join(kept, path)).isFile())
      .map((path) => [path, read(kept, path)]),
  );
  return Object.fromEntries(files);
}

/** A repository with one commit, in a folder that has room beside it. */
export function repositoryWith(files: Files): string {
  const folder = writeFiles(join(tempFolder(), "project"), files);
  git(folder, "init", "--quiet", "--initial-branch=main");
  git(folder, "add", "-A");
  git(folder, "commit", "--quiet", "-m", "First");
  return folder;
}

/** A worker who runs one command, and then says that it is done. */
export const runs =
  (command: string): Script =>
  ({ messages }) =>
    messages.at(-1)?.role === "tool" ? { text: "Done." } : shell(command);

export async function serve(script: Script) {
  const endpoint = await startEndpoint(script);
  onTestFinished(() => endpoint.close());
  const options = { model: "scripted", baseUrl: endpoint.url, retries: 0 };
  return { endpoint, options, flags: ["--model", "scripted", "--base-url", endpoint.url, "--retries", "0"] };
}
