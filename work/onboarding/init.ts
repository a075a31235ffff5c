import { appendFileSync, existsSync, realpathSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { TaskCheck } from "../../benchmark/check-task.js";
import { bundledTasksFolder } from "../../benchmark/load/load-tasks.js";
import { chooseSandbox } from "../../benchmark/trial/choose-sandbox.js";
import { overConfig, type Settings, settingsOf } from "../../experiments/options.js";
import { preview } from "../../experiments/questions/preview.js";
import type { Preview } from "../../experiments/questions/study.js";
import { warn } from "../../experiments/run/plan.js";
import { findTasks } from "../../experiments/tasks/find-tasks.js";
import { SANDBOXES, type SandboxKind } from "../../harness/sandboxes/registry.js";
import { InputError, messageOf } from "../../lib/errors.js";
import { parseInput } from "../../lib/input/input-files.js";
import { CONFIG_FILE, createStore, DEFAULT_STORE } from "../../store/paths.js";
import { loadConfig } from "../load-config.js";
import { chooseAgent } from "./choose-agent.js";
import { flagsFor, writeConfig } from "./config-file.js";
import { type ExperimentKind, type InitOptions, initSchema } from "./options.js";
import { prepareTasks } from "./prepare-tasks.js";
import { type Found, survey } from "./survey.js";
import { chooseTreatment, writeTreatment } from "./treatment.js";

export type { InitOptions };

/** The result of `init`. */
export interface Initialised {
  folder: string;
  found: Found;
  /** Null if none works here. */
  sandbox: SandboxKind | null;
  /** The user's own tasks. If none is `ok`, the experiment runs on the bundled ones. */
  tasks: TaskCheck[];
  /** The files and folders that this call wrote, apart from tasks made of commits. */
  written: string[];
  experiment: {
    kind: ExperimentKind;
    question: string;
    /** The arguments for `compare`, to be run in `folder`. */
    args: string[];
    /** The variable to set first, or null. */
    missingKey: string | null;
    budget: Pick<Settings, "budgetUsd" | "budgetTokens">;
    plan: Preview;
  };
  notes: string[];
}

/** The most that a first experiment is offered, unless even its lowest estimate is higher. */
const MAX_BUDGET_USD = 25;
const BUDGET_TOKENS = 50_000_000;
/** A repository seldom gives enough tasks for a verdict on similar ones. The report still has both intervals. */
const SCOPE = "these-tasks";
/** Giving one of these asks for the history to be read, even if there are tasks already. */
const HISTORY_OPTIONS = ["testCommand", "setup", "install", "limit", "minutes", "range"] as const;

function requireFolder(given: string): string {
  if (statSync(given, { throwIfNoEntry: false })?.isDirectory()) return realpathSync(given);
  throw new InputError(`${resolve(given)} is not a folder. Give init the folder of your repository.`);
}

/** A sandbox that was asked for must work. Otherwise, lacking one is worth a note and no more. */
async function findSandbox({ sandbox, image }: Settings, notes: string[]): Promise<SandboxKind | null> {
  try {
    const { kind } = await chooseSandbox([], { sandbox, image, trusted: false });
    if (!sandbox && !SANDBOXES[kind].runsImages) {
      notes.push(
        "No Docker engine answers. Without one, no agent CLI can run and no dependency is installed for the tests.",
      );
    }
    return kind;
  } catch (error) {
    if (sandbox) throw error;
    notes.push(`No task was made or checked, and the experiment cannot run yet. ${messageOf(error)}`);
    return null;
  }
}

/** A new store ignores its own .gitignore too, so that it adds nothing to `git status`. */
function createQuietStore(store: string): void {
  const ignoreFile = join(store, ".gitignore");
  const isNew = !existsSync(ignoreFile);
  createStore(store);
  if (isNew) appendFileSync(ignoreFile, "/.gitignore\n");
}

function budgetFor({ budgetUsd, budgetTokens }: Settings, { costUsd }: Preview): Initialised["experiment"]["budget"] {
  if (budgetUsd || budgetTokens) return { budgetUsd, budgetTokens };
  if (!costUsd?.high) return { budgetTokens: BUDGET_TOKENS };
  return { budgetUsd: Math.ceil(Math.max(costUsd.low, Math.min(costUsd.high, MAX_BUDGET_USD))) };
}

/**
 * Sets a repository up for a first experiment, and prices it. It reads the folder's config file, calls no model and
 * replaces no file.
 */
export async function init(given = ".", options: InitOptions = {}): Promise<Initialised> {
  const own = parseInput(initSchema, options, "Options");
  const folder = requireFolder(given);
  const configPath = join(folder, CONFIG_FILE);
  const typed = Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
  const asked = settingsOf({ store: join(folder, DEFAULT_STORE), ...overConfig(typed, loadConfig(configPath)) });
  const store = resolve(asked.store);
  const notes: string[] = [];
  // A mistyped --tasks must not be taken for the place to make new ones.
  if (options.tasks) await findTasks(asked, options);

  const surveyed = await survey(folder, asked, (message) => warn(options, message));
  const sandbox = await findSandbox(asked, notes);
  const hasDocker = sandbox !== null && SANDBOXES[sandbox].runsImages;
  if (own.agent && own.agent !== "baseline" && !hasDocker) {
    throw new InputError(`--agent ${own.agent} needs Docker. Start it, or use --agent baseline.`);
  }
  const { agent, model, missingKey } = chooseAgent(surveyed, asked, hasDocker, own.agent);

  const wantsMore = HISTORY_OPTIONS.some((key) => options[key] !== undefined);
  const prepared = await prepareTasks(
    surveyed.found,
    { ...options, ...asked, ...own },
    { wantsMore, hasSandbox: sandbox !== null },
  );
  notes.push(...prepared.notes);
  const hasOwnTasks = prepared.checks.some(({ ok }) => ok);
  const leftOut = prepared.checks.filter(({ ok }) => !ok).map(({ task }) => `!${task}`);
  // A config file may name tasks that cannot be used, and only naming the bundled ones overrides that.
  const bundled = asked.tasks.length + prepared.sources.length > 0 ? [bundledTasksFolder()] : [];
  const settings = {
    ...asked,
    store,
    model: [model],
    tasks: hasOwnTasks ? prepared.sources : bundled,
    taskName: hasOwnTasks ? [...asked.taskName, ...leftOut] : asked.taskName,
  };

  createQuietStore(store);
  const treatment = chooseTreatment(surveyed, { agent, store, hasOwnTasks, asked: own.experiment });
  const harness = writeTreatment(treatment, agent, store);
  if (treatment.note) notes.push(treatment.note);
  if (treatment.files)
    notes.push(`The instruction file is a draft in ${harness.path}. Add your project's own rules to it.`);
  const config = prepared.sources.length > 0 ? writeConfig(folder, { ...settings, tasks: prepared.sources }) : null;

  const repeats = String(options.repeats ?? (hasOwnTasks ? "auto" : 1));
  const plan = await preview.compare({
    ...settings,
    // A preview runs nothing, so it can be priced on a machine that has no sandbox.
    sandbox: sandbox ?? "host",
    control: agent,
    treatment: harness.name,
    repeats: repeats === "auto" ? repeats : Number(repeats),
    scope: SCOPE,
    reuse: treatment.kind,
    signal: options.signal,
  });
  const budget = budgetFor(settings, plan);
  const args = [
    ...["--control", agent, "--treatment", harness.name],
    ...flagsFor(folder, settings, loadConfig(configPath)),
    ...["--repeats", repeats, "--scope", SCOPE, "--name", plan.run],
    ...(budget.budgetUsd ? ["--budget-usd", String(budget.budgetUsd)] : []),
    ...(budget.budgetTokens ? ["--budget-tokens", String(budget.budgetTokens)] : []),
  ];
  const question = `Does ${treatment.subject} help ${agent} on ${hasOwnTasks ? "your" : "the bundled"} tasks?`;
  return {
    folder,
    found: { ...surveyed.found, testCommand: prepared.testCommand ?? surveyed.found.testCommand },
    sandbox,
    tasks: prepared.checks,
    written: [config, harness.isNew ? harness.path : null, prepared.example].filter((path) => path !== null),
    experiment: { kind: treatment.kind, question, args, missingKey, budget, plan },
    notes,
  };
}
