import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { listWorkspace } from "../../benchmark/evidence/listing.js";
import { missingState, NO_STORED_WORK, OTHER_START } from "../../benchmark/evidence/missing-state.js";
import { restoreArtifacts, restoreChange, type StoredWork } from "../../benchmark/evidence/restore.js";
import { startHash } from "../../benchmark/evidence/starting-files.js";
import { TASK_FILE, type Task } from "../../benchmark/task.js";
import { usePolicy } from "../../benchmark/trial/network-policy.js";
import { MAKE_LOGS } from "../../benchmark/trial/setup-workspace.js";
import { prepareStep } from "../../benchmark/trial/steps.js";
import type { SandboxKind } from "../../harness/sandboxes/registry.js";
import { FileError, type Sandbox } from "../../harness/sandboxes/sandbox.js";
import { bashrcVariables } from "../../harness/sandboxes/shell/bashrc.js";
import { runInteractively } from "../../harness/sandboxes/shell/interactive.js";
import { InfrastructureError, InputError } from "../../lib/errors.js";
import { canonicalJson } from "../../lib/hash.js";
import { listed } from "../../lib/text/wording.js";
import { type RunOptions, type Settings, settingsOf } from "../options.js";
import { required } from "../questions/study.js";
import { selectTrials, type TrialSelection } from "../results/select-trials.js";
import { warn } from "../run/plan.js";
import { sandboxProviderFor } from "../run/run.js";
import { placeTasks } from "../tasks/place-tasks.js";
import { type OwnRun, readOwnRun } from "./stored-run.js";

/** The options of `openShell`. */
export interface ShellOptions extends RunOptions, TrialSelection {
  /** A task's name, or its folder. */
  task: string;
  /** The run that holds the trial to restore. `trial`, `arm` and `repeat` must together select one. */
  from?: string;
  /** A bash script to run. With none, this process's terminal is connected to the shell. */
  exec?: string;
  /** Given what `exec` prints, as it comes. */
  onOutput?(stream: "stdout" | "stderr", bytes: Uint8Array): void;
  /** Called once the sandbox is ready, just before the shell starts. */
  onReady?(session: Pick<ShellSession, "task" | "trial">): void;
}

/** The result of `openShell`. */
export interface ShellSession {
  task: string;
  /** The trial that was restored, or null in a fresh sandbox. */
  trial: string | null;
  sandbox: SandboxKind;
  /** How the sandbox differs from what the trial left, or from where the task is graded. */
  warnings: string[];
  /** These three are of `exec`, and are null after an interactive shell. */
  exitCode: number | null;
  stdout: string | null;
  stderr: string | null;
}

function chooseTrial(source: OwnRun, selection: TrialSelection): { trial: string; work: StoredWork } {
  const selected = selectTrials(source.run, selection);
  const trial = selected[0]?.trial;
  if (trial === undefined || selected.length > 1) {
    const names = selected.map(({ trial: id, row }) => `${id} (${row.harness}, repeat ${row.repeat})`);
    throw new InputError(`Choose one trial with --trial, or with --arm and --repeat: ${listed(names, 10)}.`);
  }
  const work = source.workOf(trial);
  if (!work?.manifest.change) throw new InputError(`The trial ${trial} cannot be restored. ${NO_STORED_WORK}`);
  return { trial, work };
}

/** Returns what the restored sandbox lacks. */
async function restore(task: Task, sandbox: Sandbox, work: StoredWork, signal: AbortSignal): Promise<string[]> {
  const start = await listWorkspace(sandbox, sandbox.workdir, signal);
  try {
    await restoreArtifacts(sandbox, work);
    await restoreChange(sandbox, start, work, signal);
  } catch (error) {
    throw error instanceof FileError ? new InputError(`The trial cannot be restored. ${error.message}`) : error;
  }
  const missing = [
    ...(startHash(task, start.files.values()) === work.manifest.change?.start ? [] : [OTHER_START]),
    ...missingState(task, work),
  ];
  return missing.map((reason) => `This is not all as the trial left it. ${reason}`);
}

