import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import pLimit from "p-limit";
import { type Candidate, readCandidates } from "../candidates/candidate.js";
import type { Experience } from "../candidates/propose/experience.js";
import { byName } from "../lib/collections.js";
import { codeOf, InputError, messageOf, suggest } from "../lib/errors.js";
import { hashJson } from "../lib/hash.js";
import { readJson } from "../lib/input/input-files.js";
import { experienceIn } from "./database/experience.js";
import { queryReadOnly, StoreBusy } from "./database/read-only.js";
import {
  type DatabaseOnlyRun,
  databaseOnlyRuns,
  readDetails,
  readStoredRun,
  type Tables,
  trialsWithEvents,
} from "./database/read-runs.js";
import { readEvidence, type TrialEvidence } from "./evidence.js";
import * as journals from "./journal/index.js";
import { judgementsPath, withScores } from "./journal/judgements.js";
import { lockHolder } from "./journal/run-lock.js";
import { campaignPath, campaignsFolder, candidatePlaces, databasePath, journalPath, runsFolder } from "./paths.js";
import { recent } from "./recent.js";
import type { RunningTrial, RunOverview, StoredRun, TrialDetail } from "./run.js";

export interface ViewedRun extends StoredRun {
  overview: RunOverview;
  running: boolean;
  /** Changes whenever anything here does. */
  stamp: string;
  /** The trials that have a trajectory. */
  traced: ReadonlySet<string>;
}

export interface ListedOverview extends RunOverview {
  running: boolean;
  /** Changes whenever the run does. It is cheaper to get than the run's own stamp. */
  stamp: string;
}

export type ViewedCandidate = Pick<Candidate, "id" | "status" | "manifest"> & { patch: string };

/** The store as it is now, read with no write. Runs come from their journals, so one that is under way is current. */
export interface StoreView {
  /** A hash that changes when the store does. It is cheap, and opens no file. */
  version(): string;
  /** Newest first. */
  runs(): Promise<{ runs: ListedOverview[]; notices: string[] }>;
  run(name: string): Promise<ViewedRun>;
  /** The run as its journal has it, or null if it has no journal. Used to find the rerun of a gate. */
  journalled(name: string): Promise<ViewedRun | null>;
  /** Of each trial's latest finished attempt or, with `soFar`, of the attempt that is under way. */
  details(run: string, trials: readonly string[], soFar?: boolean): Promise<Map<string, TrialDetail>>;
  /** The trials that a live process is at work on. */
  running(run: string): Promise<RunningTrial[]>;
  evidence(run: string, trial: string): TrialEvidence | null;
  /** The files of `evolve`, parsed as JSON but not checked. */
  campaigns(): { campaigns: { name: string; content: unknown }[]; notices: string[] };
  candidates(): { candidates: ViewedCandidate[]; notices: string[] };
  experience(): Promise<Experience[]>;
}

interface CachedJournal {
  index: journals.JournalIndex;
  /** Identifies the file, to tell a journal from a later one of the same name. */
  file: string;
  run?: ViewedRun;
}

const MAX_ROWS_HELD = 500_000;
const FIRST_TIMEOUT_MS = 1000;
/** A runner's batch is over well within this, and needs no notice. */
const BUSY_GRACE_MS = 5000;

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch (error) {
    if (codeOf(error) === "ENOENT") return [];
    throw new InputError(`Cannot read ${folder}: ${messageOf(error)}. Choose another store with --store.`);
  }
}

function stampOf(path: string): string {
  const stats = existsSync(path) ? statSync(path, { throwIfNoEntry: false }) : undefined;
  return stats?.size ? `${stats.ino}:${stats.size}:${stats.mtimeMs}` : "";
}

