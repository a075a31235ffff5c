import { z } from "zod";
import { type Observers, type Settings, type SettingsInput, settingsOf } from "../experiments/options.js";
import type { HarnessContent } from "../harness/config/harness.js";
import type { Limits } from "../harness/loop/meter.js";
import { ISOLATING_KINDS, ifIsolating, SANDBOX_KINDS } from "../harness/sandboxes/registry.js";
import { timeoutSettings } from "../harness/tools/commands.js";
import { hasWorkflow } from "../harness/workflow/config/assemble.js";
import { roleSchema } from "../harness/workflow/roles/role.js";
import { InputError } from "../lib/errors.js";
import { parseInput, readText } from "../lib/input/input-files.js";
import type { WorkEvent } from "./events.js";

export const DEFAULTS = { steps: 10_000, hours: 48, commandSeconds: 600, silenceSeconds: 3600, retries: 5 };

const text = z.string().min(1);
const seconds = z.number().positive().max(86_400);

/** What a run keeps for the commands that resume it. */
export const rememberedSchema = z
  .object({
    model: text,
    baseUrl: text,
    apiKeyEnv: text,
    image: text,
    testCommand: text,
    sandbox: z.enum(ISOLATING_KINDS),
    network: z.union([z.boolean(), text]),
    root: z.boolean(),
    /** Secret files that the sandbox may read, as paths or globs from the folder. `false` takes them back. */
    expose: z.union([z.array(text), z.literal(false)]),
    commit: z.boolean(),
    commandTimeout: seconds,
    silenceTimeout: seconds,
    memoryMb: z.int().min(64),
  })
  .partial();
export type Remembered = z.output<typeof rememberedSchema>;

const ownSchema = rememberedSchema
  .extend({
    harness: text,
    prompt: z.string(),
    promptFile: text,
    sandbox: z.enum(SANDBOX_KINDS),
    maxRuns: z.int().positive(),
    maxSteps: z.int().positive(),
    // A timer holds no more than 596 hours.
    maxHours: z.number().positive().max(500),
    /** Lifts a hold. A text is a note for the worker. */
    resume: z.union([z.literal(true), z.string()]),
    fresh: z.boolean(),
    trust: z.boolean(),
  })
  .partial();
type Own = z.output<typeof ownSchema>;
type Shared = "store" | "profiles" | "retries" | "seed" | "budgetUsd" | "budgetTokens";
type Endpoint = Pick<Own, "model" | "baseUrl" | "apiKeyEnv">;

/** The options of `work`. */
export interface WorkOptions extends Own, Pick<SettingsInput, Shared>, Observers {
  /** A config file's settings. The options, and what a resumed run remembers, take precedence over them. */
  config?: SettingsInput;
  onWork?(event: WorkEvent): void;
}

export interface WorkSettings extends Own, Pick<Settings, Shared> {
  model: string;
}

function defined<Value extends object>(value: Value): Partial<Value> {
  return Object.fromEntries(Object.entries(value).filter(([, one]) => one !== undefined)) as Partial<Value>;
}

/** A key goes only to the endpoint that it was named with, and an endpoint serves only the model named with it. */
function mergeEndpoint(base: Endpoint, { model, baseUrl, apiKeyEnv }: Endpoint): Endpoint {
  const kept = model !== undefined && base.model !== undefined && model !== base.model ? {} : base;
  return {
    model: model ?? base.model,
    baseUrl: baseUrl ?? kept.baseUrl,
    apiKeyEnv: apiKeyEnv ?? (baseUrl === undefined || baseUrl === kept.baseUrl ? kept.apiKeyEnv : undefined),
  };
}

export function workSettings(options: WorkOptions, remembered: Remembered = {}): WorkSettings {
  const own = defined(parseInput(ownSchema, options, "Options"));
  const { store, profiles, retries, seed, budgetUsd, budgetTokens } = options;
  const given = defined({ store, profiles, retries, seed, budgetUsd, budgetTokens });
  const config = settingsOf({ retries: DEFAULTS.retries, ...options.config, ...given });
  const configured = { model: config.model[0], baseUrl: config.baseUrl, apiKeyEnv: config.apiKeyEnv };
  const endpoint = mergeEndpoint(remembered.model ? remembered : configured, own);
  const network = own.network ?? remembered.network ?? false;
  return {
    ...config,
    ...remembered,
    ...own,
    ...endpoint,
    model: endpoint.model ?? "builtin",
    sandbox: own.sandbox ?? remembered.sandbox ?? ifIsolating(config.sandbox),
    // As with tasks, the config file only says which network to use when the run asks for one.
    network: network === true ? (config.network ?? true) : network !== "none" && network,
  };
}

/** Leaves out `--sandbox host`, which must be asked for each time, and the URL's query, which can hold a key. */
export function toRemember(settings: WorkSettings): Remembered {
  const { sandbox, baseUrl } = settings;
  return rememberedSchema.parse({
    ...settings,
    sandbox: ifIsolating(sandbox),
    baseUrl: baseUrl?.replace(/\?.*/s, ""),
  });
}

/** Null if none was given. With both, the text follows the file's. */
export function promptOf({ prompt, promptFile }: WorkSettings): string | null {
  if (prompt === undefined && promptFile === undefined) return null;
  const whole = [promptFile && readText(promptFile, { mayBePipe: true }), prompt]
    .flatMap((part) => part?.trim() || [])
    .join("\n\n");
  if (whole === "") throw new InputError(`${promptFile ?? "The prompt"} is empty. Say what is to be done.`);
  return whole;
}

const tightestCap = (...caps: (number | null | undefined)[]): number | null =>
  caps.reduce<number | null>((low, cap) => (cap ? Math.min(cap, low ?? cap) : low), null);

/** A harness's steps and seconds are sized for one trial. Its caps on spending still hold. */
export function limitsFor({ limits }: HarnessContent, settings: WorkSettings): Limits {
  return {
    ...limits,
    steps: settings.maxSteps ?? DEFAULTS.steps,
    seconds: (settings.maxHours ?? DEFAULTS.hours) * 3600,
    tokens: tightestCap(limits.tokens, settings.budgetTokens),
    costUsd: tightestCap(limits.costUsd, settings.budgetUsd),
  };
}

/** Commands get time for installs and builds, unless the harness has its own time-outs. */
export function contentForWork(content: HarnessContent, { commandTimeout, maxSteps }: WorkSettings): HarnessContent {
  const shipped = timeoutSettings.parse({});
  const timeoutSeconds = commandTimeout ?? DEFAULTS.commandSeconds;
  const tools = { ...content.tools };
  for (const name of ["terminal", "run_tests"]) {
    const tool = tools[name];
    if (!tool || !("settings" in tool)) continue;
    const isOwn = Object.entries(shipped).some(([key, value]) => tool.settings[key] !== value);
    if (isOwn && commandTimeout === undefined) continue;
    tools[name] = { ...tool, settings: { ...tool.settings, timeoutSeconds, maxTimeoutSeconds: 6 * timeoutSeconds } };
  }
  if (hasWorkflow(content)) return { ...content, tools };
  // A lone agent's one turn is the whole run.
  const steps = maxSteps ?? DEFAULTS.steps;
  const workflow = { "roles.worker": roleSchema.parse({ steps }) };
  return { ...content, tools, workflow, limits: { ...content.limits, steps } };
}
