import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Closed, progressOf } from "../harness/workflow/items/progress.js";
import { InfrastructureError } from "../lib/errors.js";
import { lockHolder } from "../store/journal/run-lock.js";
import { existingFolder, stateFolder } from "./folder.js";
import { latestRun, NO_USAGE, type RunRecord, readFacts, runFolder } from "./run/state.js";

const POLL_MS = 200;
const TIMEOUT_MS = 60_000;

/** The state of the run in a folder, and what it has used. */
export interface WorkStatus extends Pick<RunRecord, "why" | "role" | "models" | "usage" | "commits" | "changes"> {
  directory: string;
  /** `killed`: its process ended without recording why. `idle`: nothing has run here. */
  state: RunRecord["state"] | "killed" | "idle";
  run: number | null;
  pid: number | null;
  harness: string | null;
  item: { id: string; title: string } | null;
  attempt: number | null;
  /** How many items the plan has, if there is one. */
  planned: number | null;
  closed: ({ id: string; title: string } & Pick<Closed, "outcome" | "attempts" | "remarks">)[];
  updatedAt: string | null;
  /** The folder with the transcripts and the summary. */
  records: string | null;
}

export function statusOf(directory: string, record: RunRecord | null, pid: number | null): WorkStatus {
  const records = record && runFolder(directory, record.run);
  const { current, closed, plan } = progressOf(records ? readFacts(records) : []);
  const storedState = record?.state === "running" ? "killed" : (record?.state ?? "idle");
  const { run = null, role = null, models = {}, usage = NO_USAGE, commits = [], updatedAt = null } = record ?? {};
  const isBusy = pid !== null || storedState === "killed";
  return {
    directory,
    state: pid === null ? storedState : "running",
    run,
    pid,
    harness: record?.harness.name ?? null,
    why: pid === null ? (record?.why ?? null) : null,
    role: isBusy ? role : null,
    item: current && { id: current.item.id, title: current.item.title },
    attempt: current && Math.max(1, current.attempts.length + Number(isBusy || current.submitted !== null)),
    planned: plan?.length ?? null,
    closed: closed.map(({ item: { id, title }, outcome, attempts, remarks }) => ({
      id,
      title,
      outcome,
      attempts,
      remarks,
    })),
    models,
    usage,
    commits,
    ...(record?.changes && { changes: record.changes }),
    updatedAt,
    records,
  };
}

/** The state of the run in a folder. It takes no lock and writes nothing. */
export function workStatus(given: string): WorkStatus {
  const directory = existingFolder(given);
  const pid = lockHolder(stateFolder(directory));
  return statusOf(directory, latestRun(directory), pid);
}

const stopPath = (directory: string, pid: number): string => join(stateFolder(directory), `stop-${pid}`);

/** Calls `stop` when another process asks for it. Returns a function that stops watching. */
export function watchForStop(directory: string, stop: () => void): () => void {
  const path = stopPath(directory, process.pid);
  rmSync(path, { force: true });
  const timer = setInterval(() => existsSync(path) && stop(), POLL_MS);
  return () => clearInterval(timer);
}

/**
 * Asks the running process to stop, and waits until it has. The request is a file, because a signal could reach an
 * unrelated process that has reused the id.
 */
export async function stopWork(given: string): Promise<WorkStatus & { stopped: boolean }> {
  const directory = existingFolder(given);
  const pid = lockHolder(stateFolder(directory));
  if (pid === null) return { ...workStatus(directory), stopped: false };
  try {
    for (let waited = 0; lockHolder(stateFolder(directory)) === pid; waited += POLL_MS) {
      if (waited > TIMEOUT_MS)
        throw new InfrastructureError(
          "harness",
          `Process ${pid} has not stopped. It is safe to kill: the run resumes.`,
        );
      writeFileSync(stopPath(directory, pid), "");
      await sleep(POLL_MS);
    }
  } finally {
    rmSync(stopPath(directory, pid), { force: true });
  }
  return { ...workStatus(directory), stopped: true };
}