export function viewStore(store: string): StoreView {
  const indexes = recent<CachedJournal>(MAX_ROWS_HELD, ({ index }) => index.results.size + 100);
  const imports = recent<ViewedRun>(MAX_ROWS_HELD, ({ rows }) => rows.length + 100);
  const overviews = new Map<string, { stamp: string; overview: RunOverview }>();
  let catalogue: { stamp: string; runs: DatabaseOnlyRun[] } | null = null;
  let busySince: number | null = null;
  // Requests overlap. An index must take each line once, and a table is worth reading only once.
  const journalLock = pLimit(1);
  const catalogueLock = pLimit(1);
  const importLock = pLimit(1);

  const tables =
    (timeoutMs?: number): Tables =>
    (query) =>
      queryReadOnly(store, query, timeoutMs);
  const journalledNames = (): string[] =>
    namesIn(runsFolder(store)).filter((name) => stampOf(journalPath(store, name)));
  const isJournalled = (name: string): boolean =>
    namesIn(runsFolder(store)).includes(name) && stampOf(journalPath(store, name)) !== "";
  const campaignNames = (): string[] =>
    namesIn(campaignsFolder(store))
      .filter((file) => file.endsWith(".json"))
      .map((file) => basename(file, ".json"));
  const importStamp = ({ name, settings, trials, createdAt }: DatabaseOnlyRun): string =>
    hashJson([settings, trials, createdAt, scoresStamp(name)]);
  const tablesStamp = (): string => ["", ".wal"].map((end) => stampOf(databasePath(store) + end)).join();
  const scoresStamp = (name: string): string => stampOf(judgementsPath(store, name));
  const isRunning = (name: string): boolean => {
    try {
      return lockHolder(dirname(journalPath(store, name))) !== null;
    } catch {
      return false;
    }
  };

  function indexOf(name: string): Promise<CachedJournal> {
    return journalLock(async () => {
      const path = journalPath(store, name);
      const { ino, birthtimeMs, size } = statSync(path);
      const file = `${ino}:${birthtimeMs}`;
      const cached = indexes.get(name);
      const entry =
        cached?.file === file && cached.index.length <= size ? cached : { index: journals.emptyIndex(path), file };
      await journals.extendIndex(entry.index, size);
      indexes.set(name, entry);
      return entry;
    });
  }

  async function readCatalogue(): Promise<{ runs: DatabaseOnlyRun[]; notices: string[] }> {
    const names = journalledNames();
    const stamp = hashJson([tablesStamp(), names]);
    try {
      const timeout = catalogue || busySince ? 0 : FIRST_TIMEOUT_MS;
      if (catalogue?.stamp !== stamp) catalogue = { stamp, runs: await databaseOnlyRuns(tables(timeout), names) };
      busySince = null;
      return { runs: catalogue.runs, notices: [] };
    } catch (error) {
      if (!(error instanceof StoreBusy)) return { runs: [], notices: [messageOf(error)] };
      busySince ??= Date.now();
      const isBrief = catalogue && Date.now() - busySince < BUSY_GRACE_MS;
      const runs = catalogue?.runs.filter(({ name }) => !names.includes(name)) ?? [];
      return { runs, notices: isBrief ? [] : [error.message] };
    }
  }

  async function overviewOf(name: string): Promise<RunOverview> {
    const stamp = stampOf(journalPath(store, name));
    const known = overviews.get(name);
    if (known?.stamp === stamp) return known.overview;
    const overview = journals.indexedOverview(name, (await indexOf(name)).index);
    overviews.set(name, { stamp, overview });
    return overview;
  }

  async function journalled(name: string): Promise<ViewedRun | null> {
    if (!isJournalled(name)) return null;
    // Asked first, so that a run which ends meanwhile is not called finished with its last trials missing.
    const running = isRunning(name);
    const cachedJournal = await indexOf(name);
    const { index, file } = cachedJournal;
    const stamp = `${file}:${index.revision}:${running}:${scoresStamp(name)}`;
    if (cachedJournal.run?.stamp === stamp) return cachedJournal.run;
    const run = journals.indexedRun(name, index);
    const overview = journals.indexedOverview(name, index);
    cachedJournal.run = { ...(await withScores(store, run)), overview, running, stamp, traced: new Set(run.trials) };
    return cachedJournal.run;
  }

  async function imported(name: string): Promise<ViewedRun> {
    const { runs, notices } = await catalogueLock(readCatalogue);
    const found = runs.find((run) => run.name === name);
    if (!found) {
      const known = [...journalledNames(), ...runs.map((run) => run.name)];
      throw new InputError(notices[0] ?? `There is no run "${name}". ${suggest(name, known)}`);
    }
    const { settings: _, ...overview } = found;
    const stamp = importStamp(found);
    const cached = imports.get(name);
    if (cached?.stamp === stamp) return cached;
    const stored = await readStoredRun(tables(), name);
    if (!stored) throw new InputError(`There is no run "${name}".`);
    const traced = await trialsWithEvents(tables(), name);
    const run = { ...(await withScores(store, stored)), overview, running: false, stamp, traced };
    imports.set(name, run);
    return run;
  }

  return {
    journalled,
    version() {
      const { candidates } = candidatePlaces(store);
      return hashJson([
        tablesStamp(),
        // Releasing the database's lock changes no file, so the version keeps changing while the lock is held.
        busySince && Math.floor(Date.now() / 2000),
        journalledNames().map((name) => [name, stampOf(journalPath(store, name)), isRunning(name)]),
        namesIn(runsFolder(store)).map(scoresStamp),
        namesIn(candidates).map((id) => ["", "acceptance.json"].map((file) => stampOf(join(candidates, id, file)))),
        campaignNames().map((name) => stampOf(campaignPath(store, name))),
      ]);
    },
    async runs() {
      const found = await catalogueLock(readCatalogue);
      const runs = found.runs.map((run): ListedOverview => {
        const { settings: _, ...overview } = run;
        return { ...overview, running: false, stamp: importStamp(run) };
      });
      const notices = [...found.notices];
      for (const name of journalledNames()) {
        try {
          const running = isRunning(name);
          const stamp = `${stampOf(journalPath(store, name))}:${scoresStamp(name)}:${running}`;
          runs.push({ running, stamp, ...(await overviewOf(name)) });
        } catch (error) {
          notices.push(`The run "${name}" cannot be read. ${messageOf(error)}`);
        }
      }
      return { runs: runs.sort((a, b) => byName(b.createdAt ?? "", a.createdAt ?? "")), notices };
    },
    run: async (name) => (await journalled(name)) ?? importLock(imported, name),
    async details(run, trials, soFar) {
      if (!isJournalled(run)) return readDetails(tables(), run, trials);
      const { index } = await indexOf(run);
      const details = new Map<string, TrialDetail>();
      for (const trial of trials) details.set(trial, await journals.indexedDetail(index, trial, soFar));
      return details;
    },
    running: async (run) =>
      isJournalled(run) && isRunning(run) ? journals.openTrials((await indexOf(run)).index) : [],
    evidence: (run, trial) => (isJournalled(run) ? readEvidence(store, run, trial) : null),
    campaigns() {
      const notices: string[] = [];
      const campaigns = campaignNames().flatMap((name) => {
        try {
          return [{ name, content: readJson(campaignPath(store, name)) }];
        } catch (error) {
          notices.push(messageOf(error));
          return [];
        }
      });
      return { campaigns, notices };
    },
    candidates() {
      const notices: string[] = [];
      const candidates = readCandidates(candidatePlaces(store), (message) => notices.push(message)).map(
        ({ id, status, manifest, patchPath }) => {
          if (!existsSync(patchPath)) notices.push(`The patch of ${id} is missing.`);
          return { id, status, manifest, patch: existsSync(patchPath) ? readFileSync(patchPath, "utf8") : "" };
        },
      );
      return { candidates, notices };
    },
    experience: async () => (await queryReadOnly(store, experienceIn, 0).catch(() => null)) ?? [],
  };
}
