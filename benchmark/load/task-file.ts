import { parse, TomlError } from "smol-toml";
import { z } from "zod";
import { MCP_TRANSPORTS } from "../../harness/mcp/server-config.js";
import { isAllowlistEntry, NETWORK_MODES } from "../../harness/sandboxes/egress/policy.js";
import { InputError, messageOf } from "../../lib/errors.js";
import { parseInput, readText, tooDeep } from "../../lib/input/input-files.js";
import { isTooDeep } from "../../lib/input/nesting.js";

/** Harbor takes a number in quotes too. */
const unquoted = (value: unknown): unknown =>
  typeof value === "string" && /^[\d.]+$/.test(value) ? Number(value) : value;
const positive = z.preprocess(unquoted, z.number().positive());
const user = z.union([z.string(), z.number().int()]).transform(String).optional();
const variables = z
  .record(z.string().regex(/^[A-Za-z_]\w*$/, "not a variable name"), z.union([z.string(), z.number(), z.boolean()]))
  .default({});
const strings = z.union([z.string().transform((one) => [one]), z.array(z.string().min(1))]).default([]);
/** [metadata] is free form, so another tool's list or number under one of these names must not stop the task. */
const label = z.coerce.string().optional().catch(undefined);

const allowedHost = z
  .string()
  .transform((entry) => entry.trim().toLowerCase().replace(/\.+$/, ""))
  .refine(isAllowlistEntry, {
    error: ({ input }) =>
      `${JSON.stringify(input)} is not a host name, a *.wildcard, an IP address or a CIDR range. Give no URL, port or path`,
  });
const networkKeys = { network_mode: z.enum(NETWORK_MODES).optional(), allowed_hosts: z.array(allowedHost).default([]) };
/** A list with any other mode would be ignored, and the task would run with more network than its maker meant. */
const hostsNeedAllowlist = z.refine<{ network_mode?: string; allowed_hosts: string[] }>(
  (table) => table.allowed_hosts.length === 0 || table.network_mode === "allowlist",
  { path: ["allowed_hosts"], error: 'it needs network_mode = "allowlist" in the same table' },
);

const MEGABYTES: Record<string, number> = { K: 1 / 1024, M: 1, G: 1024, T: 1024 ** 2 };
const SIZE = /^\s*(\d+(?:\.\d+)?)\s*([KMGT])i?B?\s*$/i;
const size = z
  .string()
  .regex(SIZE, 'expected a size such as "2G"')
  .transform((text) => {
    const [, amount, unit = ""] = SIZE.exec(text) ?? [];
    return Number(amount) * (MEGABYTES[unit.toUpperCase()] ?? 1);
  });

const seconds = z.preprocess(unquoted, z.number().nonnegative());
const healthcheck = z.object({
  command: z.string().min(1),
  interval_sec: seconds.default(5),
  timeout_sec: positive.default(30),
  start_period_sec: seconds.default(0),
  start_interval_sec: seconds.default(5),
  retries: seconds.default(3),
});
export type Healthcheck = z.output<typeof healthcheck>;

const mcpServer = z
  .object({
    name: z.string().min(1),
    transport: z
      .preprocess((given) => (given === "http" ? "streamable-http" : given), z.enum(MCP_TRANSPORTS))
      .default("sse"),
    url: z.url({ protocol: /^https?$/ }).optional(),
    command: z.string().min(1).optional(),
    args: z.array(z.string()).default([]),
    headers: z.record(z.string(), z.string()).default({}),
  })
  .refine(
    ({ transport, command, url }) => (transport === "stdio" ? command : url),
    'a server needs a "url", or transport = "stdio" and a "command"',
  );
export type McpServerTable = z.output<typeof mcpServer>;

const environment = z
  .object({
    docker_image: z.string().min(1).optional(),
    workdir: z.string().startsWith("/").optional(),
    build_timeout_sec: positive.default(600),
    cpus: positive.optional(),
    memory_mb: positive.optional(),
    memory: size.optional(),
    gpus: z.preprocess(unquoted, z.number().int().nonnegative()).default(0),
    gpu_types: strings,
    tpu: z.unknown().optional(),
    os: z.string().default("linux"),
    ...networkKeys,
    allow_internet: z.boolean().optional(),
    env: variables,
    healthcheck: healthcheck.optional(),
    mcp_servers: z.array(mcpServer).default([]),
    skills_dir: z.string().optional(),
  })
  .check(hostsNeedAllowlist);
export type EnvironmentTable = z.output<typeof environment>;

const service = z.string().trim().default("main");
const artifact = z.object({
  source: z
    .string()
    .min(1)
    .refine((path) => !path.split("/").includes(".."), 'it must not hold ".."'),
  exclude: strings,
  service,
});
export type Artifact = z.output<typeof artifact>;
const artifacts = z
  .array(z.preprocess((one) => (typeof one === "string" ? { source: one } : one), artifact))
  .default([]);
