import { existsSync } from "node:fs";
import { join } from "node:path";
import { layerOf } from "../benchmark/trial/layers.js";
import type { Observers } from "../experiments/options.js";
import { createMeter } from "../harness/loop/meter.js";
import { protocolIn } from "../harness/models/resolve.js";
import { progressOf } from "../harness/workflow/items/progress.js";
import type { WorkflowEnding } from "../harness/workflow/parts.js";
import { InputError, messageOf } from "../lib/errors.js";
import { writeAtomically } from "../lib/files/write-atomically.js";
import { CONFIG_FILE } from "../store/paths.js";
import { statusOf, type WorkStatus, watchForStop } from "./control.js";
import { lockProject, projectFolder } from "./folder.js";
import { changesBetween } from "./git/changes.js";
import { committerOf } from "./git/commits.js";
import { ensureRepository, openRepository, refuseUnfinishedOperation } from "./git/repository.js";
import { protectFolder } from "./protection/protection.js";
import { checkExposed } from "./protection/secrets.js";
import { type ChosenRun, chooseRun } from "./run/choose-run.js";
import { startHeartbeat } from "./run/heartbeat.js";
import { type Invocation, runInvocation } from "./run/invocation.js";
import { prepareLauncher } from "./run/open-sandbox.js";
import { clearOverlay, createOverlay } from "./run/overlay.js";
import { resolveRoleModels } from "./run/role-models.js";
import { latestRun, type RunRecord, readFacts, runFolder, saveRun } from "./run/state.js";
import { summaryOf } from "./run/summary.js";
import { contentForWork, limitsFor, type WorkOptions } from "./settings.js";

type Callbacks = Required<Pick<Observers, "onEvent" | "signal">> &
  Pick<WorkOptions, "onWork"> &
  Pick<Invocation, "warn">;

function stateAfter(ending: WorkflowEnding): RunRecord["state"] {
  if (ending.ending !== "limit") return ending.ending;
  if (ending.limit === "round_limit") return "done";
  return ending.limit === "item_limit" ? "paused" : "limit";
}

/** Does every check that does not need the folder, so that a mistake fails before the folder is touched. */
async function prepare({ harness, settings, record }: ChosenRun, callbacks: Callbacks) {
  const limits = limitsFor(harness.content, settings);
  const earlierProtocols = Object.values(record.models).map(
    (name) => [name, record.protocols?.[name] ?? "chat"] as const,
  );
  const roleModels = await resolveRoleModels(harness, settings, {
    ...callbacks,
    limits,
    protocols: Object.fromEntries(earlierProtocols),
  });
  return {
    roleModels,
    meter: createMeter(limits),
    launcher: await prepareLauncher(settings, layerOf(harness.content), callbacks),
  };
}

type Prepared = Awaited<ReturnType<typeof prepare>>;