/** Sets the sandbox up, with the tests and the solution in their usual places. Returns its warnings and variables. */
async function prepare(task: Task, sandbox: Sandbox, work: StoredWork | undefined, signal: AbortSignal) {
  const firstStep = task.steps?.[0];
  const problem = firstStep && (await prepareStep(firstStep, task, sandbox, signal));
  if (problem) throw new InfrastructureError("sandbox", problem);
  const warnings = work ? await restore(task, sandbox, work, signal) : [];
  const step = work ? task.steps?.at(-1) : firstStep;
  const { files, verifier, agentNetwork } = step ?? task;
  await usePolicy(sandbox, agentNetwork);
  if (step) warnings.push(`The task has steps, and these are the tests of "${step.name}".`);
  if (verifier.separate) warnings.push("The task is graded in a sandbox of its own, so its tests may not work here.");
  else if (canonicalJson(verifier.network) !== canonicalJson(agentNetwork))
    warnings.push("This shell has the agent's network. The tests are graded with another, so they may not work here.");
  const root = sandbox.freshTerminal("0");
  await root.exec(MAKE_LOGS, { signal });
  await root.upload(files.tests(), sandbox.paths.TESTS_DIR);
  if (files.solution().length > 0) await root.upload(files.solution(), sandbox.paths.SOLUTION_DIR);
  const bashrc = await bashrcVariables(sandbox, signal);
  return { warnings, env: { ...task.spec.env, ...bashrc, ...verifier.env, ...sandbox.paths } };
}

/** Looks among `tasks` if there are any, or else where the run had the task, or else in the bundled set. */
function findingSettings(settings: Settings, task: string, folder: string | undefined): Settings {
  const tasks = settings.tasks.length === 0 && folder ? [folder] : settings.tasks;
  return { ...settings, tasks, taskName: [task], category: [] };
}

/** Opens a task's sandbox, fresh or as a trial left it, runs a shell there, and removes it. Nothing is stored. */
export async function openShell(options: ShellOptions): Promise<ShellSession> {
  const { from, exec, arm, repeat, onOutput } = options;
  const isFolder = existsSync(join(required(options.task, "A task"), TASK_FILE));
  const name = isFolder ? basename(resolve(options.task)) : options.task;
  if (from === undefined && [options.trial, arm, repeat].some((given) => given !== undefined))
    throw new InputError("--trial, --arm and --repeat choose a trial of a run. Name the run with --from.");
  if (exec === undefined && !process.stdin.isTTY)
    throw new InputError("There is no terminal. Give a command with --exec.");
  const given = settingsOf(isFolder ? { ...options, tasks: options.task } : options);
  const source = from === undefined ? undefined : await readOwnRun(from, given);
  const chosen = source && chooseTrial(source, { task: name, trial: options.trial, arm, repeat });
  const settings = findingSettings(source?.settings ?? given, name, source?.folderOf(name));
  const { tasks, sandbox: choice } = await placeTasks(settings, false, { ...options, name: undefined });
  const task = tasks.find((one) => one.name === name);
  if (!task)
    throw new InputError(
      `A shell is for one task. Name one of ${listed(
        tasks.map((one) => one.name),
        10,
      )}.`,
    );

  options.onEvent?.({ kind: "sandbox", sandbox: choice.kind, why: choice.why });
  const signal = options.signal ?? new AbortController().signal;
  const sandboxProvider = await sandboxProviderFor({ tasks, sandbox: choice, settings }, options, signal);
  try {
    return await sandboxProvider.use(task, async (sandbox) => {
      const { warnings, env } = await prepare(task, sandbox, chosen?.work, signal);
      if (source && source.state.tasks.get(name)?.hash !== task.hash)
        warnings.push(`The task has changed since "${from}", and these are its tests as they are now.`);
      for (const warning of warnings) warn(options, warning);
      const session = { task: name, trial: chosen?.trial ?? null, sandbox: choice.kind, warnings };
      options.onReady?.(session);
      if (exec === undefined) {
        await runInteractively(sandbox, { input: process.stdin, output: process.stdout, env, signal });
        return { ...session, exitCode: null, stdout: null, stderr: null };
      }
      const { exitCode, stdout, stderr } = await sandbox.exec(exec, { env, signal, onOutput });
      return { ...session, exitCode, stdout, stderr };
    });
  } finally {
    await sandboxProvider.close();
  }
}
