import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { z } from "zod";
import { isGitUrl } from "../benchmark/load/git-source.js";
import type { TrajectoryEvent } from "../harness/loop/events.js";
import { profileSchema } from "../harness/models/profiles.js";
import { SANDBOX_KINDS } from "../harness/sandboxes/registry.js";
import { parseInput, readJson } from "../lib/input/input-files.js";
import { LIMITS } from "../lib/input/limits.js";
import type { Place } from "../store/journal/records.js";
import { CONFIG_FILE, DEFAULT_STORE } from "../store/paths.js";

const text = z.string().min(1);
const texts = z.union([text.transform((one) => [one]), z.array(text)]);

/** The settings of a run: each is a flag, a key of the config file and an option of the library. */
export const settingsSchema = z.strictObject({
  store: text.default(DEFAULT_STORE),
  tasks: texts.default([]),
  taskName: texts.default([]),
  category: texts.default([]),
  model: texts.default([]),
  baseUrl: text.optional(),
  apiKeyEnv: text.optional(),
  profiles: z
    .record(z.string(), profileSchema)
    .default({})
    .describe(
      "Endpoints by name, for `--model PROFILE/MODEL`. One with a shipped profile's name changes only the keys that it sets. `llamacpp` also names `llama.cpp`",
    ),
  repeats: z
    .union(
      [z.number().int().min(1).max(LIMITS.repeats), z.literal("auto")],
      `expected a whole number from 1 to ${LIMITS.repeats}, or "auto"`,
    )
    .default(1),
  concurrency: z.number().int().min(1).max(LIMITS.concurrency).optional(),
  queue: text.optional(),
  sandbox: z.enum(SANDBOX_KINDS).optional(),
  image: text.optional(),
  network: text.optional(),
  /** Removes each image that the command pulled or built, after its last trial. */
  removeImages: z.boolean().optional(),
  allowEnv: texts.default([]),
  seed: z.number().int().default(0),
  retries: z.number().int().min(0).max(100).default(2),
  budgetUsd: z.number().positive().optional(),
  budgetTokens: z.number().int().positive().optional(),
  fork: z.boolean().default(true).describe("Siblings share a reply for as long as their requests are the same"),
  sameModel: z
    .boolean()
    .default(false)
    .describe("States that a resumed run's models are the same ones at their new addresses"),
});
export type Settings = z.output<typeof settingsSchema>;
export type SettingsInput = z.input<typeof settingsSchema>;

/** What `onEvent` is told while a command runs. */
export type Progress =
  | { kind: "warning"; message: string }
  | { kind: "sandbox"; sandbox: Place; why: string }
  | { kind: "image"; line: string }
  /** Tasks from a git URL are taken at this commit. */
  | { kind: "source"; url: string; commit: string }
  /** `make-tasks` was given no test command, and took these from the newest commit's files. */
  | { kind: "suggested"; flags: string[] }
  /** `make-tasks` has tried a commit in the sandbox. `dropped` is the reason, or null if it gave a task. */
  | { kind: "commit"; commit: string; subject: string; dropped: string | null }
  /** `evolve` makes a run for each stage, and is resumed by the campaign's name. */
  | { kind: "campaign"; name: string }
  | { kind: "stage"; stage: string; harnesses: string[]; tasks: number }
  /** `done` of the `total` trials were stored already, and `passed` of those passed. */
  | { kind: "start"; run: string | null; total: number; done: number; passed?: number }
  /** The result of a trial or, when there is no `harness`, of a task's check. */
  | {
      kind: "result";
      /** An ungraded trial is tried again, and each of its attempts gives a result with this id. */
      trial?: string;
      task: string;
      harness?: string;
      model?: string;
      passed: boolean | null;
      done: number;
      total: number;
    }
  | { kind: "end" };

export interface Observers {
  onEvent?(progress: Progress): void;
  /** Each event of a trial's trajectory, as it is stored. */
  onTrialEvent?(
    trial: { trial: string; attempt: number; task: string; harness: string; model: string },
    event: TrajectoryEvent,
  ): void;
  signal?: AbortSignal;
}

/** The options of every function that runs trials. They are the flags in camelCase. */
export interface RunOptions extends SettingsInput, Observers {
  /** The same name resumes a run. By default, a fresh one. */
  name?: string;
  /** With no `name`, names the run by this label and a hash of what runs, so that the same question buys no trial twice. */
  reuse?: string;
  /** Quoted in the report as the way to reproduce it. */
  command?: string;
  /** Also write each chart of the report as a PNG. */
  png?: boolean;
}

/** Checks the settings among a caller's options and fills in the defaults. */
export function settingsOf(options: SettingsInput): Settings {
  const given = Object.entries(options).filter(([key, value]) => key in settingsSchema.shape && value !== undefined);
  return parseInput(settingsSchema, Object.fromEntries(given), "Options");
}

/** The settings that a config file holds, with its paths taken from its own folder. A missing file holds none. */
export function readConfig(path: string = CONFIG_FILE): SettingsInput {
  if (!existsSync(path)) return {};
  const written = readJson(path);
  const parsed = parseInput(settingsSchema.extend({ $schema: z.string().optional() }), written, path);
  const located = {
    ...parsed,
    store: resolve(dirname(path), parsed.store),
    tasks: parsed.tasks.map((one) => (isGitUrl(one) ? one : resolve(dirname(path), one))),
  };
  return Object.fromEntries(Object.entries(located).filter(([key]) => key !== "$schema" && key in Object(written)));
}

/** Merges options from the command line over those of a config file. */
export function overConfig<Typed extends object>(typed: Typed, config: SettingsInput): SettingsInput & Typed {
  const kept = { ...config };
  // The configured model is the one to run. It selects no rows, and its endpoint does not serve a model named by flag.
  if ("model" in typed && kept.model) Object.assign(kept, { baseUrl: undefined, apiKeyEnv: undefined });
  if ("from" in typed) kept.model = undefined;
  if ("baseUrl" in typed) kept.apiKeyEnv = undefined;
  return { ...kept, ...typed };
}