const collectHook = z.object({ command: z.string(), service, timeout_sec: positive.default(60), user });
export type CollectHook = z.output<typeof collectHook>;

const agent = z
  .object({ timeout_sec: positive.optional(), user, ...networkKeys })
  .check(hostsNeedAllowlist)
  .prefault({});
const verifier = z
  .object({
    timeout_sec: positive.default(600),
    env: variables,
    user,
    ...networkKeys,
    environment_mode: z.enum(["shared", "separate"]).optional(),
    environment: environment.optional(),
    collect: z.array(collectHook).default([]),
  })
  .check(hostsNeedAllowlist)
  .refine(
    (one) => one.environment_mode !== "shared" || !one.environment,
    "a shared verifier has no environment of its own",
  )
  .prefault({});
const threshold = z.preprocess(unquoted, z.number());
const step = z.object({
  name: z.string().regex(/^[^<>:"/\\|?*]*[^<>:"/\\|?*. ]$/, "expected the name of a folder in steps/"),
  agent,
  verifier,
  min_reward: z.union([threshold.transform((reward) => ({ reward })), z.record(z.string(), threshold)]).default({}),
  healthcheck: healthcheck.optional(),
  artifacts,
});
export type StepTable = z.output<typeof step>;

/** As in Harbor, every table is optional and unknown keys are ignored. */
const taskFileSchema = z.object({
  metadata: z
    .object({
      category: label,
      split: label,
      test_command: z.string().min(1, "it is empty; give a command, or remove the key").optional(),
      protected: strings,
      requires: strings,
    })
    .prefault({}),
  agent,
  verifier,
  solution: z.object({ env: variables }).prefault({}),
  environment: environment.prefault({}),
  steps: z
    .array(step)
    .refine((all) => new Set(all.map(({ name }) => name.toLowerCase())).size === all.length, "two steps have one name")
    .default([]),
  multi_step_reward_strategy: z.enum(["mean", "final"]).default("mean"),
  artifacts,
});
export type TaskFile = z.output<typeof taskFileSchema>;

/** Unknown keys are ignored, but a misspelt or misplaced `test_command` or `protected` would silently change scores. */
function refuseMisplacedKeys(table: Record<string, unknown>, path: string): void {
  const bare = (key: string): string => key.toLowerCase().replace(/[-_ ]/g, "");
  const written = [...Object.keys(table), ...Object.keys(Object(table.metadata)).map((key) => `metadata.${key}`)];
  for (const key of ["test_command", "protected"]) {
    const misplaced = written.find(
      (one) => one !== `metadata.${key}` && bare(one.replace(/^metadata\./, "")) === bare(key),
    );
    if (misplaced)
      throw new InputError(`${path}: "${misplaced}" would be ignored. Write it as ${key}, under [metadata].`);
  }
}

export function readTaskFile(path: string): TaskFile {
  const text = readText(path);
  let table: Record<string, unknown>;
  try {
    table = parse(text);
  } catch (error) {
    const cause = messageOf(error).replace("Invalid TOML document: ", "").trimEnd();
    throw new InputError(
      `${path}${error instanceof TomlError ? `, line ${error.line}` : ""} is not valid TOML: ${cause}`,
    );
  }
  if (isTooDeep(table)) throw tooDeep(path);
  refuseMisplacedKeys(table, path);
  return parseInput(taskFileSchema, table, path);
}

/**
 * A marker that can be added to the allowed variables, and is not a valid variable name. It means that the task will be
 * loaded again on the machine that runs it, so a missing variable is no error here.
 */
export const SET_ELSEWHERE = "=";

export function missingVariable(name: string, allowed: readonly string[], path: string): InputError {
  const fix = allowed.includes(name) ? "It is not set." : `To hand it to the sandbox, pass --allow-env ${name}.`;
  return new InputError(`${path} needs the variable ${name} from this machine. ${fix}`);
}

/**
 * `${VAR}` reads the host's environment, where keys live, so only variables that the user allowed are expanded.
 * As in Harbor, it must be the whole value.
 */
export function expandVariables(
  table: TaskFile["verifier"]["env"],
  allowed: readonly string[],
  path: string,
): Record<string, string> {
  const expand = (_whole: string, name: string, fallback: string | undefined): string => {
    const value = (allowed.includes(name) ? process.env[name] : undefined) ?? fallback;
    if (value !== undefined) return value;
    if (allowed.includes(SET_ELSEWHERE)) return "";
    throw missingVariable(name, allowed, path);
  };
  return Object.fromEntries(
    Object.entries(table).map(([key, value]) => [key, String(value).replace(/^\$\{([^}:]+)(?::-(.*))?\}$/, expand)]),
  );
}
