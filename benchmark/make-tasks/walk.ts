import { setMaxListeners } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { InputError, messageOf } from "../../lib/errors.js";
import { TASK_FILE } from "../task.js";
import { type Change, type Commit, changeOf } from "./history.js";
import type { Ledger } from "./ledger.js";
import { type Bench, proveCommit, requireWorkingSuite } from "./prove.js";
import { type Drop, screenCommit } from "./screen.js";
import { draftTask, namePrefix } from "./task-folder.js";

export type Outcome = { task: string; existing: boolean } | Drop;

export interface Walk {
  limit: number;
  concurrency: number;
  ledger: Ledger;
  signal: AbortSignal;
  /** For each commit that went to the sandbox, and each task that was there already. */
  onOutcome(commit: Commit, outcome: Outcome): void;
}

/** On another machine, the same command makes the images that only a holder of the secrets can. */
async function restoreImage({ screen, design, ensureImage }: Bench, commit: Commit, folder: string): Promise<void> {
  const change = await changeOf(screen.repository, commit, screen.keep);
  const { recipe } = await draftTask(screen.repository, change, design);
  const file = join(folder, TASK_FILE);
  if (recipe && existsSync(file) && readFileSync(file, "utf8").includes(recipe.name)) await ensureImage(recipe);
}

/** Goes back until `limit` commits have a task. No more are tried than could fit, so timing never picks the set. */
export async function walkHistory(bench: Bench, commits: readonly Commit[], walk: Walk): Promise<Map<Commit, Outcome>> {
  const { ledger } = walk;
  const existing = new Map(readdirSync(bench.out).map((name) => [name.split("-")[0], name]));
  const outcomes = new Map<Commit, Outcome>();
  const running = new Set<Promise<void>>();
  const failure = new AbortController();
  const signal = AbortSignal.any([walk.signal, failure.signal]);
  setMaxListeners(0, signal);
  let tasks = 0;
  let suiteRuns = false;

  function settle(commit: Commit, outcome: Outcome): void {
    outcomes.set(commit, outcome);
    if ("task" in outcome) tasks++;
    else ledger.record(commit.id, outcome);
    walk.onOutcome(commit, outcome);
  }

  async function start(change: Change): Promise<void> {
    const { commit } = change;
    const others = commits.filter(({ id }, index) => index === 0 || id === commit.parents[0]);
    if (!suiteRuns) await requireWorkingSuite(bench, [commit, ...others], signal);
    suiteRuns = true;
    const proof: Promise<void> = proveCommit(bench, change, signal)
      .then((result) => settle(commit, "task" in result ? { ...result, existing: false } : result))
      .catch((error: unknown) => failure.abort(error))
      .finally(() => running.delete(proof));
    running.add(proof);
  }

  async function consider(commit: Commit): Promise<void> {
    const task = existing.get(namePrefix(commit));
    if (task) {
      if (bench.design.setup?.secrets.length) await restoreImage(bench, commit, join(bench.out, task));
      return settle(commit, { task, existing: true });
    }
    const screened = await screenCommit(commit, bench.screen).catch((error: unknown) => {
      const fix = "If this is a partial clone, make a full one.";
      throw new InputError(`git cannot read the commit ${commit.id}. ${fix}\n${messageOf(error)}`);
    });
    const next = "reason" in screened ? screened : (ledger.recall(commit.id) ?? screened);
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
