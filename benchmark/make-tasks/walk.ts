import { setMaxListeners } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { InputError, messageOf } from "../../lib/errors.js";
import { TASK_FILE } from "../task.js";
import type { DropLog } from "./drop-log.js";
import { type Change, type Commit, changeOf } from "./history.js";
import { type ProofContext, proveCommit, requireWorkingSuite } from "./prove.js";
import { type Drop, screenCommit } from "./screen.js";
import { draftTask, namePrefix } from "./task-folder.js";

export type CommitResult = { task: string; existing: boolean } | Drop;

export interface WalkOptions {
  limit: number;
  concurrency: number;
  dropLog: DropLog;
  signal: AbortSignal;
  /** For each commit that went to the sandbox, and each task that was there already. */
  onOutcome(commit: Commit, outcome: CommitResult): void;
}

/**
 * Rebuilds an existing task's image if it is missing. A run cannot do that itself, because the set-up needs secrets.
 */
async function restoreImage(
  { screen, design, ensureImage }: ProofContext,
  commit: Commit,
  folder: string,
): Promise<void> {
  const change = await changeOf(screen.repository, commit, screen.keep);
  const { recipe } = await draftTask(screen.repository, change, design);
  const file = join(folder, TASK_FILE);
  if (recipe && existsSync(file) && readFileSync(file, "utf8").includes(recipe.name)) await ensureImage(recipe);
}

/**
 * Walks back through the commits until `limit` of them have a task. It never tries more at once than the limit has room
 * for, so which commits are chosen does not depend on timing.
 */
export async function walkHistory(
  context: ProofContext,
  commits: readonly Commit[],
  walk: WalkOptions,
): Promise<Map<Commit, CommitResult>> {
  const { dropLog } = walk;
  const existing = new Map(readdirSync(context.out).map((name) => [name.split("-")[0], name]));
  const outcomes = new Map<Commit, CommitResult>();
  const running = new Set<Promise<void>>();
  const failure = new AbortController();
  const signal = AbortSignal.any([walk.signal, failure.signal]);
  setMaxListeners(0, signal);
  let tasks = 0;
  let suiteRuns = false;

  function settle(commit: Commit, outcome: CommitResult): void {
    outcomes.set(commit, outcome);
    if ("task" in outcome) tasks++;
    else dropLog.record(commit.id, outcome);
    walk.onOutcome(commit, outcome);
  }

  async function start(change: Change): Promise<void> {
    const { commit } = change;
    const others = commits.filter(({ id }, index) => index === 0 || id === commit.parents[0]);
    if (!suiteRuns) await requireWorkingSuite(context, [commit, ...others], signal);
    suiteRuns = true;
    const proof: Promise<void> = proveCommit(context, change, signal)
      .then((result) => settle(commit, "task" in result ? { ...result, existing: false } : result))
      .catch((error: unknown) => failure.abort(error))
      .finally(() => running.delete(proof));
    running.add(proof);
  }

  async function consider(commit: Commit): Promise<void> {
    const task = existing.get(namePrefix(commit));
    if (task) {
      if (context.design.secrets.length > 0) await restoreImage(context, commit, join(context.out, task));
      return settle(commit, { task, existing: true });
    }
    const screened = await screenCommit(commit, context.screen).catch((error: unknown) => {
      const fix = "If this is a partial clone, make a full one.";
      throw new InputError(`git cannot read the commit ${commit.id}. ${fix}\n${messageOf(error)}`);
    });
    const next = "reason" in screened ? screened : (dropLog.recall(commit.id) ?? screened);
    if ("reason" in next) outcomes.set(commit, next);
    else await start(next);
  }

  for (const commit of commits) {
    while (running.size > 0 && running.size >= Math.min(walk.concurrency, walk.limit - tasks)) {
      await Promise.race(running);
    }
    if (tasks >= walk.limit || signal.aborted) break;
    await consider(commit).catch((error: unknown) => failure.abort(error));
  }
  await Promise.all(running);
  signal.throwIfAborted();
  return outcomes;
}
