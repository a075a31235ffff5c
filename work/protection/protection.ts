import { existsSync, lstatSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, posix, resolve } from "node:path";
import { SANDBOXES } from "../../harness/sandboxes/registry.js";
import type { Mount } from "../../harness/sandboxes/sandbox.js";
import { InputError } from "../../lib/errors.js";
import { isWithin } from "../../lib/paths.js";
import { listed } from "../../lib/text/wording.js";
import { PRIVATE_FOLDER, pathPrefixes, realPath, stateFolder } from "../folder.js";
import { addExcludes, excludeLine } from "../git/excludes.js";
import { type GitView, holdsSecrets, openGitView } from "../git/git-view.js";
import { rememberIgnored } from "../git/ignored-files.js";
import { fromByteString, type Repository, toByteString } from "../git/repository.js";
import { type Exclusions, storedByGit } from "../git/staging.js";
import { inSandbox, mountsOf, type ProjectSandbox, type SandboxLauncher } from "../run/open-sandbox.js";
import { backUp, keepOriginals } from "./backups.js";
import { readOnlyPaths } from "./guard.js";
import { readSmall } from "./read-files.js";
import { recordClosed, recordOpened } from "./sandbox-times.js";
import { findSecrets, type Secrets } from "./secrets.js";
import { rawPath, walkFolder } from "./walk.js";

/** What keeps the user's secrets and data from a model, for one command. */
export interface Protection extends Exclusions {
  skipped: Set<string>;
  /** Backs up what git does not hold, and opens a sandbox that shows no secret. The folder must have been staged. */
  open(launcher: SandboxLauncher, vetted: readonly string[], overlay?: readonly Mount[]): Promise<ProjectSandbox>;
  /** Lets the sandbox's git see a new commit. */
  afterCommit(): Promise<void>;
}

interface Options {
  expose?: readonly string[] | false;
  warn(message: string): void;
  signal?: AbortSignal;
}

const CACHE = /(^|\/)(__pycache__|\.pytest_cache)\//;

/** `git clean` passes over a folder that looks like a repository, so it then leaves our state and backups alone. */
function shieldState({ directory, commonFolder }: Repository): void {
  addExcludes(commonFolder, [`/${PRIVATE_FOLDER}/work/`]);
  const marker = join(stateFolder(directory), ".git");
  for (const name of ["objects", "refs"]) mkdirSync(join(marker, name), { recursive: true });
  writeFileSync(join(marker, "HEAD"), "ref: refs/heads/none\n");
}

/**
 * The git folders of the nested repositories and submodules that track a hidden file. It searches the bytes of each
 * index file for the name.
 */
function innerGitFoldersTracking(directory: string, hidden: readonly string[]): string[] {
  const holders = hidden.flatMap((path) =>
    pathPrefixes(posix.dirname(path)).flatMap((folder) => {
      const pointer = /^gitdir: (.*)/.exec(readSmall(rawPath(directory, `${folder}/.git`)) ?? "")?.[1];
      const gitFolder = realPath(resolve(directory, fromByteString(folder), fromByteString(pointer ?? ".git")));
      if (
        folder === "." ||
        gitFolder === directory ||
        !isWithin(gitFolder, directory) ||
        !existsSync(join(gitFolder, "index"))
      )
        return [];
      const name = Buffer.from(`${path.slice(folder.length + 1)}\0`, "latin1");
      const index = join(gitFolder, "index");
      return lstatSync(index).isFile() && readFileSync(index).includes(name) ? [gitFolder] : [];
    }),
  );
  return [...new Set(holders)].map((folder) => folder.slice(directory.length + 1));
}

function hidingMounts(directory: string, hidden: readonly string[], hasView: boolean): Mount[] {
  const empty = join(stateFolder(directory), "empty");
  writeFileSync(empty, "");
  const folders = innerGitFoldersTracking(directory, hidden).filter((path) => !(hasView && isWithin(path, ".git")));
  const files = hidden.map(fromByteString).filter((path) => !folders.some((folder) => isWithin(path, folder)));
  const unnamed = files.find((path) => !existsSync(join(directory, path)) && path.includes("\uFFFD"));
  if (unnamed)
    throw new InputError(`${unnamed} holds secrets, and cannot be hidden: its name is not UTF-8. Rename it.`);
  return [
    ...folders.map((path) => ({ source: null, target: inSandbox(path), writable: false })),
    ...files
      .filter((path) => existsSync(join(directory, path)))
      .map((path) => ({ source: empty, target: inSandbox(path), writable: false })),
  ];
}

