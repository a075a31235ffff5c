import { createRequire } from "node:module";
import { z } from "zod";
import { CONDITIONS } from "../../../harness/sandboxes/compose/spec.js";
import { InputError, messageOf } from "../../../lib/errors.js";
import { readText, tooDeep } from "../../../lib/input/input-files.js";
import { LIMITS } from "../../../lib/input/limits.js";
import { isTooDeep } from "../../../lib/input/nesting.js";
import { splitWords } from "./variables.js";

const NANOSECONDS: Record<string, number> = { ns: 1, us: 1e3, ms: 1e6, s: 1e9, m: 6e10, h: 36e11 };
const DURATION = /(?<!\d)(\d+(?:\.\d+)?)(ns|us|ms|s|m|h)/g;
const SIZE = /^(\d+(?:\.\d+)?) ?([kmgt]?)i?b?$/i;

const nanosecondsOf = (text: string): number =>
  [...text.matchAll(DURATION)].reduce(
    (sum, [, n, unit = ""]) => sum + Math.round(Number(n) * (NANOSECONDS[unit] ?? 0)),
    0,
  );

function bytesOf(text: string): number {
  const [, amount, unit] = SIZE.exec(text) ?? [];
  return Math.round(Number(amount) * 1024 ** " kmgt".indexOf(unit?.toLowerCase() || " "));
}

function shortMount(text: string): object {
  const [source = "", target, mode = ""] = text.split(/(?<!^[A-Za-z](?=:\\)):/);
  if (target === undefined) return { type: "volume", target: source };
  const flags = mode.split(",").filter((flag) => !/^(|rw|ro|z|Z|cached|delegated|consistent)$/.test(flag));
  const type = /^[./~]|\\/.test(source) ? "bind" : "volume";
  return { type, source, target, read_only: String(mode.split(",").includes("ro")), ...keyed(flags, () => "true") };
}

const keyed = (names: unknown[], value: () => unknown): object =>
  Object.fromEntries(names.map((name) => [name, value()]));
const pairs = (lines: unknown[]): object =>
  Object.fromEntries(lines.map((line) => String(line).split(/=(.*)/s, 2)).map(([key, value]) => [key, value ?? null]));

/** Short forms are rewritten as long ones before parsing. In a union, zod would not report an unknown key as such. */
const fromText = <Schema extends z.ZodType>(rewrite: (text: string) => unknown, schema: Schema) =>
  z.preprocess((value) => (typeof value === "string" ? rewrite(value) : value), schema);
const fromList = <Schema extends z.ZodType>(rewrite: (list: unknown[]) => unknown, schema: Schema) =>
  z.preprocess((value) => (Array.isArray(value) ? rewrite(value) : (value ?? {})), schema);
const table = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.preprocess((value) => value ?? {}, z.strictObject(shape));

