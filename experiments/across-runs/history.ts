import { type PassRate, summariseArm } from "../../analysis/arms.js";
import type { TrialRow } from "../../analysis/rows.js";
import { byName, groupBy } from "../../lib/collections.js";
import { readTrialDetails } from "../../store/stored-runs.js";
import { harnessHashOf, type Source } from "../results/source.js";
import { differingKeys } from "../run/resume.js";
import type { NamedSource } from "./arm-names.js";
import { sharedTasks } from "./shared-tasks.js";

export interface HistoryPoint {
  run: string;
  /** When its first trial began, or null if the source does not say. */
  startedAt: string | null;
  model: string;
  harnessHash: string | null;
  /** What differs from the run before. `harness` is null unless both hashes are known. */
  changed: { harness: boolean | null; components: string[]; model: boolean };
  tasks: number;
  trials: number;
  ungraded: number;
  passRate: PassRate | null;
}

/** One harness over its runs, on the tasks that they share. */
export interface History {
  harness: string;
  /** Oldest first, or in the order given if any has no date. */
  points: HistoryPoint[];
  /** Names the tasks that are left out. */
  notices: string[];
}

/** One harness on one model in one run. */
interface Entry {
  run: NamedSource;
  startedAt: string | null;
  first: TrialRow;
  rows: TrialRow[];
}

/** A file's details can mean reading a whole trajectory, so its first trial speaks for all. */
async function startOf({ stored, results }: Source, store: string): Promise<string | null> {
  if (!stored) return results.rows.length > 0 ? (await results.details(0)).startedAt : null;
  const details = await readTrialDetails(store, stored.name);
  const times = Array.from(details.values(), (trial) => trial.started_at).filter((time) => typeof time === "string");
  return times.sort()[0] ?? null;
}

function changesBetween(before: Entry, now: Entry): HistoryPoint["changed"] {
  const [oldHash, newHash] = [before, now].map(({ run, first }) => harnessHashOf(run.source, first));
  const [oldArm, newArm] = [before, now].map(({ run, first }) =>
    run.source.stored?.arms.find(({ harness, model }) => harness === first.harness && model === first.model),
  );
  const hasNewSettings = oldArm !== undefined && newArm !== undefined && oldArm.modelHash !== newArm.modelHash;
  return {
    harness: oldHash && newHash ? oldHash !== newHash : null,
    components: oldArm && newArm ? differingKeys(oldArm.content, newArm.content) : [],
    model: before.first.model !== now.first.model || hasNewSettings,
  };
}

function historyOf(harness: string, given: Entry[]): History {
  const isDated = given.every(({ startedAt }) => startedAt !== null);
  const entries = isDated ? given.toSorted((a, b) => byName(a.startedAt ?? "", b.startedAt ?? "")) : given;
  const shared = sharedTasks(entries.map(({ run, rows }) => ({ ...run.source, rows })));
  const points = entries.map((entry, at): HistoryPoint => {
    const { run, startedAt, first, rows } = entry;
    const counted = rows.filter((row) => shared.tasks.has(row.task));
    const { tasks, trials, ungraded, passRate } = summariseArm(harness, first.model, counted);
    const harnessHash = harnessHashOf(run.source, first) ?? null;
    const changed = changesBetween(entries[at - 1] ?? entry, entry);
    return { run: run.name, startedAt, model: first.model, harnessHash, changed, tasks, trials, ungraded, passRate };
  });
  return { harness, points, notices: shared.notices };
}

/** The history of each of these harnesses that several runs hold. If a run has it on several models, each has its own. */
export async function historiesOf(
  harnesses: readonly string[],
  runs: readonly NamedSource[],
  store: string,
): Promise<History[]> {
  const entries: Entry[] = [];
  for (const run of runs) {
    const startedAt = await startOf(run.source, store);
    const wanted = run.source.rows.filter((row) => harnesses.includes(row.harness));
    for (const rows of groupBy(wanted, (row) => JSON.stringify([row.harness, row.model])).values())
      if (rows[0]) entries.push({ run, startedAt, first: rows[0], rows });
  }
  return [...groupBy(entries, ({ first }) => first.harness)].flatMap(([harness, own]) => {
    const isOneEach = new Set(own.map(({ run }) => run)).size === own.length;
    const series = groupBy(own, ({ first }) => (isOneEach ? harness : `${harness}@${first.model}`));
    return [...series].filter(([, some]) => some.length > 1).map(([name, some]) => historyOf(name, some));
  });
}
