import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { FIRST_LEVEL } from "../../analysis/evolution.js";
import type { Task } from "../../benchmark/task.js";
import { InputError } from "../../lib/errors.js";
import { appendToLog } from "../../lib/files/stored-files.js";
import { hashBytes } from "../../lib/hash.js";
import { parseInput, readText } from "../../lib/input/input-files.js";

const HOLDOUT_SHARE = 0.4;

const assignmentSchema = z.object({ task: z.string(), split: z.enum(["search", "holdout"]) });
const useSchema = z.object({ campaign: z.string(), candidate: z.string(), tasks: z.array(z.string()), at: z.string() });
export type HoldoutUse = z.output<typeof useSchema>;

/**
 * Reads the split or the ledger. Both are only appended to, with whole lines in one write, so campaigns can share them.
 */
function readLines<Schema extends z.ZodType>(path: string, schema: Schema): z.output<Schema>[] {
  const lines = existsSync(path) ? readText(path).split("\n") : [];
  return lines.flatMap((line, index) => {
    if (line.trim() === "") return [];
    const place = `${path}, line ${index + 1}`;
    try {
      return [parseInput(schema, JSON.parse(line), place)];
    } catch (error) {
      throw error instanceof InputError
        ? error
        : new InputError(`${place} is not valid JSON. Fix or remove that line.`);
    }
  });
}

const splitPath = (store: string): string => join(store, "split.jsonl");
const ledgerPath = (store: string): string => join(store, "holdout-ledger.jsonl");

/**
 * The tasks with a split. Where none declares one, two in five are held out by the hash of their names. `keep` writes
 * that down, so that adding tasks later never moves a searched task into the holdout.
 */
export function splitTasks(store: string, tasks: readonly Task[]): { tasks: Task[]; declared: boolean; keep(): void } {
  if (tasks.some(({ split }) => split === "holdout")) return { tasks: [...tasks], declared: true, keep() {} };
  const splits = new Map(readLines(splitPath(store), assignmentSchema).map(({ task, split }) => [task, split]));
  const wanted =
    Math.max(1, Math.round(HOLDOUT_SHARE * tasks.length)) -
    tasks.filter(({ name }) => splits.get(name) === "holdout").length;
  const added = tasks
    .map(({ name }) => name)
    .filter((name) => !splits.has(name))
    .sort((a, b) => (hashBytes(a) < hashBytes(b) ? -1 : 1))
    .map((task, rank): z.output<typeof assignmentSchema> => ({ task, split: rank < wanted ? "holdout" : "search" }));
  for (const { task, split } of added) splits.set(task, split);
  return {
    tasks: tasks.map((task) => (splits.get(task.name) === "holdout" ? { ...task, split: "holdout" } : task)),
    declared: false,
    keep: () =>
      appendToLog(
        splitPath(store),
        added.map((assignment) => JSON.stringify(assignment)),
      ),
  };
}

/** The uses of any of these tasks, oldest first. */
export function holdoutUses(store: string, tasks: readonly string[]): HoldoutUse[] {
  const names = new Set(tasks);
  return readLines(ledgerPath(store), useSchema).filter((use) => use.tasks.some((task) => names.has(task)));
}

/** Returns which use this is. A resumed campaign keeps its number. */
export function recordHoldoutUse(store: string, use: Omit<HoldoutUse, "at">): number {
  const numberOf = (): number =>
    holdoutUses(store, use.tasks).findIndex(
      ({ campaign, candidate }) => campaign === use.campaign && candidate === use.candidate,
    ) + 1;
  if (numberOf() === 0) appendToLog(ledgerPath(store), [JSON.stringify({ ...use, at: new Date().toISOString() })]);
  return numberOf();
}

/** An upper bound on the chance that any of this many uses has confirmed a change that does nothing. */
export function errorSpent(uses: number): number {
  return Array.from({ length: uses }, (_, index) => FIRST_LEVEL / (index + 1)).reduce((sum, level) => sum + level, 0);
}
