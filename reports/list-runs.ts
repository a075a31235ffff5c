import { boughtCost, boughtTokens } from "../analysis/compare/forking.js";
import { foldersOfRun } from "../experiments/housekeeping/delete-run.js";
import { knownSum } from "../lib/collections.js";
import { bytesUnder } from "../lib/files/tree.js";
import { rowShares } from "../store/database/delete.js";
import { DEFAULT_STORE, databasePath } from "../store/paths.js";
import { viewStore } from "../store/store-view.js";
import { answerRun, type RunAnswer } from "./run-answers.js";

export interface ListedRun extends RunAnswer {
  run: string;
  createdAt: string | null;
  running: boolean;
  trials: number;
  /** What its trials bought, without the replies that siblings shared. */
  costUsd: number | null;
  tokens: number | null;
  /** Its own files, and its share of the database by rows. */
  bytes: number;
}

/** The store's runs, newest first, each with the answer that `--from` would give. */
export async function listRuns({ store = DEFAULT_STORE }: { store?: string } = {}): Promise<{
  runs: ListedRun[];
  notes: string[];
}> {
  const view = viewStore(store);
  const stored = await view.runs();
  const shares = await rowShares(store);
  const databaseBytes = bytesUnder(databasePath(store));
  const runs: ListedRun[] = [];
  for (const { name, createdAt, running, trials } of stored.runs) {
    const { rows } = await view.run(name);
    const ownBytes = foldersOfRun(store, name).reduce((total, folder) => total + bytesUnder(folder), 0);
    runs.push({
      run: name,
      ...(await answerRun(view, name)),
      createdAt,
      running,
      trials,
      costUsd: knownSum(rows, boughtCost),
      tokens: knownSum(rows, boughtTokens),
      bytes: ownBytes + Math.round(databaseBytes * (shares.get(name) ?? 0)),
    });
  }
  return { runs, notes: stored.notices };
}