/** Every key that is honoured. It is built on demand, as most runs have no compose file. */
export function composeSchema() {
  const text = z
    .string()
    .nullish()
    .transform((value) => value || undefined)
    .optional();
  const flag = z.stringbool().optional();
  const amount = z.coerce.number().nonnegative().optional();
  const list = fromText((one) => [one], z.array(z.string())).default([]);
  const size = z.string().regex(SIZE, "expected a size such as 512m").transform(bytesOf).optional();
  const duration = z
    .string()
    .refine((one) => one === "0" || one.replace(DURATION, "") === "", "expected a duration such as 1m30s")
    .transform(nanosecondsOf)
    .optional();
  const words = fromText(
    (line) => splitWords(line) ?? line,
    z.array(z.string(), "expected a command whose quotes all close"),
  ).nullish();
  const variables = fromList(pairs, z.record(z.string(), z.string().nullable()));
  const named = <Schema extends z.ZodType>(schema: Schema) =>
    fromList((names) => keyed(names, () => null), z.record(z.string(), schema));
  /** For keys that are accepted and ignored, because they change nothing that an agent or a grader could see. */
  const ignored = z.unknown().optional();
  const limits = table({ cpus: amount, memory: size });
  const build = z.strictObject({
    context: z.string().default("."),
    dockerfile: text,
    dockerfile_inline: text,
    args: variables,
    target: text,
  });
  const mount = z.strictObject({
    type: z.string().default("volume"),
    source: text,
    target: z.string().regex(/^\/[^:]+$/, "expected an absolute path"),
    read_only: flag,
  });
  const service = table({
    image: text,
    platform: text,
    build: fromText((context) => ({ context }), build).optional(),
    command: words,
    entrypoint: words,
    environment: variables,
    env_file: list,
    working_dir: text,
    user: text,
    hostname: text,
    container_name: text,
    depends_on: named(
      table({ condition: z.enum(CONDITIONS).default("service_started"), required: ignored, restart: ignored }),
    ),
    healthcheck: z
      .strictObject({
        test: fromText((line) => ["CMD-SHELL", line], z.array(z.string())).optional(),
        interval: duration,
        timeout: duration,
        start_period: duration,
        start_interval: duration,
        retries: amount,
        disable: flag,
      })
      .optional(),
    volumes: z.array(fromText(shortMount, mount)).default([]),
    tmpfs: list,
    networks: named(table({ aliases: list })),
    network_mode: text,
    restart: z
      .string()
      .regex(/^(no|always|unless-stopped|on-failure(:\d+)?)$/, "not a restart policy")
      .default("no"),
    deploy: table({ resources: table({ limits, reservations: limits }) }),
    cpus: amount,
    mem_limit: size,
    shm_size: size,
    cap_drop: list,
    init: flag,
    tty: flag,
    stdin_open: flag,
    privileged: flag,
    ports: ignored,
    expose: ignored,
    labels: ignored,
    logging: ignored,
    pull_policy: ignored,
    stop_signal: ignored,
    stop_grace_period: ignored,
  });
  return table({
    services: z.preprocess(
      (value) => value ?? {},
      z.record(z.string().regex(/^[a-zA-Z0-9][\w.-]*$/, "not a service name"), service),
    ),
    volumes: named(table({ driver: text, name: ignored, labels: ignored })),
    networks: named(table({ driver: text, internal: flag, name: ignored, labels: ignored })),
    version: ignored,
    name: ignored,
  });
}
export type ComposeFile = z.output<ReturnType<typeof composeSchema>>;
export type ServiceEntry = ComposeFile["services"][string];

/** Every scalar but null stays text, so that a password of 0123 or a tag of 1.10 arrives as it was written. */
export function readYaml(path: string): unknown {
  const { parseDocument, visit, isScalar }: typeof import("yaml") = createRequire(import.meta.url)("yaml");
  const text = readText(path, { limit: "composeFileBytes" });
  let value: unknown;
  try {
    const document = parseDocument(text, {
      schema: "failsafe",
      customTags: ["null"],
      merge: true,
      logLevel: "error",
      uniqueKeys: false,
    });
    const [fault] = [...document.errors, ...document.warnings];
    if (fault) throw fault;
    // The library's own check for duplicate keys takes quadratic time, so it is done here.
    visit(document, {
      Map(_key, { items }) {
        const seen = new Set<unknown>();
        for (const { key } of items) {
          if (!isScalar(key)) continue;
          if (seen.has(key.value)) {
            throw new Error(`Map keys must be unique at line ${text.slice(0, key.range?.[0]).split("\n").length}`);
          }
          seen.add(key.value);
        }
      },
    });
    value = document.toJS({ maxAliasCount: LIMITS.yamlAliases });
  } catch (error) {
    if (messageOf(error).startsWith("Excessive alias count")) {
      throw new InputError(
        `${path} uses an anchor more than the limit of ${LIMITS.yamlAliases} times, counting aliases within aliases. Write some of them out.`,
      );
    }
    throw new InputError(`${path} is not valid YAML: ${messageOf(error).split(":\n")[0]}.`);
  }
  if (isTooDeep(value)) throw tooDeep(path);
  return value;
}

/** Applies `expand` to every value, and drops the x- keys that only hold anchors. */
export function expanded(value: unknown, expand: (text: string) => string, path: readonly string[] = []): unknown {
  if (typeof value === "string") return expand(value);
  if (Array.isArray(value)) return value.map((item) => expanded(item, expand, path));
  if (value === null || typeof value !== "object") return value;
  const holdsNames = /^(services|volumes|networks|environment|args|depends_on)$/.test(path.at(-1) ?? "");
  const entries = Object.entries(value).filter(([key]) => holdsNames || !key.startsWith("x-"));
  return Object.fromEntries(entries.map(([key, item]) => [key, expanded(item, expand, [...path, key])]));
}