/** Replaces many paths with a few parent folders, since each read-only path takes a mount. */
function fewestPaths(paths: readonly string[]): string[] {
  let cover = [...new Set(paths)];
  for (let depth = 8; cover.length > 100 && depth > 0; depth--)
    cover = [...new Set(cover.map((path) => path.split("/").slice(0, depth).join("/")))];
  return cover;
}

async function ignoreSecrets({ commonFolder, git }: Repository, secrets: Secrets): Promise<void> {
  const paths = [...secrets.hidden, ...secrets.exposed];
  const stdin = paths.map((path) => `./${path}\0`).join("");
  const ignored = await git(["check-ignore", "-z", "--no-index", "--stdin"], { stdin }).catch(() => "");
  const known = new Set(ignored.split("\0"));
  addExcludes(
    commonFolder,
    paths.filter((path) => !known.has(`./${path}`) && !path.includes(".git/")).map(excludeLine),
  );
}

/** Surveys the folder before anything is staged or any sandbox opens. */
export async function protectFolder(repository: Repository, options: Options): Promise<Protection> {
  const { directory } = repository;
  const { warn, signal } = options;
  shieldState(repository);
  async function afterSandbox(): Promise<void> {
    recordClosed(directory);
    await keepOriginals(directory, warn);
  }
  // The last command may have been killed before it could do this.
  await afterSandbox();
  const listing = walkFolder(directory);
  const secrets = await findSecrets(repository, listing, options.expose || []);
  const skipped = new Set(await rememberIgnored(repository));
  await ignoreSecrets(repository, secrets);
  let view: GitView | null = null;

  /** Returns the paths that have no backup, and so must be read-only. */
  async function backUpFilesNotInGit(launcher: SandboxLauncher): Promise<string[]> {
    const isHeld = await storedByGit(repository);
    const notInGit = new Map([...listing.files].filter(([path]) => !isHeld(path) && !CACHE.test(path)));
    const failed = fewestPaths([...listing.unreadable, ...(await backUp(directory, notInGit, signal))]).map(
      fromByteString,
    );
    if (failed.length === 0) return [];
    const problem = `No backup could be made of ${listed(failed, 5)}, for lack of room or of permission.`;
    if (!SANDBOXES[launcher.kind].isolates) throw new InputError(`${problem} Fix that, or use Docker or bubblewrap.`);
    warn(`${problem} The sandbox can only read there.`);
    return failed;
  }

  async function open(
    launcher: SandboxLauncher,
    vetted: readonly string[],
    overlay: readonly Mount[] = [],
  ): Promise<ProjectSandbox> {
    const { isolates } = SANDBOXES[launcher.kind];
    const readOnly = [...(await backUpFilesNotInGit(launcher)), ...(await readOnlyPaths(repository, vetted))];
    const hidden = secrets.hidden.map(fromByteString);
    if (hidden.length > 0) {
      const from = isolates ? "the sandbox" : "the model's file tools, but not from its commands";
      warn(`Hidden from ${from}: ${listed(hidden, 5)}. To hand one over, pass --expose PATH.`);
    }
    if (isolates && (await holdsSecrets(repository, secrets))) {
      view = await openGitView(repository, secrets);
      warn("The repository's history or settings hold secrets, so git in the sandbox shows no earlier commits.");
    }
    const hiding = isolates ? hidingMounts(directory, secrets.hidden, view !== null) : [];
    const mounts = [...mountsOf(repository, readOnly, view?.folder), ...overlay, ...hiding];
    recordOpened(directory);
    const sandbox = await launcher.open([...new Map(mounts.map((mount) => [mount.target, mount])).values()]);
    return {
      ...sandbox,
      // Only on the host can a command copy a hidden file.
      isHidden: (path) =>
        isWithin(path, PRIVATE_FOLDER) || (isolates ? hidden.includes(path) : secrets.isHidden(toByteString(path))),
      close: () => sandbox.close().finally(afterSandbox),
    };
  }

  return { skipped, secrets, open, afterCommit: async () => view?.update() };
}