async function runLocked(
  directory: string,
  chosen: ChosenRun,
  { roleModels, meter, launcher }: Prepared,
  callbacks: Callbacks,
): Promise<void> {
  const { record, settings, vetted } = chosen;
  const { signal, warn, onWork = () => {} } = callbacks;
  const commits = settings.commit !== false;
  await ensureRepository(directory, warn);
  const repository = await openRepository(directory);
  if (commits) await refuseUnfinishedOperation(repository);
  if (commits && !(await repository.git(["symbolic-ref", "--quiet", "HEAD"]).catch(() => null)))
    warn("HEAD is detached, so the commits will be on no branch. `git switch -c NAME` gives them one.");
  clearOverlay(directory);
  const protection = await protectFolder(repository, { expose: settings.expose, warn, signal });
  const { secrets } = protection;
  const committer = committerOf(repository, protection, warn);
  if (chosen.unfinished)
    warn(
      `Run ${chosen.unfinished.run} of ${chosen.unfinished.harness.name} is left unfinished, and run ${record.run} starts from the files as they are.`,
    );
  const heartbeat = startHeartbeat(onWork);
  const update: Invocation["update"] = (change) => saveRun(directory, Object.assign(record, change));

  async function commitNow(subject: string, body?: string, always?: boolean): Promise<void> {
    if (!commits) {
      await committer.save(subject);
      return;
    }
    const commit = await committer.commit(subject, body, always);
    if (!commit) return;
    update({ commits: [...record.commits, { commit, subject }] });
    heartbeat.emit({ kind: "commit", commit, subject });
    await protection.afterCommit();
  }

  // A run that is stopped may be in the middle of a commit, and the two would share an index.
  let committing = Promise.resolve();
  const commit: Invocation["commit"] = (...message) => {
    committing = commitNow(...message);
    return committing;
  };

  async function recordChanges(): Promise<void> {
    const after = await committer.save(`After run ${record.run} ended as ${record.state}`);
    if (record.startTree) update({ changes: await changesBetween(repository, protection, record.startTree, after) });
  }

  try {
    const { startTree, changes } = record;
    const { current, returned, start } = progressOf(readFacts(runFolder(directory, record.run)));
    const isBetweenItems = !current && !returned && record.state === "paused";
    const protocols = Object.values(roleModels.models).map(
      (name) => [name, protocolIn(roleModels.sourceOf(name).settings)] as const,
    );
    update({
      state: "running",
      why: null,
      role: null,
      models: roleModels.models,
      protocols: Object.fromEntries(protocols),
      startTree: undefined,
      changes: undefined,
    });
    if (!start) await commit(`Baseline before run ${record.run}`, "The folder as it was before a model worked in it.");
    else if (isBetweenItems) await commit("Keep the changes made between runs");
    const tree = await committer.save(`Before run ${record.run} resumed`);
    // Undoing a run's changes must take back neither the user's own edits nor the items that it closed before a pause.
    const goesOn = start && !isBetweenItems && (changes?.after ?? tree) === tree;
    update({ startTree: goesOn ? (startTree ?? tree) : tree });
    const content = contentForWork(chosen.harness.content, settings);
    const overlay = createOverlay(directory, content, launcher.kind);
    for (const path of overlay.made) protection.skipped.add(path);
    const sandbox = await protection.open(launcher, vetted, overlay.mounts);
    const invocation = {
      directory,
      record,
      content,
      settings,
      roleModels,
      meter,
      heartbeat,
      signal,
      warn,
      update,
      commit,
      secrets,
    };
    const ending = await runInvocation(invocation, sandbox).finally(() => sandbox.close());
    if (stateAfter(ending) === "done") await commit(`Finish run ${record.run}`, ending.why);
    const outOfRounds = ending.ending === "limit" && ending.limit === "round_limit";
    update({ state: stateAfter(ending), why: ending.why, outOfRounds: outOfRounds || undefined });
  } catch (error) {
    await committing.catch(() => {});
    update(signal.aborted ? { state: "stopped", why: null } : { state: "error", why: messageOf(error) });
    if (!signal.aborted) throw error;
  } finally {
    heartbeat.stop();
    clearOverlay(directory);
    await recordChanges().catch((error) => warn(messageOf(error)));
    if (record.state !== "error" || record.usage.steps > 0) writeSummary(directory, record);
    if (existsSync(join(directory, CONFIG_FILE)) && !vetted.includes(CONFIG_FILE))
      warn(
        `A model may have written ${join(directory, CONFIG_FILE)}. No command uses it until you have read it and said that it is yours.`,
      );
  }
}

function writeSummary(directory: string, record: RunRecord): void {
  const summary = summaryOf(statusOf(directory, record, null), record.prompt);
  writeAtomically(join(runFolder(directory, record.run), "summary.md"), summary);
}

/** Runs a harness on a folder, or resumes the run that is there. Whatever ends it, the same call goes on from there. */
export async function work(given: string, options: WorkOptions = {}): Promise<WorkStatus> {
  const directory = projectFolder(given);
  const { onEvent = () => {}, onWork } = options;
  const stop = new AbortController();
  const signal = AbortSignal.any([stop.signal, ...(options.signal ? [options.signal] : [])]);
  const warned = new Set<string>();
  const warn = (message: string): void => {
    if (!warned.has(message)) onEvent({ kind: "warning", message });
    warned.add(message);
  };
  const callbacks = { signal, onEvent, onWork, warn };
  const lastUpdate = latestRun(directory)?.updatedAt;
  const chosen = await chooseRun(directory, options);
  if (options.expose) checkExposed(directory, options.expose);
  if (chosen.record.state === "done") {
    const { run, outOfRounds } = chosen.record;
    warn(
      outOfRounds
        ? `Run ${run} has used its rounds. To go on with it, raise workflow.agenda.rounds and pass --resume.`
        : `Run ${run} has done this already. Give another prompt, or pass --fresh to do it again.`,
    );
    return statusOf(directory, chosen.record, null);
  }
  const releases: (() => void)[] = [];
  const lock = (): void => {
    releases.push(
      lockProject(directory),
      watchForStop(directory, () => stop.abort()),
    );
  };
  try {
    // Locking creates the folder, so a first run locks only after its checks pass. A mistake then leaves no folder
    // behind.
    if (lastUpdate) lock();
    const prepared = await prepare(chosen, callbacks);
    if (!lastUpdate) lock();
    if (latestRun(directory)?.updatedAt !== lastUpdate)
      throw new InputError(`Another command has worked in ${directory} meanwhile. Run this one again.`);
    await runLocked(directory, chosen, prepared, callbacks);
  } catch (error) {
    if (!stop.signal.aborted) throw error;
    chosen.record.state = "stopped";
  } finally {
    for (const release of releases) release();
  }
  return statusOf(directory, chosen.record, null);
}
