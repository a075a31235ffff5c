import { constants, existsSync, lstatSync, renameSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Closed } from "../../harness/workflow/items/progress.js";
import { codeOf, InfrastructureError } from "../../lib/errors.js";
import { listed } from "../../lib/text/wording.js";
import { fromByteString, type Repository, refuseUnfinishedOperation, toByteString } from "./repository.js";
import { copyIndex, type Exclusions, type Staged, stageAll } from "./staging.js";

/** Each snapshot has the one before it as a parent, so this one ref keeps them all. */
export const SAVED_REF = "refs/harness-lab/saved";
const SUBJECT_CHARACTERS = 72;
const LOCK_TRIES = 50;

export interface Committer {
  /**
   * Keeps what is uncommitted under `SAVED_REF`, and leaves the branch, the index and the files as they are. Returns
   * the id of the tree that holds the folder.
   */
  save(subject: string): Promise<string>;
  /** Commits the whole folder. Null if there was nothing to commit, unless `always`. */
  commit(subject: string, body?: string, always?: boolean): Promise<string | null>;
}

const sizeOf = (path: string): number => lstatSync(path, { throwIfNoEntry: false })?.size ?? 0;

export function messageFor({ item, outcome, attempts, remarks }: Closed): { subject: string; body: string } {
  const title = item.kind === "final" ? "Pass the final review" : `${item.id}: ${item.title}`;
  const subject = title
    .replace(/[\s\p{Cc}]+/gu, " ")
    .slice(0, SUBJECT_CHARACTERS)
    .toWellFormed()
    .trim();
  const accepted = `Accepted at attempt ${attempts}${outcome === "compromise" ? ", with a compromise:" : "."}`;
  return { subject, body: [accepted, ...remarks].join("\n").replace(/[^\P{Cc}\n]/gu, "") };
}

/** By git's own rule: whoever makes index.lock may replace the index. An editor's git often holds it for a moment. */
async function installIndex({ gitFolder }: Repository, index: string): Promise<void> {
  const lock = join(gitFolder, "index.lock");
  for (let tries = 0; tries < LOCK_TRIES; tries++) {
    try {
      copyIndex(index, lock, constants.COPYFILE_EXCL);
      return renameSync(lock, join(gitFolder, "index"));
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
      await sleep(100);
    }
  }
  throw new InfrastructureError("store", `Another git holds ${lock}. If none is running, delete that file.`);
}

export function committerOf(
  repository: Repository,
  exclusions: Exclusions,
  warn: (message: string) => void,
): Committer {
  const { git } = repository;
  const resolveRef = (name: string): Promise<string | null> => git(["rev-parse", "--verify", name]).catch(() => null);
  const commitTree = (tree: string, parents: (string | null)[], message: string): Promise<string> =>
    git(["commit-tree", "--no-gpg-sign", ...parents.flatMap((parent) => (parent ? ["-p", parent] : [])), tree], {
      stdin: toByteString(`${exclusions.secrets.forGit(message).trim()}\n`),
    });

  async function stage(): Promise<Staged & { head: string | null; headTree: string }> {
    const staged = await stageAll(repository, exclusions);
    if (staged.leftOut.length > 0)
      warn(`Left for you to commit, as they are unreadable or need a git filter: ${listed(staged.leftOut, 5)}.`);
    if (staged.withheld.length > 0) {
      const names = exclusions.secrets.forGit(listed(staged.withheld, 5));
      warn(`Not committed, as they are secret or hold a secret's value: ${names}.`);
    }
    // The empty files that an overlay is mounted on are skipped too, and are not the user's.
    const onceIgnored = staged.onceIgnored.filter((path) => sizeOf(join(repository.directory, path)) > 0);
    if (onceIgnored.length > 0)
      warn(
        `Not committed, as git used to ignore them: ${listed(onceIgnored, 5)}. \`git add\` makes one part of the project.`,
      );
    const head = await resolveRef("HEAD");
    return { ...staged, head, headTree: await git(head ? ["rev-parse", `${head}^{tree}`] : ["mktree"]) };
  }

  async function saveTree(tree: string, subject: string): Promise<void> {
    if (tree === (await resolveRef(`${SAVED_REF}^{tree}`))) return;
    await git(["update-ref", SAVED_REF, await commitTree(tree, [await resolveRef(SAVED_REF)], subject)]);
  }

  /** Saves what the user had staged, since it can differ from both the last commit and the files on disk. */
  async function saveUserIndex({ userTree, tree, headTree }: Staged & { headTree: string }): Promise<void> {
    if (userTree && userTree !== tree && userTree !== headTree) await saveTree(userTree, "What was staged");
  }

  return {
    async save(subject) {
      const staged = await stage();
      if (staged.tree !== (await resolveRef(`${SAVED_REF}^{tree}`))) await saveUserIndex(staged);
      else if (staged.userTree !== (await resolveRef(`${SAVED_REF}^^{tree}`))) await saveUserIndex(staged);
      if (staged.tree !== staged.headTree) await saveTree(staged.tree, subject);
      return staged.tree;
    },
    async commit(subject, body = "", always = false) {
      await refuseUnfinishedOperation(repository);
      const staged = await stage();
      const { head, tree, index } = staged;
      await saveUserIndex(staged);
      if ((tree !== staged.userTree || staged.hasStagedSecret) && existsSync(index))
        await installIndex(repository, index);
      // After a kill, the commit may have been made already.
      const isAlreadyCommitted = async (): Promise<boolean> =>
        fromByteString(await git(["cat-file", "commit", "HEAD"]))
          .split("\n\n")[1]
          ?.trim() === subject;
      if (head && tree === staged.headTree && (!always || (await isAlreadyCommitted()))) return null;
      const commit = await commitTree(tree, [head], `${subject}\n\n${body}`);
      await git(["update-ref", "-m", `work: ${subject}`, "HEAD", commit, head ?? ""]);
      // No branch holds a commit on a detached HEAD, so git would collect it after the next checkout.
      if (!(await git(["symbolic-ref", "--quiet", "HEAD"]).catch(() => null)))
        await git(["update-ref", SAVED_REF, await commitTree(tree, [await resolveRef(SAVED_REF), commit], subject)]);
      return commit;
    },
  };
}
