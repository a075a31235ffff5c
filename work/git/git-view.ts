import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runGit } from "../../lib/git.js";
import { stateFolder } from "../folder.js";
import { readSmall } from "../protection/read-files.js";
import { hasSecretName, isSecretFile, secretValues } from "../protection/secret-files.js";
import type { Secrets } from "../protection/secrets.js";
import { rawPath } from "../protection/walk.js";
import { excludeLine } from "./excludes.js";
import type { Repository } from "./repository.js";

/** A repository that the sandbox gets in place of the real one. It has the last commit's files, without the secrets. */
export interface GitView {
  folder: string;
  /** Brings it up to the real repository's HEAD. */
  update(): Promise<void>;
}

/** Whether a repository's settings, or those of a submodule, hold a password or a token. */
function hasCredentials(folder: string): boolean {
  const config = readSmall(rawPath(folder, "config"));
  if (isSecretFile(".git/config", () => config)) return true;
  // A submodule's name can contain slashes, so a folder with no config file may have a submodule further down.
  const below = config === null ? folder : join(folder, "modules");
  const entries = existsSync(below) ? readdirSync(below, { withFileTypes: true }) : [];
  return entries.some((entry) => entry.isDirectory() && hasCredentials(join(below, entry.name)));
}

/** Whether git's objects or settings could show the sandbox a secret that the user has not handed over. */
export async function holdsSecrets(repository: Repository, secrets: Secrets): Promise<boolean> {
  const { directory, commonFolder, git } = repository;
  if (hasCredentials(commonFolder)) return true;
  // A file that was once staged leaves an unreferenced object, so look for it by its content's hash.
  for (const path of secrets.hidden) {
    const blob = await git(["hash-object", "--stdin"], { stdin: readSmall(rawPath(directory, path)) ?? path });
    if (!(await git(["cat-file", "--batch-check"], { stdin: `${blob}\n` })).endsWith("missing")) return true;
  }
  const everything = ["--objects", "--all", "--reflog", "--indexed-objects", "--missing=allow-any"];
  const hidden = new Set(secrets.hidden);
  for (const [, object = "", path = ""] of (await git(["rev-list", ...everything])).matchAll(/^(\w+) (.+)$/gm)) {
    if (secrets.exposed.includes(path) || !(hidden.has(path) || hasSecretName(path))) continue;
    const content = await git(["cat-file", "blob", object]).catch(() => null);
    if (content === null || !(hidden.has(path) || isSecretFile(path, () => content))) continue;
    if (content.includes("\0") || secretValues(path, content).length > 0) return true;
  }
  return false;
}

export async function openGitView(repository: Repository, secrets: Secrets): Promise<GitView> {
  const { directory, git, list } = repository;
  const folder = join(stateFolder(directory), "git-view");
  const index = join(folder, "index");
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(join(folder, "info"), { recursive: true });
  const inView = (args: string[], stdin?: string): Promise<Buffer> =>
    runGit(folder, ["--git-dir=.", ...args], { stdin });
  await inView([
    "init",
    "--quiet",
    "--template=",
    `--object-format=${await git(["rev-parse", "--show-object-format"])}`,
  ]);
  await inView(["config", "core.bare", "false"]);
  await inView(["config", "diff.ignoreSubmodules", "all"]);
  const excluded = readSmall(rawPath(repository.commonFolder, "info/exclude")) ?? "";
  writeFileSync(join(folder, "info/exclude"), [excluded, ...secrets.hidden.map(excludeLine)].join("\n"), "latin1");
  let shown: { head: string; commit: string } | null = null;

  async function update(): Promise<void> {
    const head = await git(["rev-parse", "--verify", "HEAD"]).catch(() => null);
    if (head === null || head === shown?.head) return;
    await git(["read-tree", head], { index });
    const withheld: string[] = [];
    for (const entry of await list(["ls-files", "-z", "--stage"], { index })) {
      const [, blob, path = ""] = /^100\d+ (\w+) \d\t(.*)$/s.exec(entry) ?? [];
      const isSuspect = secrets.hidden.includes(path) || (hasSecretName(path) && !secrets.exposed.includes(path));
      if (isSuspect && (await secrets.mustWithhold(path, blob))) withheld.push(`${path}\0`);
    }
    await git(["update-index", "--force-remove", "-z", "--stdin"], { index, stdin: withheld.join("") });
    const tree = await git(["write-tree"], { index });
    const subject = shown
      ? await git(["log", "-1", "--no-show-signature", "--format=%s", head])
      : "Earlier history is hidden";
    const parents = shown ? ["-p", shown.commit] : [];
    const commit = await git(["commit-tree", "--no-gpg-sign", ...parents, tree], { stdin: `${subject}\n` });
    const stdin = shown ? `${commit}\n^${shown.commit}\n` : `${commit}\n`;
    await git(["pack-objects", "--quiet", "--revs", join(folder, "objects/pack/pack")], { stdin });
    await inView(["update-ref", "HEAD", commit]);
    shown = { head, commit };
  }

  await update();
  return { folder, update };
}
