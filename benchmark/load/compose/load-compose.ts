import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Compose, DockerRecipe, Service } from "../../../harness/sandboxes/compose/spec.js";
import { MAIN } from "../../../harness/sandboxes/docker/docker.js";
import { InputError } from "../../../lib/errors.js";
import { hashJson } from "../../../lib/hash.js";
import { parseInput } from "../../../lib/input/input-files.js";
import { type EnvironmentTable, missingVariable } from "../task-file.js";
import { Refusal } from "../unsupported.js";
import { type ComposeFile, composeSchema, expanded, readYaml, type ServiceEntry } from "./file.js";
import { checkReferences, containerOptions, hasOwnNetworking, networksOf, refusedValues } from "./service.js";
import { buildRecipe, HOST_LOGS, mountsOf, onPlatform, readEnvFile, type Sources } from "./sources.js";
import { interpolate, type Lookup } from "./variables.js";

export interface ComposeContext {
  /** The task's folder. */
  directory: string;
  table: EnvironmentTable;
  /** The table's variables, expanded. */
  env: Record<string, string>;
  allowEnv: readonly string[];
  offline: boolean;
  /** The task has an allowlist, or a network for one phase only. */
  filtered: boolean;
}

const MAIN_IMAGE_NAME = "harness-lab-main";

/** What Harbor sets for a compose file. A limit of 0 leaves ours in place. */
function harborVariables(folder: string, table: EnvironmentTable): Record<string, string | undefined> {
  const logs = Object.entries({ VERIFIER_LOGS: "verifier", AGENT_LOGS: "agent", ARTIFACTS: "artifacts" });
  return {
    MAIN_IMAGE_NAME,
    COMPOSE_PROJECT_NAME: "harness-lab",
    CONTEXT_DIR: resolve(folder),
    PREBUILT_IMAGE_NAME: table.docker_image,
    CPUS: String(table.cpus ?? 0),
    MEMORY: `${table.memory_mb ?? table.memory ?? 0}M`,
    ...Object.fromEntries(logs.map(([name, last]) => [`ENV_${name}_PATH`, `/logs/${last}`])),
    ...Object.fromEntries(logs.map(([name, last]) => [`HOST_${name}_PATH`, `${HOST_LOGS}/logs/${last}`])),
  };
}

function lookupFor(sources: Sources, { table, env, allowEnv }: ComposeContext): Lookup {
  const dotEnv = existsSync(join(sources.folder, ".env")) ? readEnvFile(sources, ".env", ".env") : {};
  const host = Object.fromEntries(allowEnv.map((name) => [name, process.env[name]]));
  // Compose files written for earlier versions of Harbor take TEST_DIR for granted.
  const layers = [{ TEST_DIR: "/tests" }, dotEnv, host, env, harborVariables(sources.folder, table)];
  const values = new Map(layers.flatMap(Object.entries).filter(([, value]) => value !== undefined));
  return (name) => values.get(name);
}

function parseCompose(written: unknown, path: string, lookup: Lookup, allowEnv: readonly string[]): ComposeFile {
  const missing: string[] = [];
  const value = expanded(written, (text) => interpolate(text, lookup, (name) => missing.push(name), path));
  const schema = composeSchema();
  const parsed = schema.safeParse(value);
  const unknown = (parsed.error?.issues ?? []).flatMap((issue) =>
    issue.code === "unrecognized_keys" ? issue.keys.map((key) => [...issue.path, key].join(".")) : [],
  );
  const refused = parsed.success ? refusedValues(parsed.data) : unknown;
  if (refused.length > 0) throw new Refusal(refused.map((setting) => `the compose setting "${setting}"`));
  if (missing[0]) throw missingVariable(missing[0], allowEnv, path);
  const file = parsed.data ?? parseInput(schema, value, path);
  if (!file.services[MAIN]) {
    if (Object.keys(file.services).length === 0)
      throw new InputError(`${path} has no services. Add some, or remove it.`);
    Object.assign(file.services, schema.parse({ services: { [MAIN]: null } }).services);
  }
  checkReferences(file, path);
  return file;
}

/** Reads a compose file as Harbor does: on top of a service `main` that is the task's own image. */
export function loadCompose(
  path: string,
  context: ComposeContext,
): { compose: Compose; image: DockerRecipe | null; workdir: string | undefined; hash: string } {
  const { docker_image: prebuilt, build_timeout_sec: timeoutSeconds } = context.table;
  const sources: Sources = { task: context.directory, folder: dirname(path), hashes: [], folders: new Map() };
  const lookup = lookupFor(sources, context);
  const written = readYaml(path);
  const file = parseCompose(written, path, lookup, context.allowEnv);
  const entries = Object.entries(file.services);
  /** A name with no value takes that of the variable, if there is one. */
  const filled = (variables: ServiceEntry["environment"]): Record<string, string> =>
    Object.fromEntries(
      Object.entries(variables)
        .map(([name, value]) => [name, value ?? lookup(name)])
        .filter(([, value]) => value !== undefined),
    );

  function ownImage(name: string, { image, build }: ServiceEntry): DockerRecipe | null {
    const named = image === MAIN_IMAGE_NAME ? undefined : image;
    if (name === MAIN && prebuilt) return { name: (!build && named) || prebuilt };
    if (build) return buildRecipe(sources, name, build, filled(build.args), timeoutSeconds);
    if (name === MAIN && existsSync(join(sources.folder, "Dockerfile"))) {
      return buildRecipe(sources, name, { context: "." }, {}, timeoutSeconds);
    }
    return named ? { name: named } : null;
  }

  const images = new Map(entries.map(([name, entry]) => [name, onPlatform(ownImage(name, entry), entry.platform)]));
  /** A service may name the image that another one builds. */
  const imageOf = (name: string, { image, build }: ServiceEntry): DockerRecipe | null => {
    const builder = entries.find(([, other]) => !build && image && other.build && other.image === image);
    return images.get(builder?.[0] ?? name) ?? null;
  };
  // Harbor keeps a task offline by putting its services in one network namespace, and tasks come to rely on 127.0.0.1.
  const ownNetworking = entries.find(([, entry]) => hasOwnNetworking(entry))?.[0];
  if (context.filtered && ownNetworking) {
    throw new Refusal([
      `a network allowlist or a network for one phase only while the service "${ownNetworking}" sets networks, network_mode or hostname`,
    ]);
  }
  const sharesLoopback = (context.offline || context.filtered) && !ownNetworking;
  const loopback = sharesLoopback ? entries.flatMap(([name, entry]) => networksOf(name, entry).default ?? []) : null;
  const services = entries.map(([name, entry]): Service => {
    const files = entry.env_file.map((one) => readEnvFile(sources, one, `services.${name}.env_file`));
    return {
      name,
      image: name === MAIN ? null : imageOf(name, entry),
      env: Object.assign({}, ...files, filled(entry.environment)),
      options: containerOptions(name, entry),
      dependsOn: Object.fromEntries(
        Object.entries(entry.depends_on).map(([other, { condition }]) => [other, condition]),
      ),
      networks: loopback ? {} : networksOf(name, entry),
      ...mountsOf(sources, name, entry),
    };
  });
  const internal = Object.entries(file.networks)
    .filter(([, network]) => network.internal)
    .map(([name]) => name);
  return {
    compose: { services, loopback, internal, folders: sources.folders, timeoutSeconds },
    image: images.get(MAIN) ?? null,
    workdir: file.services[MAIN]?.working_dir,
    hash: hashJson([written, sources.hashes]),
  };
}
