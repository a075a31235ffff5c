import { parse, TomlError } from "smol-toml";
import { z } from "zod";
import { InputError, messageOf } from "../harness/errors.js";
import { parseInput, readText } from "../harness/input-files.js";

const seconds = z.number().positive();
const user = z.union([z.string(), z.number().int()]).transform(String).optional();
const variables = z
  .record(z.string().regex(/^[A-Za-z_]\w*$/, "not a variable name"), z.union([z.string(), z.number(), z.boolean()]))
  .default({});
const strings = z.union([z.string().transform((one) => [one]), z.array(z.string().min(1))]).default([]);
const networkMode = z.enum(["public", "no-network", "allowlist"]).optional();

const MEGABYTES: Record<string, number> = { K: 1 / 1024, M: 1, G: 1024, T: 1024 ** 2 };
const SIZE = /^\s*(\d+(?:\.\d+)?)\s*([KMGT])i?B?\s*$/i;
const size = z
  .string()
  .regex(SIZE, 'expected a size such as "2G"')
  .transform((text) => {
    const [, amount, unit = ""] = SIZE.exec(text) ?? [];
    return Number(amount) * (MEGABYTES[unit.toUpperCase()] ?? 1);
  });

/** As in Harbor, every table is optional and unknown keys are ignored. */
const taskFileSchema = z.object({
  metadata: z
    .object({
      category: z.string().optional(),
      split: z.string().optional(),
      test_command: z.string().min(1).optional(),
      protected: strings,
      requires: strings,
    })
    .prefault({}),
  agent: z.object({ timeout_sec: seconds.optional(), user, network_mode: networkMode }).prefault({}),
  verifier: z
    .object({
      timeout_sec: seconds.default(600),
      env: variables,
      user,
      network_mode: networkMode,
      environment_mode: z.string().optional(),
      environment: z.unknown().optional(),
    })
    .prefault({}),
  solution: z.object({ env: variables }).prefault({}),
  environment: z
    .object({
      docker_image: z.string().min(1).optional(),
      workdir: z.string().startsWith("/").optional(),
      build_timeout_sec: seconds.default(600),
      cpus: z.number().positive().optional(),
      memory_mb: z.number().positive().optional(),
      memory: size.optional(),
      gpus: z.number().default(0),
      tpu: z.unknown().optional(),
      os: z.string().default("linux"),
      network_mode: networkMode,
      allow_internet: z.boolean().default(true),
      env: variables,
      healthcheck: z.unknown().optional(),
      mcp_servers: z.array(z.unknown()).default([]),
    })
    .prefault({}),
  steps: z.array(z.unknown()).default([]),
});
export type TaskFile = z.output<typeof taskFileSchema>;

export function readTaskFile(path: string): TaskFile {
  const text = readText(path);
  let table: unknown;
  try {
    table = parse(text);
  } catch (error) {
    const cause = messageOf(error).replace("Invalid TOML document: ", "").trimEnd();
    throw new InputError(
      `${path}${error instanceof TomlError ? `, line ${error.line}` : ""} is not valid TOML: ${cause}`,
    );
  }
  return parseInput(taskFileSchema, table, path);
}

export function networkModeOf({ environment }: TaskFile): string {
  return environment.network_mode ?? (environment.allow_internet ? "public" : "no-network");
}

/** What the task asks for that a single container cannot honour. Running without it would give a wrong score. */
export function unsupportedNeeds(file: TaskFile, hasCompose: boolean): string[] {
  const { environment, agent, verifier } = file;
  const network = networkModeOf(file);
  const needs: [wanted: boolean, what: string][] = [
    [hasCompose, "compose services"],
    [file.steps.length > 0, "several steps"],
    [environment.gpus > 0 || environment.tpu !== undefined, "a GPU or TPU"],
    [environment.os.toLowerCase() !== "linux", `the ${environment.os} operating system`],
    [network === "allowlist", "a network allowlist"],
    [[agent, verifier].some((phase) => (phase.network_mode ?? network) !== network), "a network for one phase only"],
    [verifier.environment_mode === "separate" || verifier.environment !== undefined, "a separate verifier"],
    [environment.healthcheck !== undefined, "a health check"],
    [environment.mcp_servers.length > 0, "MCP servers"],
  ];
  return needs.flatMap(([wanted, what]) => (wanted ? [what] : []));
}

/** `${VAR}` reads the host's environment, where keys live, so only variables that the user allowed are expanded. */
export function expandVariables(
  table: TaskFile["verifier"]["env"],
  allowed: readonly string[],
  path: string,
): Record<string, string> {
  const expand = (_whole: string, name: string, fallback: string | undefined): string => {
    const value = (allowed.includes(name) ? process.env[name] : undefined) || fallback;
    if (value !== undefined) return value;
    const mend = allowed.includes(name) ? "It is not set." : `To hand it to the sandbox, pass --allow-env ${name}.`;
    throw new InputError(`${path} needs the variable ${name} from this machine. ${mend}`);
  };
  return Object.fromEntries(
    Object.entries(table).map(([key, value]) => [key, String(value).replace(/\$\{(\w+)(?::-([^}]*))?\}/g, expand)]),
  );
}
